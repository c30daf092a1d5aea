import { expect, onTestFinished, test, vi } from 'vitest';
import { builtInAdapters } from '../../lib/config/adapters.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { runsPerMonth, standingParts } from '../../lib/domain/cost.ts';
import { UNITS } from '../../lib/domain/cost-units.ts';
import { NO_USAGE, usageAt } from '../../lib/domain/cost-usage.ts';
import { estimate } from '../../lib/replay/cost.ts';
import { SECRET_ARN, SMALL, synth, withAws } from '../cdk/support.ts';
import { getMetricData } from '../providers/cloudwatch-contract.ts';
import { project } from '../support/cli.ts';
import { listen } from '../support/server.ts';
import { startWorld, T0 } from '../support/world.ts';

const estimated = async (config, units = UNITS, incidents = 0) =>
  estimate(await parseConfig(config), builtInAdapters(), units, incidents);
const byItem = (lines) => Object.fromEntries(lines.map(({ item, dollars }) => [item, +dollars.toFixed(4)]));
const usage = (some) => ({ ...NO_USAGE, ...some });
const metric = (name) => ({ namespace: 'Shop', metric: name, stat: 'Sum' });

test.each([
  ['0 * * * *', 720],
  ['* * * * *', 43_200],
  ['every 15m', 2880],
  ['rate(2 days)', 15],
  ['0 9-17 * * 1-5', (45 * 30) / 7],
  ['cron(0 0 1 1 ? 2020)', 0],
])('%s runs %d times a month', (schedule, runs) => {
  expect(runsPerMonth({ schedule, timezone: 'UTC' }, T0)).toBeCloseTo(runs);
});

test.each([
  [0, 0],
  [5, 2],
  [10, 4],
  [15, 9],
  [30, 24],
])('a curve gives %d of something %d writes', (count, writes) => {
  const curve = [10, 20].map((point) => [point, usage({ writes: point - 6 })]);
  expect(usageAt(curve, count).writes).toBeCloseTo(writes);
});

test('each line is its use times its list price', async () => {
  const units = {
    minute: usage({ reads: 20, writes: 1, invocations: 2, cpuMs: 512 }),
    ...{ shard: NO_USAGE, destination: NO_USAGE, rules: [], jobs: [] },
    run: usage({ writes: 1000, requests: 1000, storedBytes: 2 ** 30 / 30 }),
    incident: usage({ writes: 10_000 }),
  };
  const providers = { prom: { ...SMALL.providers.prom, bearer: { secret: SECRET_ARN } } };
  const { tocsin } = await estimated({ ...withAws({ dashboard: true }), providers, rules: {} }, units, 10);
  const { alarms, metrics } = standingParts(await parseConfig(SMALL));
  expect(byItem(tocsin)).toEqual({
    // 43,200 minutes, 30 runs and 10 incidents.
    'DynamoDB writes': expect.closeTo((43_200 + 30_000 + 100_000) * 0.625e-6, 3),
    'DynamoDB reads': 0.108,
    // A gigabyte a month, kept for three.
    'DynamoDB storage and backup': 1.35,
    // 512 ms of a core take 1,769 ms at half a gigabyte.
    'Lambda time': 0.5095,
    'Lambda invocations': 0.0173,
    'HTTP API': 0.03,
    Scheduler: 0.0864,
    Logs: 0.0128,
    'Alarms on Tocsin': expect.closeTo(alarms * 0.1),
    'Metrics of Tocsin': expect.closeTo(metrics * 0.3),
    Dashboard: 3,
    // A secret each four minutes, and the keys for 60 check-ins.
    'KMS, for keys and secrets': 0.0326,
    'Secrets Manager': 0.454,
  });
});

const manyJobs = (count) => ({ j: { schedule: '@daily', tenants: Array.from({ length: count }, (_, n) => `t${n}`) } });

test.each([
  ['one shard', SMALL],
  ['the most jobs at the smaller memory', { ...SMALL, jobs: manyJobs(1999) }],
  ['three shards and more jobs', { ...withAws({ shards: 3 }), jobs: manyJobs(2000) }],
])('what it prices is what the stack holds, with %s', async (_, config) => {
  const { all } = synth(config);
  const alarms = all('CloudWatch::Alarm');
  const always = alarms.filter(
    ({ Namespace, TreatMissingData }) => Namespace === 'Tocsin' && TreatMissingData === 'breaching',
  );
  const own = new Set(always.map(({ MetricName }) => MetricName));
  const { megabytes, ...counts } = standingParts(await parseConfig(config));
  expect(counts).toEqual({ alarms: alarms.length, metrics: own.size, schedules: all('Scheduler::Schedule').length });
  expect(new Set(all('Lambda::Function').map(({ MemorySize }) => MemorySize))).toEqual(new Set([megabytes]));
});

const threshold = (more) => ({ kind: 'threshold', provider: 'cw', query: metric('Orders'), above: 5, ...more });

test.each([
  ['one metric each minute', threshold({ window: '1m' })],
  ['a slower rule', threshold({ window: '5m' })],
  ['windows that overlap', threshold({ window: '5m', every: '1m' })],
  [
    'metric math',
    threshold({ window: '1m', query: { expression: 'a / b', metrics: { a: metric('A'), b: metric('B') } } }),
  ],
  ['a candidate', threshold({ window: '1m', candidate: { version: 2, above: 3 } })],
])('the CloudWatch fee counts the metrics that ticks really ask for: %s', async (_, rule) => {
  const server = await listen(getMetricData(() => [{ Label: 'any', valueAt: () => 1 }]));
  onTestFinished(() => server.close());
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv('AWS_ENDPOINT_URL', server.url);
  const world = await startWorld({ providers: { cw: { type: 'cloudwatch' } }, rules: { rule } });
  await world.run(0, 4);
  server.requests.length = 0;
  await world.run(5, 14);

  const asked = server.requests
    .flatMap(({ body }) => JSON.parse(body).MetricDataQueries)
    .filter((each) => each.MetricStat);
  const { providers } = estimate(world.runtime.config, builtInAdapters(), UNITS);
  expect(providers.map(({ quantity }) => quantity)).toEqual([asked.length * 4320]);
});

test('tocsin cost adds provider fees, and says that polling costs more than an alarm', async () => {
  const folder = project({
    ...SMALL,
    providers: { cw: { type: 'cloudwatch' } },
    rules: { r: threshold({ window: '1m' }) },
  });
  const { total, tocsin, providers } = await folder.json('cost');
  expect(byItem(providers)).toEqual({ 'CloudWatch GetMetricData': 0.432 });
  expect(total).toBeCloseTo(tocsin.reduce((sum, { dollars }) => sum + dollars, 0.432));

  const { stdout } = await folder.run(['cost']);
  expect(stdout).toMatch(new RegExp(`^Total +\\$${total.toFixed(2)}$`, 'm'));
  expect(stdout).toContain('costs more than a CloudWatch alarm on it: $0.43 a month against $0.10');
  expect(await folder.run(['cost', '--incidents', 'many'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--incidents must be a whole number'),
  });
});
