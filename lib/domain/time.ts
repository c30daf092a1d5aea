import { InputError } from './errors.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: [size: number, spelling: RegExp][] = [
  [1, /^(ms|millis(econds?)?)$/],
  [SECOND, /^(s|secs?|seconds?)$/],
  [MINUTE, /^(m|mins?|minutes?)$/],
  [HOUR, /^(h|hrs?|hours?)$/],
  [DAY, /^(d|days?)$/],
  [7 * DAY, /^(w|wks?|weeks?)$/],
];

/** Reads `5m`, `1h30m`, `5 min` or `2 Hours` as milliseconds. */
export function parseDuration(text: string): number {
  const trimmed = text.trim();
  if (trimmed === '0') return 0;
  const refuse = (why: string): InputError => new InputError(`"${text}" ${why}`);
  if (/^\d+(\.\d+)?$/.test(trimmed)) throw refuse(`has no unit; write ${trimmed}s, ${trimmed}m or ${trimmed}h`);
  if (trimmed.length > 64 || !/^(\d+(\.\d+)?\s*[a-z]+\s*)+$/i.test(trimmed)) {
    throw refuse('is not a duration; write one like 30s, 5m, 1h30m or 7d');
  }
  let total = 0;
  for (const [, amount, unit = ''] of trimmed.matchAll(/([\d.]+)\s*([a-z]+)/gi)) {
    if (unit === 'M') throw refuse(`could mean minutes or months; write ${amount}m for minutes, or a number of days`);
    const size = UNITS.find(([, spelling]) => spelling.test(unit.toLowerCase()))?.[0];
    if (size === undefined) throw refuse(`has the unknown unit "${unit}"; use s, m, h, d or w`);
    total += Number(amount) * size;
  }
  if (total > 3660 * DAY) throw refuse('is longer than ten years');
  return Math.round(total);
}

const WRITTEN = Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 });

/** The exact spelling that both `parseDuration` and PromQL read back: `90s` becomes `1m30s`. */
export function formatDuration(duration: number): string {
  let rest = Math.round(duration);
  let text = '';
  for (const [unit, size] of WRITTEN) {
    if (rest >= size) text += `${Math.floor(rest / size)}${unit}`;
    rest %= size;
  }
  return text || '0s';
}

const INSTANT =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:t|\s+)(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*(z|utc|gmt|[+-]\d\d(?::?\d\d)?)?$/i;

/** Reads an ISO time, with a space allowed for the `T`. A time with no zone is refused: it names no one instant. */
export function parseInstant(text: string): number {
  const parts = INSTANT.exec(text.trim());
  if (!parts) throw new InputError(`"${text.slice(0, 60)}" is not a time; write one like 2027-03-01T10:05:00Z`);
  const zone = parts[8];
  if (zone === undefined) throw new InputError(`"${text}" has no time zone; add Z for UTC, or an offset like +01:00`);
  const field = (index: number): number => Number(parts[index]?.replace(',', '.') ?? 0);
  const wall = new Date(Date.UTC(field(1), field(2) - 1, field(3), field(4), field(5), field(6)));
  // A field that is out of range rolls over into the next, and a year below 100 is taken for the 1900s.
  const kept = [
    wall.getUTCFullYear(),
    wall.getUTCMonth() + 1,
    wall.getUTCDate(),
    wall.getUTCHours(),
    wall.getUTCMinutes(),
  ];
  if (kept.some((value, index) => value !== field(index + 1))) {
    throw new InputError(`"${text}" is not a real date and time`);
  }
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  if (Number(minutes) > 59 || Number(hours) * 60 + Number(minutes) > 14 * 60) {
    throw new InputError(`"${text}" has an offset that no time zone has; write one up to 14:00, like +01:00`);
  }
  const offset = (sign === '-' ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
  return wall.getTime() + Math.round(field(7) * SECOND) - offset;
}

export function iso(instant: number): string {
  return new Date(instant).toISOString();
}

export function isoOrNull(instant: number | undefined): string | null {
  return instant === undefined ? null : iso(instant);
}

export function floorTo(instant: number, step: number): number {
  return Math.floor(instant / step) * step;
}

/** A duration rounded for people: `3h12m`, not `3h12m7s250ms`. */
export function roughly(duration: number): string {
  if (duration < SECOND) return formatDuration(duration);
  return formatDuration(floorTo(duration, duration >= DAY ? HOUR : duration >= 10 * MINUTE ? MINUTE : SECOND));
}

/** `5m ago` or `in 2h`. */
export function relative(instant: number, now: number): string {
  const distance = Math.abs(now - instant);
  if (distance < SECOND) return 'now';
  return instant < now ? `${roughly(distance)} ago` : `in ${roughly(distance)}`;
}
