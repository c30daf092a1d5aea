import { expect, test } from 'vitest';
import { MemoryTable } from '../../lib/store/memory.ts';
import { MINUTE, minute, SECOND, Timeline } from './timeline.ts';
import { World } from './world.ts';

/** More work falls due each minute than an invocation has time for, and each invocation starts cold. */

const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const breaching = (label) => ({ label, windows: 'b'.repeat(30) });
const ruleOf = (name, series, notify = ['hook']) => {
  return { name, kind: 'threshold', series, fireAfter: 1, within: 1, recoverAfter: 1, notify };
};

function crowded(given) {
  const timeline = new Timeline(1);
  const scenario = { rules: [], jobs: [], latency: 50, writeLatency: 2000, receiver: {}, ...given };
  const world = new World(timeline, scenario, new MemoryTable());
  world.streamIsDown = true;
  const coldly = (fleet, at, invoke) =>
    timeline.at(at, () => {
      fleet.release = { ...fleet.release };
      invoke();
    });
  return Object.assign(world, {
    /** Resolves to the tick's report, and the time that it took. */
    async tickAt(count, budget) {
      let ended = {};
      const start = minute(count) + SECOND;
      const end = (report) => {
        ended = { ...report, took: timeline.now - start };
      };
      coldly(world.fleets.observer, start, () => world.tick({ budget }, end));
      await timeline.runUntil(minute(count + 1));
      return ended;
    },
    async sweepAt(count, budget) {
      coldly(world.fleets.sender, minute(count), () => world.sweep({ budget, linger: budget }));
      await timeline.runUntil(minute(count + 1));
    },
  });
}

test.each([
  ['rules', 60, 6 * SECOND, { rules: many(60, (n) => ruleOf(`rule${n}`, [breaching('a')])) }],
  [
    'series',
    700,
    SECOND,
    {
      rules: [
        ruleOf(
          'rule0',
          many(700, (n) => breaching(`s${n}`)),
        ),
      ],
    },
  ],
])('short ticks starve none of many %s', async (_, count, budget, scenario) => {
  const world = crowded(scenario);
  const first = await world.tickAt(0, budget);
  expect(first.complete).toBe(false);
  expect(world.ledger.incidents.size).toBeLessThan(count);
  for (let at = 1; at < 20 && world.ledger.incidents.size < count; at++) {
    // The handler keeps eight seconds for what is under way.
    expect((await world.tickAt(at, budget)).took).toBeLessThan(budget + 8 * SECOND);
  }
  const opened = [...world.ledger.incidents.values()].map(({ transitions }) => transitions.map(({ window }) => window));
  expect(opened).toEqual(many(count, () => [0]));
});

test('short ticks starve none of many jobs', async () => {
  const world = crowded({ jobs: many(600, (n) => ({ name: `job${n}`, notify: ['hook'] })) });
  await world.tickAt(0, 50 * SECOND);
  const budget = SECOND;
  // Every job misses a run every other minute, and a tick comes only as often.
  expect((await world.tickAt(3, budget)).complete).toBe(false);
  expect(world.ledger.incidents.size).toBeLessThan(600);
  for (let at = 5; at < 25 && world.ledger.incidents.size < 600; at += 2) {
    expect((await world.tickAt(at, budget)).took).toBeLessThan(budget + 8 * SECOND);
  }
  const opened = [...world.ledger.incidents.values()].map(({ transitions }) => transitions[0].evidence.expected_at);
  expect(opened).toEqual(many(600, () => '2027-03-01T10:02:00.000Z'));
});

test.each(['hook', 'chat'])('short drains send each message once while %s hangs', async (name) => {
  const rules = [
    ruleOf(
      'rule0',
      many(300, (n) => breaching(`s${n}`)),
      ['hook', 'chat'],
    ),
  ];
  const world = crowded({ rules, receiver: { name, kind: 'hangs', from: 0, to: minute(12) } });
  await world.tickAt(0, 50 * SECOND);
  const to = (hangs) =>
    [...world.ledger.messages.values()].filter(({ destination }) => (destination === name) === hangs);
  const budget = 4 * SECOND;
  for (let at = 1; at < 12; at++) await world.sweepAt(at, budget);

  expect(to(false).map(({ state, requests }) => [state, requests.length])).toEqual(many(300, () => ['delivered', 1]));
  expect(to(true).filter(({ requests }) => requests.length === 0)).toEqual([]);
  const starts = [...to(true), ...to(false)].flatMap(({ requests }) => requests.map(({ at }) => at % MINUTE));
  expect(Math.max(...starts)).toBeLessThan(budget + 3 * SECOND);
  await world.sweepAt(13, 40 * SECOND);
  expect(to(true).filter(({ state }) => state !== 'delivered')).toEqual([]);
});
