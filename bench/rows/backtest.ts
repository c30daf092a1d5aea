import { startPrometheus } from '../../test/support/prometheus.ts';
import { tool } from '../../test/support/tools.ts';
import { project, run } from '../support/cli.ts';
import { isHalf, median, megabytes, repeat, result, time, whole } from '../support/figures.ts';
import { jsonFile } from '../support/peers.ts';
import { startMetrics, startServer } from '../support/remotes.ts';
import { configOf, LIMIT, MINUTE, range, serviceName } from '../support/workload.ts';

const WEEK = 7 * 24 * 60;
/** With its default queue, a tuned vmalert can outrun its own writes and give up. */
const ROOMY = '-remoteWrite.maxQueueSize=3000000';
const TUNED = ['-replay.rulesDelay=0s', '-replay.maxDatapointsPerQuery=11000'];

export async function backtest(bench) {
  const { scope, runs } = bench;
  const count = bench.size(100);
  const end = Math.floor(Date.now() / MINUTE - 10) * MINUTE;
  const start = end - WEEK * MINUTE;
  const [since, until] = [start, end].map((at) => new Date(at).toISOString());
  const series = range(count).map((n) => ({
    name: 'queue_depth',
    labels: { service: serviceName(n) },
    samples: range(WEEK + 11).map((step) => [start + (step - 10) * MINUTE, 1 + ((step * 7919 + n * 31) % 977) / 10]),
  }));
  const metrics = await scope.own(startPrometheus({ series }));
  const receiver = await scope.own(startServer(() => ({ status: 204 })));
  const medianOf = async (work) => median((await repeat(runs, work)).map(({ ms }) => ms));

  const rule = (above) => ({ kind: 'threshold', provider: 'prom', window: '1m', query: 'queue_depth', above });
  const folder = project(bench, configOf({ metrics, receiver, rules: { quiet: rule(LIMIT), breached: rule(0) } }));
  const tocsin = (name, incidents) =>
    medianOf(async () => {
      const ran = await folder.run(['backtest', name, '--since', since, '--until', until, '--json']);
      const found = JSON.parse(ran.stdout).incidents.length;
      if (found !== incidents || ran.stderr) throw new Error(`the backtest found ${found} incidents. ${ran.stderr}`);
      return ran;
    });
  const vmalert = (above, flags) =>
    bench.peer(() => {
      const groups = [{ name: 'bench', interval: '1m', rules: [{ alert: 'Deep', expr: `queue_depth > ${above}` }] }];
      const args = [
        `-datasource.url=${metrics.url}`,
        `-remoteWrite.url=${receiver.url}`,
        '-httpListenAddr=127.0.0.1:0',
      ];
      const period = [`-replay.timeFrom=${since}`, `-replay.timeTo=${until}`, '-replay.disableProgressBar'];
      const rest = [`-rule=${jsonFile(scope, { groups })}`, ...flags];
      return medianOf(() => run(scope, tool('vmalert'), [...args, ...period, ...rest]));
    });

  const [quiet, breached] = [await tocsin('quiet', 0), await tocsin('breached', count)];
  const query = new URLSearchParams({ query: 'queue_depth', start: since, end: until, step: '60' });
  const download = ['--silent', '--fail', '--output', '/dev/null', `${metrics.url}/api/v1/query_range?${query}`];
  const bare = await medianOf(() => run(scope, tool('curl'), download));
  const [shipped, tuned] = [await vmalert(LIMIT, []), await vmalert(LIMIT, TUNED)];
  const [busy, busyTuned] = [await vmalert(0, []), await vmalert(0, [...TUNED, ROOMY])];
  const work = `Backtest of a week of ${whole(count)} series at one-minute steps`;
  return [
    result(`${work}, quiet`, {
      tocsin: `${time(quiet)}; Prometheus takes ${time(bare)} to give curl the samples`,
      peers: `vmalert: ${time(shipped)} as shipped, ${time(tuned)} tuned`,
      target: 'half of as shipped',
      met: isHalf(quiet, shipped),
    }),
    result(`${work}, always in breach`, {
      tocsin: time(breached),
      peers: `vmalert: ${time(busy)} as shipped, ${time(busyTuned)} tuned`,
      target: 'half of as shipped',
      met: isHalf(breached, busy),
    }),
  ];
}

const PRINT_USAGE =
  'data:text/javascript,process.on("exit",()=>console.error(JSON.stringify(process.resourceUsage())))';

export async function backtestScale(bench) {
  const { scope, runs } = bench;
  const measure = async (count) => {
    const metrics = await scope.own(
      startMetrics({ series: count, sample: (_, n, at) => ((at / MINUTE + n) % 977) / 10 }),
    );
    const rule = { kind: 'threshold', provider: 'prom', window: '1m', query: 'queue_depth', above: LIMIT };
    const folder = project(bench, configOf({ metrics, receiver: metrics, rules: { rule } }));
    const ran = await repeat(runs, () =>
      folder.run(['backtest', 'rule', '--since', '7d', '--json'], { flags: ['--import', PRINT_USAGE] }),
    );
    const used = ran.map(({ stderr }) => JSON.parse(stderr));
    const cpu = median(used.map(({ userCPUTime, systemCPUTime }) => (userCPUTime + systemCPUTime) / 1000));
    return { cpu, peak: Math.max(...used.map(({ maxRSS }) => maxRSS / 1024)) };
  };
  const count = bench.size(100);
  const [small, large] = [await measure(count), await measure(10 * count)];
  return result(`Backtest of a week, own CPU and peak memory: ${whole(count)} series, and ten times as many`, {
    tocsin: [small, large].map(({ cpu, peak }) => `${time(cpu)} and ${megabytes(peak)}`).join('; '),
    target: 'under 1 s and 300 MB; at most 10 times the time',
    met: small.cpu < 1000 && small.peak < 300 && large.cpu <= 10 * small.cpu,
  });
}
