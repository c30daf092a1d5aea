import { type CronSchedule, parseCron } from './cron.ts';
import { InputError } from './errors.ts';
import { LIMITS } from './limits.ts';
import { memoise } from './memoise.ts';
import { parseDuration, SECOND } from './time.ts';
import { parseTimezone } from './zone.ts';

export { localDate, parseTimezone } from './zone.ts';

/** `rate` keeps a fixed beat from the first check-in; `every` counts from the latest one. */
export type Schedule = CronSchedule | { kind: 'rate' | 'every'; period: number };

const MACROS: Record<string, string> = {
  '@hourly': '0 * * * *',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@weekly': '0 0 * * 0',
  '@monthly': '0 0 1 * *',
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
};

const FORMS = 'write one like "0 2 * * *", "@daily", "cron(0 2 * * ? *)", "rate(15 minutes)" or "every 15m"';

/** Reads Unix cron, `cron(...)` or `rate(...)` as on AWS, or `every 15m`, in any letter case and spacing. */
export const parseSchedule = memoise(2 * LIMITS.jobs, (text: string, timezone: string): Schedule => {
  const zone = parseTimezone(timezone);
  const tidy = text.trim().replace(/\s+/g, ' ');
  if (tidy.length > LIMITS.scheduleLength) {
    throw new InputError(`a schedule can have at most ${LIMITS.scheduleLength} characters`);
  }
  if (/^every\b/i.test(tidy)) return parseEvery(tidy);
  try {
    return parseExpression(tidy.toLowerCase(), zone);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`"${tidy}" ${error.message}`) : error;
  }
});

function parseEvery(text: string): Schedule {
  const duration = text.replace(/^every ?/i, '');
  if (!/^\d/.test(duration)) {
    throw new InputError(`"${text}" needs a duration, as in "every 1d"; for a time of day, write one like "0 2 * * *"`);
  }
  const period = parseDuration(duration);
  if (period < SECOND) throw new InputError(`"${text}" is too often; the shortest is "every 1s"`);
  return { kind: 'every', period };
}

function parseExpression(text: string, timezone: string): Schedule {
  const [, wrapper, inside = ''] = /^(cron|rate) ?\( ?(.*?) ?\)$/.exec(text) ?? [];
  if (wrapper === 'rate') return parseRate(inside);
  if (wrapper === 'cron') return parseAws(inside.split(' '), timezone);
  if (text === '@reboot') throw new InputError('names no time at which a run is due, so it cannot be watched');

  const fields = (text.startsWith('@') ? (MACROS[text] ?? text) : text).split(' ');
  if (fields.length === 1 || /^(cron|rate|at|@)/.test(fields[0] ?? '')) {
    throw new InputError(`is not a schedule; ${FORMS}`);
  }
  if (fields.length !== 5) throw unclear(`has ${fields.length} fields, and Unix cron has 5`, fields);
  if (text.includes('?')) throw unclear('has 5 fields like Unix cron, but a ? like AWS, whose Sunday is 1', fields);
  return parseCron(fields, 'unix', timezone);
}

function parseRate(text: string): Schedule {
  if (!/^0*[1-9]\d* ?(minute|hour|day)s?$/.test(text)) {
    throw new InputError('needs a whole number of minutes, hours or days, as in rate(15 minutes)');
  }
  return { kind: 'rate', period: parseDuration(text) };
}

function parseAws(fields: string[], timezone: string): Schedule {
  if (fields.length !== 6)
    throw unclear(`has ${fields.length} fields, and cron(...) has 6, ending in the year`, fields);
  return parseCron(fields, 'aws', timezone);
}

/** Guessing would page at the wrong times, so offer the spelling of each reading that makes sense. */
function unclear(cause: string, fields: string[]): InputError {
  const offers = Object.entries(readings(fields))
    .filter(([, spelling]) => isValid(spelling))
    .map(([reading, spelling]) => `${reading}, write "${spelling.text}"`);
  return new InputError(`${cause}; ${offers.join('; ') || FORMS}`);
}

interface Spelling {
  text: string;
  parse(): Schedule;
}

function readings(fields: string[]): Record<string, Spelling> {
  const rest = fields.slice(1);
  if (fields.length === 5) return { 'for Unix cron': asUnix(fields), 'for AWS': asAws([...fields, '*']) };
  if (fields.length === 7) return { 'if it starts with seconds and ends in the year': asAws(rest) };
  if (fields.length !== 6) return {};
  return {
    'if it starts with seconds': asUnix(rest),
    ...(rest.includes('?') && /\d/.test(rest[4] ?? '') && { 'if its Sunday is also 1': asAws([...rest, '*']) }),
    'if it ends in the year, as on AWS': asAws(fields),
  };
}

function asUnix(fields: string[]): Spelling {
  const starred = fields.map((field) => (field === '?' ? '*' : field));
  return { text: starred.join(' '), parse: () => parseCron(starred, 'unix', 'UTC') };
}

function asAws(fields: string[]): Spelling {
  const unused = [4, 2].find((index) => fields[index] === '*');
  const marked = fields.includes('?') || unused === undefined ? fields : fields.with(unused, '?');
  return { text: `cron(${marked.join(' ').toUpperCase()})`, parse: () => parseCron(marked, 'aws', 'UTC') };
}

function isValid(spelling: Spelling): boolean {
  try {
    spelling.parse();
    return true;
  } catch {
    return false;
  }
}
