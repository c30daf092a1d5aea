import { expect, onTestFinished, test, vi } from 'vitest';
import { getMetricData } from '../providers/cloudwatch-contract.ts';
import { MINUTE, startWorld, T0 } from '../support/world.ts';
import { history, minuteOf, quickWorld, statusOf } from './kit.ts';

/** What goes wrong between a source's replies and a verdict, through the real providers. */

const onPrometheus = (rules) => (world) => ({
  providers: { prom: { type: 'prometheus', url: world.source.url } },
  rules: Object.fromEntries(
    Object.entries(rules).map(([name, rule]) => [
      name,
      { kind: 'threshold', provider: 'prom', window: '1m', settle: '0s', query: name, no_data: 'ignore', ...rule },
    ]),
  ),
});

/** `valuesOf(query, minute)` gives each site's value. `envelopeOf(minute)` adds to any reply that covers the minute. */
function prometheus(valuesOf, envelopeOf = (_minute) => ({})) {
  return ({ url }, response) => {
    const { query, start, end } = Object.fromEntries(new URL(url, 'http://source').searchParams);
    const [sites, envelope] = [{}, {}];
    for (let time = Number(start); time <= Number(end); time += 60) {
      const minute = (time * 1000 - T0) / MINUTE;
      Object.assign(envelope, envelopeOf(minute));
      for (const [site, value] of Object.entries(valuesOf(query, minute))) {
        if (value !== undefined) sites[site] = [...(sites[site] ?? []), [time, String(value)]];
      }
    }
    const result = Object.entries(sites).map(([site, values]) => ({ metric: { site }, values }));
    response.statusCode = envelope.http ?? 200;
    response.end(JSON.stringify({ status: 'success', data: { resultType: 'matrix', result }, ...envelope }));
  };
}

test('an hour of empty replies, an error and a healthy neighbour are not a recovery', async () => {
  const world = await quickWorld(onPrometheus({ offline: { above: 0 } }));
  world.provider = prometheus(
    (_query, minute) => ({ north: { 1: 3, 62: 3, 63: 0 }[minute], south: minute > 31 && minute < 62 ? 0 : undefined }),
    (minute) => (minute === 31 ? { http: 503 } : {}),
  );
  await world.run(1, 63);
  expect(await history(world)).toEqual(['breach north 1-63 recovered']);
  expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
});

test('NaN neither opens nor resolves, and infinity is stored as such', async () => {
  const world = await quickWorld(onPrometheus({ ratio: { above: 0.05 } }));
  world.provider = prometheus((_query, minute) => ({ a: [0.01, 'NaN', 0.2, 'NaN', '+Inf', 0.01][minute - 1] }));
  await world.run(1, 5);
  expect((await world.incidents())[0].summary).toContain('+Inf');
  await world.run(6);
  expect(await history(world)).toEqual(['breach a 3-6 recovered']);
  expect(world.accepted).toHaveLength(2);
});

test('a count survives when each tick is a new process, and one tick runs twice', async () => {
  const world = await startWorld(onPrometheus({ lag: { above: 300, fire_after: 5 } }));
  world.provider = prometheus((_query, minute) => ({ a: minute < 13 ? 450 : 20 }));
  for (const minute of [1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 10, 11, 12, 13]) {
    await world.deploy();
    await world.run(minute);
  }
  expect(await history(world)).toEqual(['breach a 5-13 recovered']);
  expect(world.accepted).toHaveLength(2);
});

test('a partial reply neither resolves nor opens', async () => {
  const world = await quickWorld(onPrometheus({ failures: { above: 50 }, scanners: { below: 8 } }));
  const values = { failures: [90, 12, 12, 12], scanners: [10, 4, 4, 10] };
  const envelopes = { 2: { isPartial: true }, 3: { warnings: ['a store is unreachable'] }, 4: { infos: ['a hint'] } };
  world.provider = prometheus(
    (query, minute) => ({ a: values[query][minute - 1] }),
    (minute) => envelopes[minute],
  );
  await world.run(1, 3);
  expect((await statusOf(world)).verdict).toBe('partial');
  await world.run(4);
  expect(await history(world)).toEqual(['breach a 1-4 recovered']);
  expect((await statusOf(world)).gaps).toEqual([[2, 3]]);
});

test.each([
  ['born above zero is no data, and hides its burst', [undefined, undefined, undefined, 0, 0], 'no_data', []],
  ['exported from the start shows its burst', [0, 0, 0, 48.89, 0], 'healthy', ['breach a 4-5 recovered']],
])('a counter that is %s', async (_name, values, verdict, incidents) => {
  const world = await quickWorld(onPrometheus({ errors: { above: 0 } }));
  world.provider = prometheus((_query, minute) => ({ a: values[minute - 1] }));
  await world.run(1, 3);
  expect((await statusOf(world)).verdict).toBe(verdict);
  await world.run(4, 5);
  expect(await history(world)).toEqual(incidents);
});

test.each([1, 5])('alternatives carry an incident over a rename, with a tick every %s minutes', async (step) => {
  const world = await quickWorld(onPrometheus({ lag: { above: 10, query: ['renamed', 'former'], no_data: 'alert' } }));
  const values = { former: [20, 20, 20, 0, 0], renamed: [undefined, undefined, undefined, 20, 20, 0] };
  world.provider = prometheus((query, minute) => ({ a: values[query][minute - 1] }));
  for (let minute = 1; minute <= 6; minute += step) await world.run(minute);
  expect(await history(world)).toEqual(['breach a 1-6 recovered']);
  expect(world.accepted.map(({ data }) => data.evidence.query)).toEqual(['former', 'renamed']);
});

test('an expression says that it no longer matches', async () => {
  const world = await quickWorld(onPrometheus({ down: { kind: 'expression', no_data: undefined } }));
  world.provider = prometheus((_query, minute) => ({ a: minute === 1 ? 0 : undefined }));
  await world.run(1, 2);
  expect(world.accepted[1].data).toMatchObject({
    incident: { resolution: 'recovered', summary: expect.stringContaining('no longer matches') },
    evidence: { verdict: 'healthy' },
  });
});

test('a CloudWatch period is not read while it is still filling', async () => {
  const query = { namespace: 'Shop', metric: 'Orders', stat: 'Sum' };
  const world = await quickWorld({
    providers: { cw: { type: 'cloudwatch' } },
    rules: { orders: { kind: 'threshold', provider: 'cw', window: '1m', settle: '3m', query, below: 1000 } },
  });
  vi.stubEnv('AWS_ENDPOINT_URL', world.source.url);
  onTestFinished(() => vi.unstubAllEnvs());
  const valueAt = (start) => [300, 900, 2100][Math.floor((world.clock.now() - start) / MINUTE)] ?? 2400;
  world.provider = getMetricData(() => [{ Label: 'Orders', valueAt }]);
  for (let minute = 0; minute <= 4; minute++) await world.run(minute + 1 / 3);
  const ends = world.source.requests.map(({ body }) => (JSON.parse(body).EndTime * 1000 - T0) / MINUTE);
  expect(ends).toEqual([-3, -2, -1, 0, 1]);
  const { verdict, last_window_end } = await statusOf(world);
  expect([verdict, minuteOf(last_window_end), await history(world)]).toEqual(['healthy', 1, []]);
});
