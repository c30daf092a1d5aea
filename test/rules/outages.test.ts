import { describe, expect, test } from 'vitest';
import { Observer } from '../../lib/observer/observer.ts';
import { eventually } from '../support/tools.ts';
import { MINUTE, T0 } from '../support/world.ts';
import { feed, history, lag, minuteOf, quickWorld, rangeOf, refuse, samplesIn, statusOf } from './kit.ts';

const rules = { lag };
const manyRules = (count, settings) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`rule-${n}`, { ...lag, ...settings(n) }]));

/** Fails each request for which `fails(first, last, request)` holds, and serves the rest. */
function failing(world, status, fails) {
  world.provider = (request, response) => {
    const range = rangeOf(request);
    if (fails(...range, request)) response.writeHead(status).end();
    else response.end(JSON.stringify(samplesIn(world, range)));
  };
}

describe('one cause pages once', () => {
  const mixed = manyRules(12, (n) => ({ window: ['1m', '2m', '5m'][n % 3], error_after: 3 + (n % 2) }));

  test.each([1, 4])('a provider that is down is one incident for many rules, in %s shards', async (shards) => {
    const world = await quickWorld({ rules: mixed });
    const observers = Array.from({ length: shards }, () => new Observer(world.runtime));
    feed(world, '0'.repeat(30));
    for (let minute = 1; minute <= 30; minute++) {
      world.at(minute).provider = minute >= 8 && minute < 22 ? refuse(503) : undefined;
      if (minute === 1) world.sample(0, { value: 0 });
      const order = [...observers.keys()].map((n) => (n + minute) % shards);
      for (const shard of order) await observers[shard].tick({ shard, shards });
      await world.sweep();
    }
    expect(world.told()).toEqual(['opened provider_down', 'resolved recovered']);
    expect(await history(world)).toEqual([expect.stringMatching(/^provider_down 10-2[23] recovered$/)]);
    expect(world.accepted[0].data.incident).toMatchObject({ provider: 'app', rule: null, severity: 'critical' });
  });

  test('with a tick each second, an outage ends at the first answer', async () => {
    const world = await quickWorld({ rules: { lag: { ...lag, window: '1s', no_data: 'ignore' } } });
    world.runtime.tick = 1000;
    for (let second = 1; second <= 6; second++) {
      world.provider = second < 6 ? refuse(503) : undefined;
      await world.run(second / 60);
    }
    expect(world.told()).toEqual(['opened provider_down', 'resolved recovered']);
  });

  test('a rule that fails while others are answered has a query error of its own', async () => {
    const world = await quickWorld({ rules: { lag, slow: { ...lag, window: '2m' } } });
    feed(world, '0'.repeat(12));
    failing(world, 500, (_first, _last, { url }) => url.includes('step=120'));
    await world.run(1, 12);
    expect((await world.incidents()).map(({ rule, reason }) => [rule, reason])).toEqual([['slow', 'query_error']]);
  });

  test.each([1, 16])('so does one whose neighbours are not due for an hour, in %s shards', async (shards) => {
    const world = await quickWorld({ rules: { lag, hourly: { ...lag, window: '1h' } } });
    world.sample(0, { value: 0 });
    for (let minute = 0; minute <= 12; minute++) {
      // The provider's one bad minute changes nothing either.
      failing(world, 500, (_first, _last, { url }) => minute === 8 || (minute > 0 && url.endsWith('step=60')));
      for (let shard = 0; shard < shards; shard++) await world.at(minute).tick({ shard, shards });
    }
    expect(await history(world)).toEqual(['query_error 3-']);
  });

  test("an outage that outlasts a broken query's error is the provider's", async () => {
    const world = await quickWorld({ rules });
    world.provider = refuse(400);
    await world.run(1, 5);
    world.provider = refuse(503);
    await world.run(6, 9);
    expect(await history(world)).toEqual(['query_error 3-', 'provider_down 8-']);
  });

  test("a candidate's failure is covered by its provider's", async () => {
    const world = await quickWorld({ rules: { lag: { ...lag, candidate: { version: 2, above: 5 } } } });
    world.provider = refuse(503);
    await world.run(1, 6);
    expect(await history(world)).toEqual(['provider_down 3-']);
  });

  test('a read that was still hanging when the provider came back opens nothing', async () => {
    const world = await quickWorld({ rules: { lag, slow: { ...lag, window: '2m' } } });
    feed(world, '0'.repeat(10));
    world.provider = refuse(503);
    await world.run(1, 4);
    const hanging = new Promise((resolve) => {
      world.provider = (request, response) =>
        request.url.includes('step=120') ? resolve(response) : response.writeHead(503).end();
    });
    const slow = world.at(5).tick({ budget: 10 * MINUTE });
    const response = await hanging;
    world.provider = undefined;
    await eventually(async () => (await world.at(6).tick()).rules === 1);
    response.writeHead(503).end();
    await slow;
    await world.run(7, 9);
    expect(world.told()).toEqual(['opened provider_down', 'resolved recovered']);
  });
});

