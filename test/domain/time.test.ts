import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../lib/domain/errors.ts';
import {
  DAY,
  floorTo,
  formatDuration,
  HOUR,
  iso,
  isoOrNull,
  MINUTE,
  parseDuration,
  parseInstant,
  relative,
  roughly,
  SECOND,
} from '../../lib/domain/time.ts';

const check = (...parts) => fc.assert(fc.property(...parts), { seed: 7, numRuns: 500 });
const durations = fc.oneof(fc.nat(2 * HOUR), fc.integer({ min: 0, max: 3660 * DAY }));
const instants = fc.integer({ min: 0, max: Date.UTC(2200, 0) });

test('a formatted duration reads back exactly', () => {
  check(durations, (duration) => parseDuration(formatDuration(duration)) === duration);
});

test('a duration is the sum of its parts, in any spelling and spacing', () => {
  const units = { ms: 1, s: SECOND, Secs: SECOND, m: MINUTE, MIN: MINUTE, H: HOUR, hours: HOUR, d: DAY, Week: 7 * DAY };
  const parts = fc.array(fc.tuple(fc.nat(99), fc.constantFrom(...Object.keys(units))), { minLength: 1, maxLength: 4 });
  check(parts, fc.constantFrom('', ' ', '\t'), (given, space) => {
    const total = given.reduce((sum, [amount, unit]) => sum + amount * units[unit], 0);
    return parseDuration(` ${given.flat().join(space)}\r\n`) === total;
  });
});

test.each([
  ['15', /no unit/],
  ['3M', /minutes or months/],
  ['2 fortnights', /unknown unit/],
  ['-5m', /not a duration/],
  ['1,5h', /not a duration/],
  ['', /not a duration/],
  ['600w', /ten years/],
])('refuses the duration "%s"', (text, message) => {
  expect(() => parseDuration(text)).toThrow(message);
});

test('an instant reads the same at any offset and in any spelling', () => {
  const quarters = fc.integer({ min: -48, max: 56 });
  check(instants, quarters, fc.constantFrom('T', 't', ' '), fc.constantFrom(':', ''), (instant, shift, gap, colon) => {
    const offset = shift * 15 * MINUTE;
    const zone = (offset < 0 ? '-' : '+') + iso(Math.abs(offset)).slice(11, 16).replace(':', colon);
    const text = iso(instant + offset)
      .replace('T', gap)
      .replace('Z', zone);
    return parseInstant(text) === instant && parseInstant(iso(instant)) === instant;
  });
});

test.each([
  ['2030-01-01T10:00', /no time zone/],
  ['2030-02-29T10:00Z', /not a real date/],
  ['2030-13-01T10:00Z', /not a real date/],
  ['2030-01-01T24:00Z', /not a real date/],
  ['2030-01-01T10:60Z', /not a real date/],
  ['2030-01-01T10:00:60Z', /not a real date/],
  ['0030-01-01T10:00Z', /not a real date/],
  ['2030-01-01T10:00+99:99', /offset that no time zone has/],
  ['2030-01-01T10:00+01:60', /offset that no time zone has/],
  ['2030-01-01T10:00-1401', /offset that no time zone has/],
  ['2030-01-01T10:00+15', /offset that no time zone has/],
  ['01/02/2030 10:00Z', /not a time/],
])('refuses the instant "%s"', (text, message) => {
  expect(() => parseInstant(text)).toThrow(message);
});

test('any text is a whole number of milliseconds or an InputError', () => {
  const pieces = fc.constantFrom('2030-01-31', 'T', '10:00', ':', '5', '.', 'Z', '+', 'm', 'h', ' ');
  check(fc.string({ unit: pieces }), fc.constantFrom(parseDuration, parseInstant), (text, parse) => {
    try {
      return Number.isSafeInteger(parse(text));
    } catch (error) {
      return error instanceof InputError;
    }
  });
});

test('floorTo gives the latest point of the grid that is not later', () => {
  check(fc.integer(), fc.integer({ min: 1, max: DAY }), (instant, step) => {
    const floor = floorTo(instant, step);
    return floor % step === 0 && floor <= instant && instant < floor + step;
  });
});

test('a rough duration is never too long, nor under half the truth', () => {
  check(durations, (duration) => {
    const rough = parseDuration(roughly(duration));
    return rough <= duration && rough >= duration / 2;
  });
});

test('times are worded for people', () => {
  expect([-5 * MINUTE, 400, 2 * HOUR + 7 * SECOND].map((at) => relative(at, 0))).toEqual(['5m ago', 'now', 'in 2h']);
  expect([0, undefined].map(isoOrNull)).toEqual(['1970-01-01T00:00:00.000Z', null]);
});
