import { CronPattern } from 'croner';
import { InputError } from './errors.ts';

export type Dialect = 'unix' | 'aws';

interface Field {
  name: string;
  min: number;
  max: number;
  /** Stand for `min`, `min + 1` and so on. */
  names?: string[];
  /** Items other than numbers, ranges and steps, which croner reads as they are. */
  extras?: RegExp;
  examples: string;
}

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const WEEKDAYS = 'sun mon tue wed thu fri sat'.split(' ');

const SHARED: Field[] = [
  { name: 'minute', min: 0, max: 59, examples: '*, 5, 0,30, 10-20 or */15' },
  { name: 'hour', min: 0, max: 23, examples: '*, 5, 6,18, 9-17 or */4' },
  { name: 'day of the month', min: 1, max: 31, extras: /^(lw?|\d+w)$/, examples: '*, 1,15, 1-7, L, LW or 15W' },
  { name: 'month', min: 1, max: 12, names: MONTHS, examples: '*, 6, JAN-MAR or */3' },
];
const WEEKDAY = { name: 'weekday', names: WEEKDAYS, extras: /^\d(l|#[1-5])$/, examples: 'MON-FRI, 6L or 2#3' };
const FIELDS: Record<Dialect, Field[]> = {
  unix: [...SHARED, { ...WEEKDAY, min: 0, max: 7 }],
  aws: [...SHARED, { ...WEEKDAY, min: 1, max: 7 }, { name: 'year', min: 1970, max: 2199, examples: '* or 2027-2030' }],
};

export interface Pattern {
  withinYear: CronPattern;
  /** In order; absent for every year. Croner takes half a second to find that its years have run out. */
  years?: number[];
}

/** Parses lower-case fields: five for Unix, six for AWS. */
export function parsePattern(fields: string[], dialect: Dialect): Pattern {
  const given = dialect === 'aws' ? resolveAwsDays(fields) : fields;
  const plain = FIELDS[dialect].map((field, index) => normalise(given[index] ?? '', field, dialect));
  const withinYear = new CronPattern(plain.slice(0, 5).join(' '), 'UTC', { alternativeWeekdays: dialect === 'aws' });
  // Either day field is enough, unless one starts with a star. Cron looks no further, so `*/2` counts as one.
  withinYear.useAndLogic = [given[2], given[4]].some((field) => field?.startsWith('*'));
  // Croner keeps a flag for each of 10,000 years, which for 10,000 schedules would be most of a gigabyte.
  withinYear.year = [];
  const years = plain[5]?.match(/\d+/g)?.map(Number);
  return { withinYear, years: years?.sort((a, b) => a - b) };
}

function resolveAwsDays(fields: string[]): string[] {
  const [, , day, , weekday = ''] = fields;
  if ((day === '?') === (weekday === '?')) {
    throw new InputError('needs ? in exactly one of its day fields, as in cron(0 9 1 * ? *) or cron(0 9 ? * MON *)');
  }
  if (weekday.includes('#') && weekday.includes(',')) {
    throw new InputError('has # in a list of weekdays, which AWS refuses; make one job for each');
  }
  if (weekday === '?') return fields.with(4, '*');
  return fields.with(2, '*').with(4, weekday === 'l' ? 'sat' : weekday);
}

/** Checks a field and spells out its ranges and steps, several of which croner refuses or reads its own way. */
function normalise(text: string, field: Field, dialect: Dialect): string {
  if (text === '*') return text;
  return text
    .split(',')
    .flatMap((item) => expand(item, field, dialect))
    .join(',');
}

function expand(item: string, field: Field, dialect: Dialect): (number | string)[] {
  const { name, min, max, extras, examples } = field;
  const refuse = (why: string): InputError => new InputError(`has "${item}" as its ${name}, ${why}`);
  const numeric = withoutNames(item, field);
  const range = /^(?:\*|(\d+)(?:-(\d+))?)(?:\/(\d+))?$/.exec(numeric);
  if (!range && !extras?.test(numeric)) throw refuse(`which cannot be read; write one like ${examples}`);

  const [, from = /^\d+/.exec(numeric)?.[0], to, step] = range ?? [];
  const first = Number(from ?? min);
  const last = Number(to ?? (from === undefined || step !== undefined ? max : from));
  if (Math.min(first, last) < min || Math.max(first, last) > max) throw refuse(`which must be from ${min} to ${max}`);
  if (!range) return [numeric];
  if (Number(step) === 0) throw refuse('but a step must be at least 1');
  if (first > last && (dialect === 'unix' || name === 'year')) {
    throw refuse(`which runs backwards; write ${last}-${first}, or ${first}-${max},${min}-${last} to wrap around`);
  }

  const size = max - min + 1;
  const end = last < first ? last + size : last;
  const values = [];
  for (let value = first; value <= end; value += Number(step ?? 1)) values.push(value > max ? value - size : value);
  return values;
}

function withoutNames(item: string, { names = [], min }: Field): string {
  // Where Sunday is both 0 and 7, it is 7 at the end of a range such as FRI-SUN.
  const ranged = names === WEEKDAYS && min === 0 ? item.replace(/(?<!sun|0)-sun\b/, '-7') : item;
  return ranged.replace(/(?<![\w/#])[a-z]{3}(?!\d)/g, (word) =>
    names.includes(word) ? String(min + names.indexOf(word)) : word,
  );
}