describe('catching up', () => {
  test('every episode is recorded, and only the latest finished one and the open one are announced', async () => {
    const world = await quickWorld({ rules });
    feed(world, `0${'X0'.repeat(10)}XXXXXXX`);
    await world.run(1);
    await world.run(28);
    expect(await history(world)).toHaveLength(11);
    const told = world.accepted.map(({ type, data }) => [type, minuteOf(data.incident.first_seen), data.late]);
    expect(told).toEqual([
      ['incident.opened', 20, true],
      ['incident.resolved', 20, true],
      ['incident.opened', 22, true],
    ]);
  });

  test.each([
    [7, false],
    [8, true],
  ])('a window due at 2 and judged at %s has late %s', async (minute, late) => {
    const world = await quickWorld({ rules });
    feed(world, '0XXXXXXX');
    await world.run(1);
    await world.run(minute);
    expect(world.accepted.map(({ data }) => data.late)).toEqual([late]);
  });

  test('a breach inside a provider outage is found afterwards', async () => {
    const world = await quickWorld({ rules });
    feed(world, '00XX000000');
    await world.run(1);
    world.provider = refuse(503);
    await world.run(2, 9);
    world.provider = undefined;
    await world.run(10);
    expect(await history(world)).toEqual(['breach 3-5 recovered', 'provider_down 4-10 recovered']);
    expect((await statusOf(world)).gaps).toEqual([]);
  });

  test('a new rule starts from now', async () => {
    const world = await quickWorld({ rules });
    feed(world, 'XXXX00');
    await world.run(5, 6);
    expect(await history(world)).toEqual([]);
  });

  test('what is older than 24 hours is a gap', async () => {
    const world = await quickWorld({ rules });
    feed(world, `${'0'.repeat(59)}XX${'0'.repeat(1439)}`);
    await world.run(1);
    await world.run(1500);
    expect(await history(world)).toEqual(['breach 61-62 recovered']);
    expect((await statusOf(world)).gaps).toEqual([[2, 60]]);
  });

  test.each([400, 503])('a window that keeps answering %s becomes a gap, and pages nobody', async (status) => {
    const world = await quickWorld({ rules });
    feed(world, `${'0'.repeat(100)}X${'0'.repeat(210)}`);
    await world.run(1);
    failing(world, status, (first, last) => first <= 100 && last >= 100);
    await world.run(300, 306);
    expect(await history(world)).toEqual(['breach 101-102 recovered']);
    expect(await statusOf(world)).toMatchObject({ gaps: [[100, 100]], verdict: 'healthy' });
    expect(world.source.requests.length).toBeLessThan(60);
  });

  test('a backlog that takes several ticks to narrow down is neither given up nor reported', async () => {
    const world = await quickWorld({ rules });
    feed(world, `${'0'.repeat(50)}X${'0'.repeat(100)}`);
    await world.run(1);
    failing(world, 504, (first, last) => {
      const tooWide = last - first > 30;
      if (tooWide) world.clock.set(world.clock.now() + 20_000);
      return tooWide;
    });
    await world.run(130, 145);
    expect(await history(world)).toEqual(['breach 51-52 recovered']);
    expect(await statusOf(world)).toMatchObject({
      gaps: [],
      last_window_end: new Date(T0 + 145 * MINUTE).toISOString(),
    });
  });

  test('old windows that all time out do not keep a rule from the present', async () => {
    const world = await quickWorld({ rules });
    feed(world, '0'.repeat(600) + 'X'.repeat(30));
    await world.run(1);
    failing(world, 504, (first) => {
      if (first < 600) world.clock.set(world.clock.now() + 10_000);
      return first < 600;
    });
    await world.run(600, 620);
    expect(world.told()).toEqual(['opened breach']);
    expect((await statusOf(world)).gaps).toEqual([[2, expect.toSatisfy((last) => last >= 599)]]);
  });
});

