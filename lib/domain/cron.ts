import { CronDate } from 'croner';
import { type Dialect, type Pattern, parsePattern } from './cron-syntax.ts';
import { InputError } from './errors.ts';
import { LIMITS } from './limits.ts';
import { memoise } from './memoise.ts';
import { DAY, floorTo, HOUR, MINUTE, SECOND } from './time.ts';
import { clockChangeNear } from './zone.ts';

// A wall time is what a zone's clocks show, held as the instant at which UTC's clocks show the same.
// Croner steps through wall times alone. Which instants they stand for is each dialect's own rule.

export interface CronSchedule {
  kind: 'cron';
  /** The shortest gap on the wall clock between two runs; a year if there is only one run. */
  period: number;
  /** The first run strictly after that instant. */
  next(after: number): number | undefined;
  previous(atOrBefore: number): number | undefined;
}

/** What a scheduler does with a time that a clock change skips or repeats. */
interface ClockRules {
  catchesUp: boolean;
  runsTwice: boolean;
}

type Direction = 1 | -1;

/** Dates fall on the same weekdays every 28 years. */
const CALENDAR_CYCLE = 28 * 365.25 * DAY;

export function parseCron(fields: string[], dialect: Dialect, timezone: string): CronSchedule {
  const pattern = parsePattern(fields, dialect);
  const dayGap = shortestDayGap(fields.slice(2).join(' '), dialect);
  const wildcard = fields.slice(0, 2).some((field) => field.startsWith('*'));
  const rules = { catchesUp: dialect === 'unix' && !wildcard, runsTwice: dialect === 'unix' && wildcard };
  return {
    kind: 'cron',
    period: shortestGap(pattern, dayGap),
    next: (after) => nearestRun(pattern, rules, timezone, Math.floor(after), 1),
    previous: (atOrBefore) => nearestRun(pattern, rules, timezone, Math.floor(atOrBefore) + 1, -1),
  };
}

/** The nearest matching wall time strictly beyond `wall`. */
function step(pattern: Pattern, wall: number, direction: Direction): number | undefined {
  const { withinYear, years } = pattern;
  const from = new CronDate(new Date(direction * floorTo(direction * wall, SECOND)), 0);
  const date = direction === 1 ? from.increment(withinYear, {}, false) : from.decrement(withinYear, {});
  if (!date || !years || years.includes(date.year)) return date?.getTime();

  const year = direction === 1 ? years.find((one) => one > date.year) : years.findLast((one) => one < date.year);
  if (year === undefined) return undefined;
  return step(pattern, direction === 1 ? Date.UTC(year, 0) - SECOND : Date.UTC(year + 1, 0), direction);
}

/** The instants, in order, at which a job set for this wall time runs. */
function runsAt(wall: number, rules: ClockRules, timezone: string): number[] {
  const { before, after, at } = clockChangeNear(wall, timezone);
  const passes = [];
  if (wall - before < at) passes.push(wall - before);
  if (wall - after >= at) passes.push(wall - after);
  if (passes.length === 0) return rules.catchesUp ? [at] : [];
  return rules.runsTwice ? passes : passes.slice(0, 1);
}

/** The nearest run strictly beyond the instant `from`. */
function nearestRun(
  pattern: Pattern,
  rules: ClockRules,
  timezone: string,
  from: number,
  direction: Direction,
): number | undefined {
  const nearest = direction === 1 ? Math.min : Math.max;
  const { before, after, at } = clockChangeNear(from, timezone);
  const offset = from < at ? before : after;
  // While the clocks change, a wall time that lies behind can still have a run ahead, so start further back.
  const changing = Math.abs(from - at) <= Math.abs(after - before);
  const found: number[] = [];
  let wall = step(pattern, from + (changing ? nearest(before, after) : offset), direction);
  // A schedule whose every time is skipped by a clock change would otherwise be searched without end.
  const first = wall ?? from;
  while (wall !== undefined && Math.abs(wall - first) <= CALENDAR_CYCLE) {
    const runs = runsAt(wall, rules, timezone);
    const ahead = runs.filter((run) => direction * (run - from) > 0);
    found.push(...ahead);
    if (ahead.length > 0 && ahead.length === runs.length) break;
    wall = step(pattern, wall, direction);
  }
  return found.length > 0 ? nearest(...found) : undefined;
}

const chosen = (flags: number[], unit: number): number[] => flags.flatMap((flag, index) => (flag ? index * unit : []));

function shortestGap({ withinYear }: Pattern, dayGap: number): number {
  const minutes = chosen(withinYear.minute, MINUTE);
  const hours = chosen(withinYear.hour, HOUR);
  const closest = (values: number[]): number =>
    Math.min(...values.slice(1).map((value, index) => value - (values[index] ?? 0)));
  const spread = (values: number[]): number => Math.max(...values) - Math.min(...values);
  const withinHour = closest(minutes);
  const betweenHours = closest(hours) - spread(minutes);
  const betweenDays = dayGap - spread(hours) - spread(minutes);
  const gap = Math.min(withinHour, betweenHours, betweenDays);
  return Number.isFinite(gap) ? gap : 365 * DAY;
}

/** The shortest gap between two days with runs, infinite if there is one such day. Few schedules differ in their days. */
const shortestDayGap = memoise(LIMITS.jobs, (dayFields: string, dialect: Dialect): number => {
  const midnights = parsePattern(`0 0 ${dayFields}`.split(' '), dialect);
  let day = step(midnights, -SECOND, 1);
  if (day === undefined) throw new InputError('names a date that never occurs; for the end of a month, write L');
  const end = midnights.years ? Number.POSITIVE_INFINITY : day + CALENDAR_CYCLE;
  let gap = Number.POSITIVE_INFINITY;
  while (gap > DAY && day < end) {
    const following = step(midnights, day, 1);
    if (following === undefined) break;
    gap = Math.min(gap, following - day);
    day = following;
  }
  return gap;
});
