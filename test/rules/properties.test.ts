import { expect, test } from 'vitest';
import { parseConfig } from '../../lib/config/load.ts';
import { assemble } from '../../lib/domain/batch.ts';
import { latestWindow, resume } from '../../lib/domain/cursor.ts';
import { catchUp } from '../../lib/observer/catch-up.ts';
import { MINUTE, T0 } from '../support/world.ts';
import { lag, playSeries } from './kit.ts';

const SEEDS = Number(process.env.SEEDS ?? 100);

function dice(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  return { below, pick: (list) => list[below(list.length)] };
}

function scenario({ below, pick }) {
  const fire_after = pick([1, 1, 2, 3]);
  const settings = {
    fire_after,
    within: fire_after + pick([0, 0, 2]),
    recover_after: pick([1, 1, 2, 3]),
    clear_at: pick([5, undefined]),
    critical: pick([undefined, { above: 50 }, { above: 50, fire_after: 2 }, { fire_after: 6 }]),
    no_data: pick(['alert', 'alert', 'alert', 'ignore', 'healthy']),
    no_data_after: pick([1, 2, 2, 4]),
    // Errors are counted in ticks, so their own incidents do depend on the split.
    error_after: 100,
    forget_after: pick(['3m', '6m', '24h']),
    expect: pick([undefined, undefined, [{ site: 'a' }], [{ site: 'a', pod: '1' }, { site: 'z' }]]),
  };
  const windows = () => {
    let marks = '';
    while (marks.length < 40) marks += pick([...'000XXC~---N']).repeat(pick([1, 1, 1, 2, 5]));
    return marks.slice(0, 40);
  };
  const names = ['a/1', 'a/2', 'b/1'].slice(0, 1 + below(3));
  const faults = Array.from({ length: 39 }, () => (below(12) === 0 ? pick([...'!?%']) : '-')).join('');
  return { settings, series: { ...Object.fromEntries(names.map((name) => [name, windows()])), faults } };
}

/** Each subject's transitions in order, without the time of the tick that made them. */
function stories(played) {
  const bySubject = {};
  for (const { labels, reason, type, id, severity, resolution, version } of played) {
    const subject = `${reason} ${JSON.stringify(labels)}`;
    bySubject[subject] = [...(bySubject[subject] ?? []), [type, id, severity, resolution, version].join(' ')];
  }
  return bySubject;
}

test('however windows are split into ticks, and whichever ticks are repeated, the transitions are the same', async () => {
  let transitions = 0;
  for (let seed = 1; seed <= SEEDS; seed++) {
    const random = dice(seed);
    const { settings, series } = scenario(random);
    const odds = random.pick([2, 6, 100]);
    const events = Array.from({ length: 40 }, (_, index) => {
      const at = T0 + (index + 1) * MINUTE;
      const up = index === 39 || random.below(odds) === 0;
      const replay = up && { at: at + 1000, kind: 'replay', tick: at - random.below(Math.min(index, 5)) * MINUTE };
      return [{ at, kind: 'observer', up }, replay || []].flat();
    }).flat();
    const live = await playSeries(settings, series);
    const about = JSON.stringify({ seed, settings, series });
    expect(stories(await playSeries(settings, series, events)), about).toEqual(stories(live));
    transitions += live.length;
  }
  expect(transitions).toBeGreaterThan(5 * SEEDS);
});

test('whatever fails, each window is judged in order or is part of a gap, and only unreadable ones are', async () => {
  const providers = { app: { type: 'http', url: 'http://app.test' } };
  const rule = (await parseConfig({ name: 'test', mode: 'shadow', providers, rules: { lag } })).rules.lag;
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { below, pick } = dice(seed);
    const at = (minute) => T0 + minute * MINUTE;
    const broken = new Set(Array.from({ length: below(6) }, () => at(1 + below(200))));
    const [kind, widest, reads] = [pick(['query', 'partial', 'unavailable']), pick([1, 7, 5000]), pick([2, 5, 500])];
    const judged = [];
    let cursor = resume(rule, undefined, at(1));
    for (let minute = 1; minute < 250 || cursor.window < at(250); minute += minute < 200 ? pick([1, 1, 1, 60]) : 1) {
      expect(minute, `seed ${seed} makes progress`).toBeLessThan(1000);
      const [now, down] = [at(minute), minute < 200 && below(5) === 0];
      let left = reads;
      const read = async (first, last) => {
        expect(last).toBeLessThanOrEqual(latestWindow(rule, now));
        const length = (last - first) / MINUTE + 1;
        if (down) return { kind: 'unavailable', message: 'down' };
        if (length > widest) return { kind: 'query', message: 'too many samples' };
        if ([...broken].some((end) => end >= first && end <= last)) return { kind, message: 'broken' };
        return assemble(rule, first, length, [
          ['value', [{ series: [{ labels: {}, values: Array(length).fill(0) }] }]],
        ]);
      };
      const apply = async (before, { first, length }) => {
        const window = first + (length - 1) * MINUTE;
        for (let end = Math.max(first, before.window + MINUTE); end <= window; end += MINUTE) judged.push(end);
        return { ...before, window, seen: window };
      };
      cursor = await catchUp({ rule, now, tick: now, read, apply, hasTime: () => left-- > 0 }, cursor);
    }
    const all = Array.from({ length: (cursor.window - T0) / MINUTE }, (_, index) => at(index + 1));
    const inGap = (end) => (cursor.gaps ?? []).some(({ from, to }) => end >= from && end <= to);
    expect(judged, `seed ${seed}`).toEqual(all.filter((end) => !broken.has(end)));
    expect(all.filter(inGap), `seed ${seed}`).toEqual(all.filter((end) => broken.has(end)));
  }
});
