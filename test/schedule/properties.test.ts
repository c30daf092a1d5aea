import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseSchedule } from '../../lib/domain/schedule.ts';
import { DAY, HOUR, MINUTE } from '../../lib/domain/time.ts';
import { awsRuns, clockChanges, debianRuns, wakeUps } from './simulation.ts';

const ZONES = [
  'Europe/Berlin',
  'Europe/Dublin',
  'America/New_York',
  'America/St_Johns',
  'America/Santiago', // changes at midnight
  'America/Havana',
  'America/Nuuk', // its gap ends at midnight
  'Africa/Cairo',
  'Asia/Beirut',
  'Australia/Lord_Howe', // shifts by half an hour
  'Pacific/Chatham',
  'Pacific/Auckland',
  'Antarctica/Troll', // shifts by two hours
];

const range = (from, to, step = 1) =>
  Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);

/** A field's text together with the values that it means. */
function field(min, max, likely = [min, max]) {
  const value = fc.oneof(fc.integer({ min, max }), fc.constantFrom(...likely));
  const step = fc.integer({ min: 1, max: Math.ceil(max / 2) });
  const ends = fc.tuple(value, value).map((pair) => pair.toSorted((a, b) => a - b));
  const item = fc.oneof(
    value.map((only) => ({ text: `${only}`, values: [only] })),
    ends.map(([from, to]) => ({ text: `${from}-${to}`, values: range(from, to) })),
    fc.tuple(ends, step).map(([[from, to], by]) => ({ text: `${from}-${to}/${by}`, values: range(from, to, by) })),
    fc.tuple(value, step).map(([from, by]) => ({ text: `${from}/${by}`, values: range(from, max, by) })),
    step.map((by) => ({ text: `*/${by}`, values: range(min, max, by) })),
  );
  const list = fc.array(item, { minLength: 1, maxLength: 2 }).map((items) => ({
    text: items.map(({ text }) => text).join(','),
    values: items.flatMap(({ values }) => values),
  }));
  return fc.oneof({ arbitrary: list, weight: 3 }, fc.constant({ text: '*', values: range(min, max) }));
}

const all = (text, min, max) => fc.constant({ text, values: range(min, max) });
const weekdays = (min, sunday) =>
  field(min, 7).map(({ text, values }) => ({ text, values: values.map((value) => (value - sunday) % 7) }));
const times = { minute: field(0, 59, [0, 15, 30, 45, 59]), hour: field(0, 23, [0, 1, 2, 3, 23]) };

const DIALECTS = {
  unix: {
    jobs: fc.record({
      ...times,
      day: fc.oneof(all('*', 1, 31), field(1, 31)),
      weekday: fc.oneof(all('*', 0, 6), weekdays(0, 0)),
    }),
    spell: ({ minute, hour, day, weekday }) => `${minute.text} ${hour.text} ${day.text} * ${weekday.text}`,
    simulate: debianRuns,
  },
  aws: {
    jobs: fc.oneof(
      fc.record({ ...times, day: field(1, 31), weekday: all('?', 0, 6) }),
      fc.record({ ...times, day: all('?', 1, 31), weekday: weekdays(1, 1) }),
    ),
    spell: ({ minute, hour, day, weekday }) => `cron(${minute.text} ${hour.text} ${day.text} * ${weekday.text} *)`,
    simulate: awsRuns,
  },
};

function expectAgreement(schedule, runs, minutes, probes) {
  const [from, until] = [minutes[0].instant, minutes.at(-1).instant];
  const inside = (run) => (run > from && run <= until ? run : undefined);
  const forwards = [];
  for (let run = inside(schedule.next(from)); run; run = inside(schedule.next(run))) forwards.push(run);
  expect(forwards).toEqual(runs);
  const backwards = [];
  for (let run = inside(schedule.previous(until)); run; run = inside(schedule.previous(run - 1))) backwards.push(run);
  expect(backwards.reverse()).toEqual(runs);

  const found = probes.map((probe) => [inside(schedule.previous(probe)), inside(schedule.next(probe))]);
  expect(found).toEqual(probes.map((probe) => [runs.findLast((run) => run <= probe), runs.find((run) => run > probe)]));
}

test.each(ZONES)('runs match a minute-by-minute scheduler around the clock changes of %s', (zone) => {
  const changes = clockChanges(zone, 2025);
  expect(changes).toHaveLength(2);
  for (const day of changes) {
    const minutes = wakeUps(zone, day - DAY, day + 2 * DAY);
    const change = minutes.find(({ clock }, index) => index > 0 && clock !== minutes[index - 1].clock + 1).instant;
    const probes = [change - 1, change, ...range(change - 3 * HOUR, change + 3 * HOUR, 7 * MINUTE + 500)];
    for (const { jobs, spell, simulate } of Object.values(DIALECTS)) {
      const agrees = (job) => expectAgreement(parseSchedule(spell(job), zone), simulate(job, minutes), minutes, probes);
      fc.assert(fc.property(jobs, agrees), { seed: day / DAY + zone.length, numRuns: 20 });
    }
  }
});

test('the period is the shortest gap between runs, and stepping back retraces them', () => {
  const days = fc.constantFrom('*', '1', '31', '29', '1,31', '*/10', 'L', 'LW', '1W', '15W', '31W', '14,L');
  const months = fc.constantFrom('*', '1,12', '1-3', '*/5');
  const weekday = fc.constantFrom('*', '1', '1,5', '*/3', '5L', '2#5', '0#1,6L');
  const twice = (max) => fc.uniqueArray(fc.nat(max), { minLength: 1, maxLength: 2 });
  const property = fc.property(twice(59), twice(23), days, months, weekday, (...fields) => {
    const schedule = parseSchedule(fields.join(' '), 'UTC');
    const runs = [schedule.next(Date.UTC(2020, 0))];
    while (runs.at(-1) < Date.UTC(2060, 0) && runs.length < 2000) runs.push(schedule.next(runs.at(-1)));
    expect(schedule.period).toBe(Math.min(...runs.slice(1).map((run, index) => run - runs[index])));
    expect(runs.slice(1).map((run) => schedule.previous(run - 1))).toEqual(runs.slice(0, -1));
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test('any text is a schedule or an InputError', () => {
  const pieces = '* * * ? 1 5 7 0 31 99 2030 - / , # L W + sun mar cron( rate( ) every @ m'.split(' ');
  const word = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 4 }).map((parts) => parts.join(''));
  const bases = ['0 2 * * *', 'cron( 0 2 * * ? * )', 'cron( 0 2 ? * * * )', '0 0 2 * * ?', 'every 5m', 'rate( 1 day )'];
  const property = fc.property(fc.constantFrom(...bases), fc.nat(7), word, (base, index, replacement) => {
    try {
      const { period } = parseSchedule(base.split(' ').toSpliced(index, 1, replacement).join(' '), 'UTC');
      return period > 0 && Number.isFinite(period);
    } catch (error) {
      return error.name === 'InputError';
    }
  });
  fc.assert(property, { seed: 2, numRuns: 5000 });
});
