import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startPrometheus, startVictoriaMetrics } from '../support/prometheus.ts';
import { lacks } from '../support/tools.ts';
import { at, connect, failure, MINUTE } from './kit.ts';

/** One sample every 15 s for an hour, none of them on a window's edge. */
const samples = (valueAt) =>
  Array.from({ length: 240 }, (_, n) => [at(n / 4) + 5000, valueAt(Math.floor(n / 4) + 1)]).filter(
    ([, value]) => value !== undefined,
  );
const depth = { eu: (minute) => minute * 1.5, 'u"s': (minute) => (minute > 20 && minute <= 30 ? undefined : -minute) };
const series = Object.entries(depth).map(([region, value]) => ({
  name: 'depth',
  labels: { region },
  samples: samples(value),
}));
const query = 'max by (region) (max_over_time(depth[$window]))';
const minutes = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => from + n);
const byRegion = ({ series }) => Object.fromEntries(series.map(({ labels, values }) => [labels.region, values]));

describe.each([
  ['prometheus', startPrometheus, ['prometheus', 'promtool']],
  ['victoriametrics', startVictoriaMetrics, ['victoria-metrics']],
])('a real %s', (flavor, start, programs) => {
  if (lacks(...programs)) return test.skip('is not installed');
  let server = { url: '', stop() {} };
  beforeAll(async () => {
    server = await start({ series });
  });
  afterAll(() => server.stop());
  const read = (request) => connect('prometheus', { url: server.url, flavor }).read({ query, ...request });
  const expected = (ends) => ({ eu: ends.map(depth.eu), 'u"s': ends.map(depth['u"s']) });

  test('gives back the loaded values and their gap', async () => {
    expect(byRegion(await read({ first: at(1), last: at(60) }))).toStrictEqual(expected(minutes(1, 60)));
  });

  test('gives the same one window at a time as in a catch-up', async () => {
    for (const end of minutes(18, 33)) {
      const live = byRegion(await read({ first: at(end), last: at(end) }));
      expect({ 'u"s': [undefined], ...live }).toStrictEqual(expected([end]));
    }
  });

  test('reads windows that overlap', async () => {
    const reply = await read({ first: at(10), last: at(12), window: 5 * MINUTE });
    expect(byRegion(reply)).toEqual({ eu: [15, 16.5, 18], 'u"s': [-6, -7, -8] });
  });

  test('reads more windows than one request may hold', async () => {
    // The second page starts at minute 31.
    const { eu, 'u"s': us } = byRegion(await read({ first: at(31 - 11_000), last: at(60) }));
    const before = Array(10_970).fill(undefined);
    const loaded = expected(minutes(1, 60));
    expect([eu, us]).toStrictEqual([before.concat(loaded.eu), before.concat(loaded['u"s'])]);
  });

  test('gives infinities, and no series for an unknown metric', async () => {
    const divided = await read({ query: `${query} / 0`, last: at(1) });
    expect(byRegion(divided)).toEqual({ eu: [Infinity], 'u"s': [-Infinity] });
    expect(await read({ query: 'unknown_metric' })).toEqual({ series: [] });
  });

  test('says why it refuses a query', async () => {
    const message = expect.stringMatching(/unclosed|unexpected/);
    expect(await failure(read({ query: 'sum(' }))).toMatchObject({ kind: 'query', message });
  });
});
