import * as z from 'zod';
import { InputError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { parseTimezone } from '../domain/schedule.ts';
import { TEMPLATE_NAMES, unknownPlaceholders } from '../domain/template.ts';
import { parseDuration, parseInstant, SECOND } from '../domain/time.ts';
import { quote, suggestion } from './words.ts';

/** The kinds of value that the schemas are made of. */

function parsed<T>(title: string, parse: (text: string) => T): z.ZodType<T, string> {
  return z
    .string()
    .meta({ title })
    .transform((text, context) => {
      try {
        return parse(text);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        context.addIssue({ code: 'custom', message: error.message });
        return z.NEVER;
      }
    });
}

function parseDate(text: string): string {
  const [, year, month = '', day = ''] = /^(\d{4})[-/](\d\d?)[-/](\d\d?)$/.exec(text.trim()) ?? [];
  if (!year) throw new InputError('must be a date written year first, like 2027-12-25');
  const date = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  if (!new Date(date).toJSON()?.startsWith(date)) throw new InputError(`"${text}" is not a real date`);
  return date;
}

function parseTemplate(text: string): string {
  if (text.length > LIMITS.textLength) throw new InputError(`must be at most ${LIMITS.textLength} characters`);
  const [unknown] = unknownPlaceholders(text);
  if (unknown === undefined) return text;
  const hint = suggestion(unknown, [...TEMPLATE_NAMES, 'labels.<name>']);
  throw new InputError(`${quote(unknown)} is not a placeholder; ${hint}`);
}

export const duration = parsed('duration', parseDuration);
export const period = duration.refine((ms) => ms > 0 && ms % SECOND === 0, 'must be whole seconds, and at least 1s');
export const instant = parsed('time', parseInstant);
export const date = parsed('date', parseDate);
export const timezone = parsed('time zone', parseTimezone);
export const template = parsed('template', parseTemplate);

export const name = z
  .string()
  .max(LIMITS.nameLength)
  .regex(/^(?!\.+$|__proto__$)[\w.-]+$/, 'a name takes only letters, digits, "_", "-" and "."');
export const names = z.array(z.string());

const scalarText = z.union([z.string(), z.number(), z.boolean()]).transform(String);
export const labels = z
  .record(z.string().min(1), scalarText)
  .refine(
    (given) => Object.entries(given).flat().join('').length <= LIMITS.labelCharacters,
    `must be at most ${LIMITS.labelCharacters} characters, names and values together`,
  );
export const severity = z.enum(['warning', 'critical']);
export const mode = z.enum(['live', 'shadow']);
export const count = z.int().min(1).max(LIMITS.countedWindows);
export const accountId = z.string().regex(/^\d{12}$/, 'must be an AWS account id: 12 digits');
