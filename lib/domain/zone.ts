import { InputError } from './errors.ts';
import { memoise } from './memoise.ts';
import { DAY, HOUR, iso, MINUTE, SECOND } from './time.ts';

const ZONES_KEPT = 1000;
const DAYS_KEPT = 50_000;

/** A zone's offset from UTC is `before` until the instant `at`, then `after`. With no change, `at` is infinite. */
export interface ClockChange {
  before: number;
  after: number;
  at: number;
}

const formatOf = memoise(
  ZONES_KEPT,
  (timeZone: string) => new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }),
);

/** The usual spelling of an IANA zone given in any letter case. */
export function parseTimezone(text: string): string {
  const name = text.trim();
  const refuse = (why: string): InputError =>
    new InputError(`"${name.slice(0, 60)}" ${why}; write UTC or a name like Europe/Berlin or America/Chicago`);
  if (/^(?!gmt|egypt)[a-z]{2,4}t$/i.test(name)) {
    throw refuse('is an abbreviation, which can mean several zones, with or without summer time');
  }
  if (/^(utc|gmt)?\s*[+-]/i.test(name)) throw refuse('is an offset, which says nothing of summer time');
  try {
    return spell(name.toLowerCase(), formatOf(name).resolvedOptions().timeZone);
  } catch {
    throw refuse('is not a time zone');
  }
}

/** Intl answers with a renamed city's old name, such as Europe/Kiev for Europe/Kyiv; the one given is kept. */
function spell(given: string, resolved: string): string {
  const known = resolved.toLowerCase();
  const renamed = given !== known && given.split('/')[0] === known.split('/')[0] && !given.startsWith('etc/');
  return renamed ? given.replace(/(?<![a-z])[a-z]/g, (initial) => initial.toUpperCase()) : resolved;
}

function readOffset(instant: number, timezone: string): number {
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(formatOf(timezone).format(instant)) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}

const changeAroundDay = memoise(DAYS_KEPT, (day: number, timezone: string): ClockChange => {
  let [early, late] = [(day - 1) * DAY, (day + 2) * DAY];
  const [before, after] = [readOffset(early, timezone), readOffset(late, timezone)];
  if (before === after) return { before, after, at: Number.POSITIVE_INFINITY };
  while (late - early > SECOND) {
    const middle = early + Math.floor((late - early) / 2 / SECOND) * SECOND;
    if (readOffset(middle, timezone) === before) early = middle;
    else late = middle;
  }
  return { before, after, at: late };
});

/** Holds for at least a day either side, which is more than any offset: `time` may be an instant or a wall time. */
export function clockChangeNear(time: number, timezone: string): ClockChange {
  return changeAroundDay(Math.floor(time / DAY), timezone);
}

/** The date on the zone's calendars at that instant, as YYYY-MM-DD. */
export function localDate(instant: number, timezone: string): string {
  const { before, after, at } = clockChangeNear(instant, timezone);
  return iso(instant + (instant < at ? before : after)).slice(0, 10);
}
