import { startPrometheus } from '../../test/support/prometheus.ts';
import { eventually } from '../../test/support/tools.ts';
import { project } from '../support/cli.ts';
import { median, repeat, result, time, whole } from '../support/figures.ts';
import { startAlerting } from '../support/peers.ts';
import { startReceiver } from '../support/remotes.ts';
import { scoped } from '../support/scope.ts';
import { configOf, MINUTE, range } from '../support/workload.ts';

const PATIENCE = 3 * MINUTE;
const NO_WAIT = { group_wait: '0s' };

/** From each tick that found all `count` series in breach to its last webhook. `tickOf` reads a webhook's tick. */
async function waits(receiver, tickOf, count, wanted) {
  const complete = () =>
    [...Map.groupBy(receiver.received, ({ body }) => tickOf(body))].filter(
      ([tick, all]) => tick && all.length === count,
    );
  await eventually(() => receiver.received.length >= count * wanted && complete().length >= wanted, PATIENCE);
  return complete().map(([tick, all]) => all.at(-1).at - tick);
}

/** Every other evaluation finds each series in breach. The label `at` makes each episode a new alert. */
function alertmanager({ count, seconds, delay, episodes }, route) {
  return scoped(async (scope) => {
    const receiver = await scope.own(startReceiver(delay));
    const expr = `load * on () group_left (at) count_values("at", vector(time())) and on () (vector(time()) % ${2 * seconds} < ${seconds})`;
    const exposition = range(count)
      .map((n) => `load{n="${n}"} 1\n`)
      .join('');
    await startAlerting(scope, { expr, seconds, exposition, receiver, route });
    return median(await waits(receiver, ({ alerts }) => Date.parse(alerts[0].startsAt), count, episodes));
  });
}

/** With no `settle`, a window is due at the tick that falls on its end. */
function tocsin(bench, metrics, { count, seconds, delay, episodes }, condition) {
  return scoped(async (scope) => {
    const receiver = await scope.own(startReceiver(delay));
    const query = `load and on () (vector(time()) ${condition})`;
    const rule = { kind: 'expression', provider: 'prom', window: `${seconds}s`, settle: '0s', query };
    const folder = project({ ...bench, scope }, configOf({ metrics, receiver, rules: { load: rule } }));
    await folder.serve('--tick', `${seconds}s`);
    const tickOf = ({ type, data }) => type === 'incident.opened' && Date.parse(data.incident.first_seen);
    return waits(receiver, tickOf, count, episodes);
  });
}

function startLoad({ scope }, count) {
  const samples = range(30).map((n) => [Date.now() + (n - 2) * MINUTE, 1]);
  return scope.own(
    startPrometheus({ series: range(count).map((n) => ({ name: 'load', labels: { n: `${n}` }, samples })) }),
  );
}

async function peers(bench, shape) {
  const shipped = await bench.peer(() => alertmanager({ ...shape, episodes: 1 }, {}));
  const tuned = await bench.peer(() => alertmanager(shape, NO_WAIT));
  return `Prometheus and Alertmanager, with nothing on disk: ${time(shipped)} as shipped, ${time(tuned)} tuned`;
}

export async function latency(bench) {
  const shape = { count: 1, seconds: 1, delay: 0, episodes: 2 * bench.runs + 1 };
  // The first two run code that has never run.
  const all = await tocsin(bench, await startLoad(bench, 1), { ...shape, episodes: shape.episodes + 2 }, '% 2 < 1');
  const wait = median(all.slice(2));
  return result('Tick to webhook, locally', {
    tocsin: time(wait),
    peers: await peers(bench, shape),
    target: 'under 25 ms, durably',
    met: wait < 25,
  });
}

export async function storm(bench) {
  const shape = { count: bench.size(1000), seconds: 4, delay: 50, episodes: bench.runs };
  const metrics = await startLoad(bench, shape.count);
  // A new server each time, since the records of one storm would slow the next.
  const storms = await repeat(bench.runs, () =>
    tocsin(bench, metrics, { ...shape, episodes: 1 }, `>= ${Date.now() / 1000 + 3}`),
  );
  const wait = median(storms.flat());
  return result(`${whole(shape.count)} incidents at once, tick to last webhook, receiver taking 50 ms`, {
    tocsin: time(wait),
    peers: await peers(bench, shape),
    target: 'under 2.5 s',
    met: wait < 2500,
  });
}
