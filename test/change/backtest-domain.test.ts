import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConfig } from '../../lib/config/load.ts';
import { Reader } from '../../lib/observer/reader.ts';
import { figuresOf } from '../../lib/replay/backtest/outcome.ts';
import { RuleTrial } from '../../lib/replay/backtest/rule-trial.ts';
import { fixtureProvider, readingFromFixture } from '../../lib/replay/fixture-provider.ts';
import { play } from '../../lib/replay/play.ts';

const MINUTE = 60_000;
const T0 = Date.parse('2027-03-01T10:00:00Z');
const WINDOWS = 30;

function configOf(rule, more = {}) {
  const providers = { app: { type: 'http', url: 'http://app.invalid' } };
  return parseConfig({
    name: 't',
    mode: 'shadow',
    providers,
    rules: { r: { provider: 'app', window: '1m', ...rule } },
    ...more,
  });
}

function timelineOf(rule, series) {
  const sampleOf = (value) =>
    rule.kind === 'failures' ? { attempted: value === 9 ? 0 : 40, failed: value === 9 ? 0 : value } : { value };
  return series.flatMap((values, n) =>
    values
      .slice(0, WINDOWS)
      .flatMap((value, index) =>
        value === null
          ? []
          : { at: T0 + index * MINUTE, kind: 'sample', rule: 'r', labels: { s: `${n}` }, ...sampleOf(value) },
      ),
  );
}

async function backtest(config, timeline, size) {
  const redirected = readingFromFixture(config);
  const provider = fixtureProvider(timeline);
  const reader = new Reader(redirected, { providers: new Map([[provider.type, provider]]) }, {});
  const trial = new RuleTrial(redirected.rules.r, T0);
  for (let first = 0; first < WINDOWS; first += size) {
    const last = Math.min(WINDOWS, first + size) - 1;
    trial.apply(await reader.read(redirected.rules.r, T0 + first * MINUTE, T0 + last * MINUTE, T0 + WINDOWS * MINUTE));
  }
  return trial.outcome();
}

const counts = fc
  .record({
    fire_after: fc.integer({ min: 1, max: 3 }),
    slack: fc.nat(2),
    recover_after: fc.integer({ min: 1, max: 3 }),
  })
  .map(({ slack, ...rest }) => ({ ...rest, within: rest.fire_after + slack }));
const silence = fc.record({
  no_data: fc.constantFrom('alert', 'alert', 'ignore', 'healthy'),
  no_data_after: fc.integer({ min: 1, max: 3 }),
  forget_after: fc.constantFrom('5m', '24h'),
  expect: fc.constantFrom([], [], [{ s: '1' }]),
});
const rules = fc
  .oneof(
    fc.tuple(fc.constant({ kind: 'threshold', above: 10, clear_at: 8, critical: { above: 20 } }), counts, silence),
    fc.tuple(
      fc.constant({ kind: 'failures', counts: 'attempts', min_failures: 10, critical: { min_failures: 20 } }),
      counts,
      silence,
    ),
    fc.tuple(fc.constant({ kind: 'expression' }), counts),
  )
  .map((parts) => Object.assign({}, ...parts));
const stretches = fc
  .array(fc.tuple(fc.constantFrom(null, null, 1, 9, 15, 25), fc.integer({ min: 1, max: 7 })), {
    minLength: 6,
    maxLength: 14,
  })
  .map((all) => all.flatMap(([value, length]) => Array(length).fill(value)));

test('whatever the size of its reads, a backtest gives the incidents that a tick each minute gives', async () => {
  let seen = 0;
  const property = async (rule, series, size) => {
    const [config, timeline] = [await configOf(rule), timelineOf(rule, series)];
    const live = new Map();
    for (const each of await play({ config, timeline, start: T0, until: T0 + (WINDOWS - 1) * MINUTE })) {
      const { labels, reason, severity, type, resolution } = each;
      const before = live.get(each.id) ?? { labels, reason, openedAt: Date.parse(each.at), changes: 0 };
      const ending = type === 'resolved' && { resolvedAt: Date.parse(each.at), resolution };
      live.set(each.id, { ...before, severity, changes: before.changes + Number(type === 'changed'), ...ending });
    }
    const { episodes } = await backtest(config, timeline, size);
    const order = (all) =>
      all.toSorted(
        (a, b) => a.openedAt - b.openedAt || `${a.labels.s}${a.reason}`.localeCompare(`${b.labels.s}${b.reason}`),
      );
    expect(order(episodes.map(({ subject, summary, ...rest }) => rest))).toEqual(order([...live.values()]));
    seen += episodes.length;
  };
  const arbitraries = [
    rules,
    fc.array(stretches, { minLength: 1, maxLength: 3 }),
    fc.integer({ min: 1, max: WINDOWS }),
  ];
  await fc.assert(fc.asyncProperty(...arbitraries, property), { seed: 5, numRuns: Number(process.env.RUNS ?? 120) });
  expect(seen).toBeGreaterThan(200);
});

test('pages count openings, escalations and reminders, but nothing that maintenance covers', async () => {
  const rule = { kind: 'threshold', above: 10, critical: { above: 20 }, remind_every: '2m', no_data: 'ignore' };
  const values = [1, 15, 15, 25, 25, 25, 1, 1, 15, 1, null, null, ...Array(14).fill(1), 15, 1, 1, 1];
  const maintenance = { patching: { schedule: '25 10 * * *', length: '3m' } };
  const config = await configOf(rule, { maintenance });
  const outcome = await backtest(config, timelineOf(rule, [values]), 7);

  expect(outcome).toMatchObject({ judged: 30, series: 1, withoutData: 2 * MINUTE, episodes: { length: 3 } });
  expect(figuresOf(config, config.rules.r, outcome)).toMatchObject({
    pages: 1 + 1 + 2 + 1,
    flaps: 1,
    open: 7 * MINUTE,
    median: MINUTE,
    longest: 5 * MINUTE,
  });
});
