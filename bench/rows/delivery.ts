import { startPrometheus } from '../../test/support/prometheus.ts';
import { eventually } from '../../test/support/tools.ts';
import { project } from '../support/cli.ts';
import { median, repeat, result, time, whole } from '../support/figures.ts';
import { startAlerting } from '../support/peers.ts';
import { startReceiver } from '../support/remotes.ts';
import { scoped } from '../support/scope.ts';
import { configOf, MINUTE, range } from '../support/workload.ts';

const WARM_UP = 5;
const PATIENCE = 3 * MINUTE;
/** Prometheus takes five seconds to find its Alertmanager, and drops alerts until then. */
const DISCOVERY = 7000;

/** From each tick that found all `count` series in breach to its last webhook. `tickOf` reads a webhook's tick. */
async function waits(receiver, tickOf, count, wanted) {
  const complete = () =>
    [...Map.groupBy(receiver.received, ({ body }) => tickOf(body))].filter(
      ([tick, all]) => tick && all.length === count,
    );
  await eventually(() => receiver.received.length >= count * wanted && complete().length >= wanted, PATIENCE);
  return complete().map(([tick, all]) => all.at(-1).at - tick);
}

function alertmanager({ count, seconds, delay, episodes }, expr, route) {
  return scoped(async (scope) => {
    const receiver = await scope.own(startReceiver(delay));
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

/** Tocsin's figure, and its peers' in words. Alertmanager as shipped only waits, so Tocsin is measured meanwhile. */
async function besidePeers(bench, shape, measure) {
  // An alert that ends within `group_wait` is never sent, so this one lasts.
  const lasting = `load and on () (vector(time()) > ${(Date.now() + DISCOVERY) / 1000})`;
  const waiting = bench.peer(() => alertmanager({ ...shape, episodes: 1 }, lasting, {}));
  const [shipped, all] = await Promise.all([waiting, measure()]);
  // Every other evaluation finds a breach. The label `at` makes each a new alert, which `group_interval` does not hold.
  const labelled = 'load * on () group_left (at) count_values("at", vector(time()))';
  const recurring = `${labelled} and on () (vector(time()) % ${2 * shape.seconds} < ${shape.seconds})`;
  const tuned = await bench.peer(() => alertmanager(shape, recurring, { group_wait: '0s' }));
  const peers = `Prometheus and Alertmanager, with nothing on disk: ${time(shipped)} as shipped, ${time(tuned)} tuned`;
  return { wait: median(all), peers };
}

export async function latency(bench) {
  const shape = { count: 1, seconds: 1, delay: 0, episodes: 2 * bench.runs + 1 };
  const metrics = await startLoad(bench, 1);
  const { wait, peers } = await besidePeers(bench, shape, async () => {
    const all = await tocsin(bench, metrics, { ...shape, episodes: shape.episodes + WARM_UP }, '% 2 < 1');
    return all.slice(WARM_UP);
  });
  return result('Tick to webhook, locally', {
    tocsin: time(wait),
    peers,
    target: 'under 25 ms, durably',
    met: wait < 25,
  });
}

export async function storm(bench) {
  const shape = { count: bench.size(1000), seconds: 4, delay: 50, episodes: bench.runs };
  const metrics = await startLoad(bench, shape.count);
  // A new server each time, since the records of one storm would slow the next.
  const oneStorm = () => tocsin(bench, metrics, { ...shape, episodes: 1 }, `>= ${Date.now() / 1000 + 3}`);
  const { wait, peers } = await besidePeers(bench, shape, async () => (await repeat(bench.runs, oneStorm)).flat());
  return result(`${whole(shape.count)} incidents at once, tick to last webhook, receiver taking 50 ms`, {
    tocsin: time(wait),
    peers,
    target: 'under 2.5 s',
    met: wait < 2500,
  });
}
