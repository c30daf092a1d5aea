import pMap from 'p-map';
import { Pool } from 'undici';
import { startPrometheus } from '../../test/support/prometheus.ts';
import { eventually } from '../../test/support/tools.ts';
import { isHalf, median, megabytes, repeat, result, time, whole } from '../support/figures.ts';
import { cpuMsOf, startVmalert } from '../support/peers.ts';
import { startMetrics } from '../support/remotes.ts';
import { scoped } from '../support/scope.ts';
import { startStack } from '../support/stack.ts';
import { HOUR, jobs, LIMIT, MINUTE, queryOf, range, rules, serviceName } from '../support/workload.ts';

const WARM_UP = 5;

/** Ticks in the minutes after a warm-up, each with its write units. */
async function warmTicks({ profiled }, stack, count) {
  for (const minute of range(WARM_UP)) await stack.at(minute).tick();
  const ticks = await profiled(await stack.processOf('observer'), () =>
    repeat(count, async (n) => {
      const { writes } = stack.usage;
      const [tick] = await stack.at(WARM_UP + n).tick();
      if (tick.result.rules !== Object.keys(stack.config.rules).length) throw new Error('a tick passed over rules');
      return { ...tick, writes: stack.usage.writes - writes };
    }),
  );
  if ((await stack.api('/incidents?state=all')).incidents.length > 0) throw new Error('the rules were not quiet');
  return ticks;
}

async function queriesServed({ url }) {
  const metrics = await (await fetch(`${url}/metrics`)).text();
  return Number(
    /^prometheus_http_requests_total\{code="200",handler="\/api\/v1\/query"\} (\S+)/m.exec(metrics)?.[1] ?? 0,
  );
}

function vmalertCpu(prometheus, count, runs, concurrency) {
  return scoped(async (scope) => {
    const alerts = range(count).map((n) => ({ alert: `Alert${n}`, expr: `${queryOf(n)} > ${LIMIT}` }));
    const first = await queriesServed(prometheus);
    const { pid } = await startVmalert(scope, prometheus, { interval: '1s', concurrency, rules: alerts });
    const after = async (rounds) => {
      await eventually(async () => (await queriesServed(prometheus)) >= first + rounds * count);
      return { cpu: cpuMsOf(pid), queries: await queriesServed(prometheus) };
    };
    const [start, ...marks] = await repeat(runs + 1, (n) => after(2 + 2 * n));
    const steps = marks.map((mark, n) => [marks[n - 1] ?? start, mark]);
    return median(steps.map(([from, to]) => (count * (to.cpu - from.cpu)) / (to.queries - from.queries)));
  });
}

/** The CPU that a tick's requests take with nothing done about their replies: what no tuning of Tocsin can save. */
async function bareRequests({ url }, count, start, runs) {
  const pool = new Pool(url);
  const ask = async (n) => {
    const query = new URLSearchParams({ query: queryOf(n), start: start / 1000, end: start / 1000 + 120, step: 60 });
    await new Promise((resolve, reject) => {
      const handler = { onRequestStart() {}, onResponseEnd: resolve, onResponseError: (_, error) => reject(error) };
      pool.dispatch({ method: 'GET', path: `/api/v1/query_range?${query}` }, handler);
    });
  };
  const rounds = await repeat(WARM_UP + runs, async () => {
    const before = process.cpuUsage();
    await pMap(range(count), ask, { concurrency: 16 });
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 1000;
  });
  await pool.close();
  return median(rounds.slice(WARM_UP));
}

