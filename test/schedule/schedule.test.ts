import { expect, test } from 'vitest';
import { InputError } from '../../lib/domain/errors.ts';
import { localDate, parseSchedule, parseTimezone } from '../../lib/domain/schedule.ts';
import { iso, parseDuration } from '../../lib/domain/time.ts';

/** Up to `count` runs after a time, all written as in 2030-01-31T09:00 and in UTC. */
function runs(text, after, count, zone = 'UTC') {
  const schedule = parseSchedule(text, zone);
  const found = [];
  for (let run = schedule.next(Date.parse(`${after}Z`)); run && found.length < count; run = schedule.next(run)) {
    found.push(iso(run).slice(0, 16));
  }
  return found;
}

// 1 January 2030 is a Tuesday.
test.each([
  ['either day field is enough', '0 0 3 * mon', '2030-01-03 2030-01-07 2030-01-14'],
  ['both are needed if one starts with a star', '0 0 */2 * mon', '2030-01-07 2030-01-21 2030-02-11'],
  ['a step may outrun its field', '0 0 */100,1-7 * mon', '2030-01-07 2030-02-04 2030-03-04'],
  ['an impossible date leaves the weekday', '0 0 30 2 fri', '2030-02-01 2030-02-08 2030-02-15'],
  ['Sunday ends a range', '0 0 * * sat-sun', '2030-01-05 2030-01-06 2030-01-12'],
  ['Sunday starts a range', '0 0 * * sun-mon', '2030-01-06 2030-01-07 2030-01-13'],
  ['an open step reaches Sunday as 7', '0 0 * * 5/2', '2030-01-04 2030-01-06 2030-01-11'],
  ['the last weekday', '0 0 LW 3,6,8 *', '2030-03-29 2030-06-28 2030-08-30'],
  ['the nearest weekday stays in its month', '0 0 1W 6,9 *', '2030-06-03 2030-09-02 2031-06-02'],
  ['the last Friday, by name', '0 0 * * FRIL', '2030-01-25 2030-02-22 2030-03-29'],
  ['the second Monday, by name', 'cron(0 0 ? * MON#2 *)', '2030-01-14 2030-02-11 2030-03-11'],
  ['1 is Sunday on AWS', 'cron(0 0 ? * 1 *)', '2030-01-06 2030-01-13 2030-01-20'],
  ['L alone is Saturday on AWS', 'cron(0 0 ? * L *)', '2030-01-05 2030-01-12 2030-01-19'],
  ['a range wraps around on AWS', 'cron(0 0 2 DEC-JAN ? *)', '2030-01-02 2030-12-02 2031-01-02'],
  ['years run out', 'cron(0 0 1 6 ? 2029-2031)', '2030-06-01 2031-06-01'],
  ['years have steps', 'cron(0 0 1 6 ? 2031/10)', '2031-06-01 2041-06-01 2051-06-01'],
  ['a leap day', '0 0 29 feb *', '2032-02-29 2036-02-29 2040-02-29'],
  ['a macro', '@Monthly', '2030-02-01 2030-03-01 2030-04-01'],
  ['any case and spacing', ' CRON ( 0\t0  ?  *  Sun  * )\r\n', '2030-01-06 2030-01-13 2030-01-20'],
])('%s: %s', (_, text, dates) => {
  expect(runs(text, '2030-01-01T00:00', 3)).toEqual(dates.split(' ').map((date) => `${date}T00:00`));
});

// Paris skipped 02:00 to 03:00 on 30 March 2025, and repeated that hour on 26 October.
test.each([
  ['40 2 * * *', '2025-03-30T00:00', ['2025-03-30T01:00', '2025-03-31T00:40']],
  ['10,40 2 * * *', '2025-03-30T00:00', ['2025-03-30T01:00', '2025-03-31T00:10']],
  ['*/40 2 * * *', '2025-03-30T00:00', ['2025-03-31T00:00', '2025-03-31T00:40']],
  ['cron(40 2 * * ? *)', '2025-03-30T00:00', ['2025-03-31T00:40', '2025-04-01T00:40']],
  ['40 2 * * *', '2025-10-26T00:00', ['2025-10-26T00:40', '2025-10-27T01:40']],
  ['40 * * * *', '2025-10-26T00:00', ['2025-10-26T00:40', '2025-10-26T01:40']],
  ['cron(40 * * * ? *)', '2025-10-26T00:00', ['2025-10-26T00:40', '2025-10-26T02:40']],
  ['cron(40 2 ? 3 1L *)', '2025-01-01T00:00', []],
])('%s in Paris after %s', (text, after, expected) => {
  expect(runs(text, after, 2, 'Europe/Paris')).toEqual(expected);
});

test('a schedule with years has a previous run only once they have begun', () => {
  const { previous } = parseSchedule('cron(0 12 L * ? 2030)', 'UTC');
  expect(previous(Date.parse('2030-01-31T11:59:59Z'))).toBeUndefined();
  expect(previous(Date.parse('2030-01-31T12:00:00Z'))).toBe(Date.parse('2030-01-31T12:00:00Z'));
  expect(previous(Date.parse('2045-05-05T00:00:00Z'))).toBe(Date.parse('2030-12-31T12:00:00Z'));
});