describe('late and wrong windows', () => {
  /** An endpoint that ignores the range, and has only the window that closed `delay` minutes ago. */
  const newestOnly = (world, delay) => (_request, response) => {
    const minute = Math.floor((world.clock.now() - T0) / MINUTE - delay);
    response.end(JSON.stringify(samplesIn(world, [minute, minute])[0] ?? []));
  };

  test.each(['1m', '5m'])('an endpoint with only its newest %s window, a little late, works', async (window) => {
    const world = await quickWorld({ rules: { lag: { ...lag, window } } });
    const step = Number.parseInt(window, 10);
    for (const [index, value] of [0, 0, 0, 20, 20, 0, 0, 0].entries()) world.sample(index * step, { value });
    world.provider = (_request, response) => {
      const closed = world.samples.filter(({ window_end }) => Date.parse(window_end) + 10_000 <= world.clock.now());
      response.end(JSON.stringify(closed.at(-1)));
    };
    await world.run(1, 7 * step);
    expect(await history(world)).toEqual([`breach ${3 * step}-${5 * step} recovered`]);
    expect(minuteOf(world.accepted[0].timestamp)).toBe(3 * step + 1);
  });

  test.each([0, 0.2])('what such an endpoint, %s late, had during downtime is a gap and not silence', async (delay) => {
    const world = await quickWorld({ rules });
    feed(world, 'X'.repeat(20));
    world.provider = newestOnly(world, delay);
    await world.run(1, 3);
    await world.run(15, 18);
    expect(world.told()).toEqual(['opened breach']);
    expect((await statusOf(world)).gaps).toEqual([[4, delay ? 13 : 14]]);
  });

  test.each([0, 0.2])('negative counts from such an endpoint, %s late, are an error and not silence', async (delay) => {
    const sends = { kind: 'failures', provider: 'app', window: '1m', counts: 'attempts', min_failures: 3 };
    const world = await quickWorld({ rules: { sends } });
    for (let minute = 0; minute <= 12; minute++)
      world.sample(minute, { attempted: 9, failed: minute > 3 && minute < 10 ? -1 : 0 });
    world.provider = newestOnly(world, delay);
    await world.run(1, 12);
    expect(world.told()).toEqual(['opened query_error', 'resolved recovered']);
  });

  test('a series that lands a window after the others is judged, and is not missing', async () => {
    const world = await quickWorld({ rules });
    feed(world, '00000000', { site: 'a' });
    feed(world, '000XX000', { site: 'b' });
    world.provider = (request, response) => {
      const landed = ({ labels, window_end }) => labels.site === 'a' || Date.parse(window_end) < world.clock.now();
      response.end(JSON.stringify(samplesIn(world, rangeOf(request)).filter(landed)));
    };
    await world.run(1, 8);
    expect(await history(world)).toEqual(['breach b 4-6 recovered']);
  });

  test('a new series that lands late, just as the whole rule falls silent, is missed when the rest return', async () => {
    const world = await quickWorld({ rules });
    feed(world, '00---000', { site: 'a' });
    await world.run(1, 2);
    feed(world, '-0', { site: 'b' });
    await world.run(3, 8);
    expect(await history(world)).toEqual(['no_data 4-6 recovered', 'no_data b 7-']);
  });

  test.each([
    ['stale', '2027-03-01T10:01:00Z', 'no_data'],
    ['in the future', '2027-03-01T11:00:00Z', 'query_error'],
    ['without a zone', '2027-03-01T10:03:00', 'query_error'],
  ])('a healthy window that is %s resolves nothing', async (_name, window_end, reason) => {
    const world = await quickWorld({ rules });
    feed(world, 'XX');
    await world.run(1, 2);
    world.provider = (_request, response) => response.end(JSON.stringify({ window_end, value: 0 }));
    await world.run(3, 9);
    expect(world.told()).toEqual(['opened breach', `opened ${reason}`]);
  });
});