export async function tick(bench) {
  const count = bench.size(1000);
  const start = Math.floor(Date.now() / MINUTE) * MINUTE;
  const samples = range(5 * bench.runs + 30).map((n) => [start + (n - 5) * MINUTE, 1]);
  const series = range(count).map((n) => ({ name: 'queue_depth', labels: { service: serviceName(n) }, samples }));
  const metrics = await bench.scope.own(startPrometheus({ series }));

  const stack = await startStack(bench.scope, bench.handlers, { metrics, start, rules: rules(count) });
  const cpu = median((await warmTicks(bench, stack, 3 * bench.runs)).map((each) => each.cpu));
  const shipped = await bench.peer(() => vmalertCpu(metrics, count, bench.runs, 1));
  const tuned = await bench.peer(() => vmalertCpu(metrics, count, bench.runs, 16));
  return result(`One warm tick of ${whole(count)} quiet rules, own CPU`, {
    tocsin: `${time(cpu)}; the bare requests take ${time(await bareRequests(metrics, count, start, 3 * bench.runs))}`,
    peers: `vmalert: ${time(shipped)} as shipped, ${time(tuned)} tuned`,
    target: 'half the better',
    met: isHalf(cpu, Math.min(shipped, tuned)),
  });
}

export async function series(bench) {
  const count = bench.size(10_000);
  const metrics = await bench.scope.own(startMetrics({ series: count }));
  const stack = await startStack(bench.scope, bench.handlers, { metrics, rules: rules(1, { max_series: count }) });
  const ticks = await warmTicks(bench, stack, 3 * bench.runs);
  const [cpu, writes] = [median(ticks.map((each) => each.cpu)), median(ticks.map((each) => each.writes))];
  return result(`One warm tick of one rule with ${whole(count)} quiet series`, {
    tocsin: `${time(cpu)} of CPU, ${writes} write units`,
    target: 'under 100 ms and 5 units',
    met: cpu < 100 && writes < 5,
  });
}

/** Hourly jobs, spread over the hour, that never check in: each minute a sixtieth of them goes missing. */
const silentJobs = (count) => jobs(count, (n) => `${n % 60} * * * *`);

export async function scale(bench) {
  const measure = (count, context) =>
    scoped(async (scope) => {
      const stack = await startStack(scope, bench.handlers, { rules: rules(count), jobs: silentJobs(count) });
      const observer = await stack.processOf('observer');
      const [{ wall: first }] = await stack.at(0).tick();
      // Jobs fall due from the end of their grace on.
      await stack.at(6).tick();
      const warm = (await context.profiled(observer, () => repeat(bench.runs, (n) => stack.at(7 + n).tick()))).flat();
      return { first, wall: median(warm.map(({ wall }) => wall)), peak: warm.at(-1).peak };
    });
  const [few, many] = [bench.size(1000), bench.size(10_000)];
  const small = await measure(few, { profiled: (_, work) => work() });
  const large = await measure(many, bench);
  const ratio = large.wall / small.wall;
  return result(`A tick of ${whole(many)} rules and ${whole(many)} jobs`, {
    tocsin:
      `${megabytes(large.peak)} at the peak; ${time(large.wall)}, ${ratio.toFixed(1)} times that of ${whole(few)}; ` +
      `the first tick takes ${time(large.first)}`,
    target: 'under 512 MB, at most 10 times',
    met: large.peak < 512 && ratio <= 10,
  });
}

export async function soak(bench) {
  const count = bench.size(10_000);
  const stack = await startStack(bench.scope, bench.handlers, { rules: rules(count), jobs: silentJobs(count) });
  const observer = await stack.processOf('observer');
  // Each cursor's history grows until it holds an hour. The hour that counts comes after that.
  await stack.at(0).tick();
  await stack.at(60).tick();
  const ticks = await repeat(HOUR / MINUTE, async (n) => {
    const [{ peak }] = await stack.at(61 + n).tick();
    const heap = await observer.ask('heap');
    bench.note(`tick ${n + 1}: ${heap.toFixed(2)} MB of heap`);
    return { heap, peak };
  });
  const [early, late] = [ticks.slice(10, 20), ticks.slice(-10)].map((some) => median(some.map(({ heap }) => heap)));
  const { peak } = ticks.at(-1);
  return result(`An hour of ticks at ${whole(count)} rules and ${whole(count)} jobs, live heap`, {
    tocsin: `${early.toFixed(1)} MB in ticks 11 to 20, ${late.toFixed(1)} MB in the last ten; ${megabytes(peak)} resident`,
    target: 'no growth (within 2%), under 512 MB',
    met: late <= early * 1.02 && peak < 512,
  });
}