test.each([
  ['*/7 * * * *', 'cron', '4m'],
  ['0 1,23 * * *', 'cron', '2h'],
  ['0 1,23 * * mon', 'cron', '22h'],
  ['30 2 * * *', 'cron', '1d'],
  ['@monthly', 'cron', '28d'],
  ['cron(0 0 1 1 ? 2030)', 'cron', '365d'],
  ['rate(1 hour)', 'rate', '1h'],
  ['Rate( 90  Minutes )', 'rate', '90m'],
  ['every 2s', 'every', '2s'],
  ['EVERY 5 Minutes', 'every', '5m'],
  ['every 1h 30m', 'every', '90m'],
])('%s is a %s with a period of %s', (text, kind, period) => {
  expect(parseSchedule(text, 'Europe/Paris')).toMatchObject({ kind, period: parseDuration(period) });
});

test.each([
  ['0 10 3 * * *', /6 fields.*seconds, write "10 3 \* \* \*".*AWS, write "cron\(0 10 3 \* \? \*\)"/],
  ['0 18 ? * MON-FRI *', /6 fields.*AWS, write "cron\(0 18 \? \* MON-FRI \*\)"/],
  ['0 0 9 ? * 2', /write "0 9 \* \* 2".*write "cron\(0 9 \? \* 2 \*\)"/],
  ['0 0 9 1 * ? 2030', /7 fields.*write "cron\(0 9 1 \* \? 2030\)"/],
  ['0 9 ? * 2', /5 fields.*Unix cron, write "0 9 \* \* 2".*AWS, write "cron\(0 9 \? \* 2 \*\)"/],
  ['cron(0 9 * * 2)', /5 fields.*Unix cron, write "0 9 \* \* 2".*AWS, write "cron\(0 9 \? \* 2 \*\)"/],
  ['0 9 * *', /4 fields.*write one like/],
  ['0 24 * * *', /"24" as its hour.*0 to 23/],
  ['0 22-2 * * *', /backwards.*22-23,0-2/],
  ['0 0 * * 8', /0 to 7/],
  ['0 0 * * 1#6', /as its weekday/],
  ['0 0 * * +1', /as its weekday/],
  ['0 0 32W * *', /1 to 31/],
  ['/5 * * * *', /as its minute/],
  ['0-30/0 * * * *', /at least 1/],
  ['0 0 30 feb *', /never occurs/],
  ['cron(0 0 29 2 ? 2030)', /never occurs/],
  ['cron(0 0 ? * ? *)', /exactly one/],
  ['cron(0 0 1 * MON *)', /exactly one/],
  ['cron(0 0 ? * 2#1,3 *)', /# in a list/],
  ['cron(0 0 1 * ? 2200)', /1970 to 2199/],
  ['cron(0 0 1 * ? *', /not a schedule/],
  ['rate(30 seconds)', /minutes, hours or days/],
  ['rate(0 minutes)', /whole number/],
  ['rate(1.5 hours)', /whole number/],
  ['every 15', /no unit/],
  ['every 0s', /too often/],
  ['every day', /every 1d/],
  ['@reboot', /no time/],
  ['15m', /not a schedule/],
  ['', /not a schedule/],
  [`${'1,'.repeat(600)}1 * * * *`, /at most/],
])('refuses schedule %#', (text, message) => {
  expect(() => parseSchedule(text, 'UTC')).toThrow(InputError);
  expect(() => parseSchedule(text, 'UTC')).toThrow(message);
});

test.each([
  [' europe/BERLIN ', 'Europe/Berlin'],
  ['utc', 'UTC'],
  ['Etc/UTC', 'UTC'],
  ['asia/kolkata', 'Asia/Kolkata'],
  ['EUROPE/KYIV', 'Europe/Kyiv'],
  ['america/port-au-prince', 'America/Port-au-Prince'],
  ['etc/gmt+5', 'Etc/GMT+5'],
])('the zone %s is %s', (text, zone) => {
  expect(parseTimezone(text)).toBe(zone);
});

test.each([
  ['IST', /abbreviation/],
  ['cst', /abbreviation/],
  ['CEST', /abbreviation/],
  ['+02:00', /offset/],
  ['UTC-5', /offset/],
  ['Europe/Atlantis', /not a time zone/],
  ['', /not a time zone/],
])('refuses the zone "%s"', (text, message) => {
  expect(() => parseTimezone(text)).toThrow(message);
  expect(() => parseSchedule('@daily', text)).toThrow(InputError);
});

test.each([
  ['2030-01-01T18:14:59Z', 'Asia/Kathmandu', '2030-01-01'],
  ['2030-01-01T18:15:00Z', 'Asia/Kathmandu', '2030-01-02'],
  ['2030-01-01T07:59:59Z', 'America/Los_Angeles', '2029-12-31'],
  ['2025-04-06T03:30:00Z', 'America/Santiago', '2025-04-05'],
])('at %s the date in %s is %s', (instant, zone, date) => {
  expect(localDate(Date.parse(instant), zone)).toBe(date);
});
