import { CloudWatchClient, PutMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { startMoto } from '../support/moto.ts';
import { lacks } from '../support/tools.ts';
import { getMetricData } from './cloudwatch-contract.ts';
import { at, connect, failure, issues, json, MINUTE, provider, serve, T0 } from './kit.ts';

const ROLE = 'arn:aws:iam::111122223333:role/TocsinRead';
const metric = (name, more) => ({ namespace: 'Shop', metric: name, stat: 'Sum', ...more });
const valuesOf = ({ series }) => series.map(({ values }) => values);
const minuteOf = (start) => (start - T0) / MINUTE;

describe.skipIf(lacks('moto_server'))('against Moto', () => {
  let moto = { url: '', stop() {} };
  const eu = { dimensions: { Region: 'eu' } };

  beforeAll(async () => {
    moto = await startMoto();
    vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
    // In minute n there are 2^n orders and one refund, but for nothing at all in minute 9.
    const MetricData = [0, 1, 2, 3, 4, 5, 6, 7, 8, 10].flatMap((minute) => {
      const common = { Timestamp: new Date(at(minute + 0.5)), Dimensions: [{ Name: 'Region', Value: 'eu' }] };
      return [
        { ...common, MetricName: 'Orders', Value: 2 ** minute },
        { ...common, MetricName: 'Refunds', Value: 1 },
      ];
    });
    await new CloudWatchClient().send(new PutMetricDataCommand({ Namespace: 'Shop', MetricData }));
  });
  afterAll(async () => {
    vi.unstubAllEnvs();
    await moto.stop();
  });

  test.for([
    ['adjacent windows', { first: at(8), last: at(11) }, [128, 256, undefined, 1024]],
    ['overlapping windows', { first: at(3), last: at(7), window: 3 * MINUTE }, [7, 14, 28, 56, 112]],
    [
      'a step that does not divide',
      { first: at(4), last: at(10), step: 2 * MINUTE, window: 3 * MINUTE },
      [14, 56, 224, 384],
    ],
    ['windows with gaps between them', { first: at(3), last: at(9), step: 3 * MINUTE }, [4, 32, 256]],
  ])('reads %s', async ([, windows, expected]) => {
    const reply = await connect('cloudwatch', {}).read({ query: metric('Orders', eu), ...windows });
    expect(reply.series).toStrictEqual([{ labels: {}, values: expected }]);
  });

  test('two expressions in one call keep their own m1', async () => {
    const { read } = connect('cloudwatch', {});
    // Moto does no arithmetic: an expression can only name a metric.
    const queries = ['Orders', 'Refunds'].map((name) => ({ expression: 'm1', metrics: { m1: metric(name, eu) } }));
    const replies = await Promise.all(queries.map((query) => read({ query })));
    expect(replies.map(valuesOf)).toEqual([[[1, 2, 4]], [[1, 1, 1]]]);
  });

  test("a role reads its own account's metrics, not Tocsin's", async () => {
    const read = (role_arn) => connect('cloudwatch', { role_arn }).read({ query: metric('Orders', eu) });
    expect(valuesOf(await read(ROLE))).toEqual([]);
    expect(valuesOf(await read(ROLE.replace('111122223333', '123456789012')))).toEqual([[1, 2, 4]]);
  });
});

describe('against the documented contract', () => {
  async function start(seriesOf, pointsPerPage) {
    const server = await serve(getMetricData(seriesOf, pointsPerPage));
    return { ...connect('cloudwatch', {}), calls: () => server.requests.map(({ body }) => JSON.parse(body)) };
  }
  const labelled = (texts) => () => texts.map((Label, index) => ({ Label, valueAt: () => index }));
  function numbered({ MetricStat }) {
    const { MetricName } = MetricStat.Metric;
    if (MetricName === 'bad') throw new Error('bad is not allowed');
    return [{ Label: MetricName, valueAt: (start) => Number(MetricName) * 10 + minuteOf(start) }];
  }
  const many = (count) => Array.from({ length: count }, (_, n) => metric(String(n)));
  const expected = (count) => many(count).map((_, n) => [[n * 10, n * 10 + 1, n * 10 + 2]]);

  test('1,001 reads take three calls, none past the last window', async () => {
    const { read, calls } = await start(numbered);
    const replies = await Promise.all(many(1001).map((query) => read({ query })));
    expect(replies.map(valuesOf)).toEqual(expected(1001));
    // The calls are made side by side, so they arrive in any order.
    const made = calls().map((call) => [call.MetricDataQueries.length, call.StartTime * 1000, call.EndTime * 1000]);
    expect(made.sort((a, b) => b[0] - a[0])).toEqual([500, 500, 1].map((size) => [size, at(0), at(3)]));
  });

  test('a call asks for no more points than one reply holds', async () => {
    const { read, calls } = await start(numbered);
    await Promise.all(many(11).map((query) => read({ query, last: at(10_080) })));
    const sizes = calls().map((call) => call.MetricDataQueries.length);
    expect(sizes.sort((a, b) => b - a)).toEqual([10, 1]);
  });

  test('pages are joined', async () => {
    const { read, calls } = await start(numbered, 4);
    expect((await Promise.all(many(3).map((query) => read({ query })))).map(valuesOf)).toEqual(expected(3));
    expect(calls()).toHaveLength(3);
  });

  test('one bad query in a batch harms only itself', async () => {
    const { read } = await start(numbered);
    const good = many(20).map((query) => read({ query }));
    const error = await failure(read({ query: metric('bad') }));
    expect(error).toMatchObject({ kind: 'query', message: expect.stringContaining('bad is not allowed') });
    expect((await Promise.all(good)).map(valuesOf)).toEqual(expected(20));
  });

  test('a reader that gave up does not spoil the next batch', async () => {
    const { read } = await start(numbered);
    await failure(read({ query: metric('0'), signal: AbortSignal.abort() }));
    expect(valuesOf(await read({ query: metric('0') }))).toEqual([[0, 1, 2]]);
  });

  test('in a batch, ids are renamed in an expression but not in its texts', async () => {
    const { read, calls } = await start(labelled(['x']));
    await read({
      query: { expression: `IF(m1 > 1e3, m10, 0) * FN('m1')`, metrics: { m1: metric('a'), m10: metric('b') } },
    });
    expect(calls()[0].MetricDataQueries).toMatchObject([
      { Expression: `IF(tocsin0_m1 > 1e3, tocsin0_m10, 0) * FN('m1')` },
      { Id: 'tocsin0_m1', ReturnData: false },
      { Id: 'tocsin0_m10', ReturnData: false },
    ]);
  });

  test('METRICS() sees only the metrics of its own rule', async () => {
    const { read } = await start((_, entries) => [{ valueAt: () => entries.length - 1 }]);
    const query = { expression: 'SUM(METRICS())', metrics: { a: metric('a'), b: metric('b') } };
    const [sum] = await Promise.all([read({ query }), read({ query: metric('other') })]);
    expect(valuesOf(sum)).toEqual([[2, 2, 2]]);
  });

  test('a SEARCH is labelled by its dimensions', async () => {
    const dimensions = { Queue: 'paid orders', 'Shop Id': '7' };
    const { read, calls } = await start(({ Label }) => [
      { Label: Label.replace(/\$\{PROP\('Dim\.(.*?)'\)\}/g, (_, name) => dimensions[name]), valueAt: minuteOf },
    ]);
    const expression = `SEARCH('{AWS/SQS, Queue, "Shop Id"} MetricName="sent"', 'Sum', $window)`;
    expect((await read({ query: { expression } })).series).toEqual([{ labels: dimensions, values: [0, 1, 2] }]);
    expect(calls()[0].MetricDataQueries[0].Expression).toBe(expression.replace('$window', '60'));
    const fixed = await failure(read({ query: { expression: expression.replace('$window', '300') } }));
    expect(fixed.message).toContain('write $window');
  });

  test.for([
    ['', ['q'], [{}]],
    [`WHERE a = 'group by x' group by "Queue Name"`, ['1 - a b'], [{ 'Queue Name': '1 - a b' }]],
    [
      'GROUP BY a,\n b ORDER BY MAX() DESC LIMIT 9',
      ['1 - x y', '2 - x z'],
      [
        { a: 'x', b: 'y' },
        { a: 'x', b: 'z' },
      ],
    ],
  ])('Insights labels for %j', async ([clauses, texts, labels]) => {
    const { read } = await start(labelled(texts));
    const sql = `SELECT MAX(Age) FROM "AWS/SQS" ${clauses}`;
    for (const { series } of await Promise.all([read({ query: sql }), read({ query: { sql } })])) {
      expect(series.map((each) => each.labels)).toEqual(labels);
    }
  });

  test.for([
    ['SELECT MAX(Age) FROM Shop GROUP BY a', Array.from({ length: 600 }, (_, n) => `q${n}`), 'stops at 500 series'],
    ['SELECT MAX(Age) FROM Shop GROUP BY a, b', ['x y z'], 'cannot split'],
    [{ expression: `FILL(SEARCH('Age', 'Sum'), 0)` }, ['x', 'y'], 'cannot be told apart'],
    [{ expression: `SEARCH('Age', 'Sum')`, labels: ['a'] }, ['x', 'x'], 'cannot be told apart'],
  ])('%j is an error rather than a guess', async ([query, texts, cause]) => {
    const { read } = await start(labelled(texts));
    expect(await failure(read({ query }))).toMatchObject({ kind: 'query', message: expect.stringContaining(cause) });
  });

  test.for([
    [{ MetricDataResults: [] }, 'query', 'no result'],
    [{ MetricDataResults: [{ Id: 'tocsin0', StatusCode: 'Forbidden' }] }, 'query', 'Forbidden'],
    [
      { MetricDataResults: [{ Id: 'tocsin0', StatusCode: 'Complete', Timestamps: [at(0.5) / 1000], Values: [1] }] },
      'query',
      'other than those asked for',
    ],
    [{ MetricDataResults: [], NextToken: 'again' }, 'partial', '100 pages'],
  ])('the reply %j is not no data', async ([body, kind, cause]) => {
    await serve((_, response) => json(response, body));
    const error = await failure(connect('cloudwatch', {}).read({ query: metric('Orders') }));
    expect(error).toMatchObject({ kind, message: expect.stringContaining(cause) });
  });

  test.for(['Throttling', 'AccessDeniedException'])('%s is unavailable, although its status is 400', async (__type) => {
    await serve((_, response) => json(response, { __type }, 400));
    vi.stubEnv('AWS_MAX_ATTEMPTS', '1');
    const error = await failure(connect('cloudwatch', {}).read({ query: metric('Orders') }));
    expect(error).toMatchObject({ kind: 'unavailable', message: expect.stringContaining(__type) });
  });

  test('a role that cannot be assumed is named as the cause', async () => {
    const refusal =
      '<ErrorResponse><Error><Code>AccessDenied</Code><Message>not trusted</Message></Error></ErrorResponse>';
    await serve((_, response) => response.writeHead(403).end(refusal));
    const error = await failure(connect('cloudwatch', { role_arn: ROLE }).read({ query: metric('Orders') }));
    expect(error).toMatchObject({ kind: 'unavailable', message: 'no AWS credentials: not trusted' });
  });
});

describe('configuration', () => {
  const { query: schema, grants } = provider('cloudwatch');

  test('a statistic may be in any case', () => {
    const stats = ['sum', 'SAMPLECOUNT', 'P99.9', 'tm(10%:90%)'].map(
      (stat) => schema.parse(metric('a', { stat })).stat,
    );
    expect(stats).toEqual(['Sum', 'SampleCount', 'p99.9', 'TM(10%:90%)']);
  });

  test.for([
    [metric('a', { stat: 'median' }), 'stat: must be Sum'],
    ['sum(rate(up[5m]))', 'must start with SELECT'],
    [{ expression: 'a / b', metrics: { a: metric('a') } }, 'names "b"'],
    [{ expression: 'SELECT MAX(a) FROM b' }, 'under sql'],
  ])('%j is refused', ([query, cause]) => {
    expect(issues(schema, query)).toEqual([expect.stringContaining(cause)]);
  });

  test('needs to read metrics, or only to assume its role', () => {
    expect(grants({})).toEqual([{ actions: ['cloudwatch:GetMetricData'], resources: ['*'] }]);
    expect(grants({ role_arn: ROLE })).toEqual([{ actions: ['sts:AssumeRole'], resources: [ROLE] }]);
  });

  test('explains a window as a command', () => {
    const { explain } = connect('cloudwatch', { region: 'eu-west-1' });
    expect(explain(`SELECT MAX(a) FROM b WHERE c = 'd'`).recipe).toBe(
      'aws cloudwatch get-metric-data --region eu-west-1 --start-time 2025-03-01T10:00:00.000Z' +
        ' --end-time 2025-03-01T10:05:00.000Z --metric-data-queries' +
        ` '[{"Id":"result","Expression":"SELECT MAX(a) FROM b WHERE c = '\\''d'\\''","Period":300}]'`,
    );
    expect(explain(metric('Orders', { dimensions: { Region: 'eu' } })).query).toBe('Sum(Shop Orders Region=eu)');
  });
});
