import * as z from 'zod';
import type { Labels } from '../../domain/config.ts';
import { InputError } from '../../domain/errors.ts';
import { digest } from '../../domain/hash.ts';
import { LIMITS } from '../../domain/limits.ts';
import { DAY, formatDuration, MINUTE, parseDuration } from '../../domain/time.ts';
import { isMapping } from '../yaml-values.ts';
import { convertAnnotations, convertLabels } from './annotations.ts';
import { Conversion, type Draft, type InputFile, type Note, shaped } from './draft.ts';
import { nameFrom } from './names.ts';
import { protectWindow } from './promql.ts';
import { findGroups, valueAt } from './rule-files.ts';

export const PROVIDER = 'prom';

export interface PrometheusOptions {
  /** The server's `evaluation_interval`, for groups that set none. */
  interval: number;
  /** Groups that run more often are slowed to this. */
  minInterval: number;
}

const scalar = z.union([z.string(), z.number(), z.boolean()], 'must be text').transform(String);
const texts = z
  .record(
    z.string(),
    scalar.nullable().transform((text) => text ?? ''),
  )
  .nullish();
const required = z
  .union([z.string(), z.number()], 'is missing, or is not text')
  .transform((value) => String(value).trim())
  .refine(Boolean, 'is empty');

const groupSchema = z.object({
  name: scalar.nullish(),
  interval: scalar.nullish(),
  query_offset: scalar.nullish(),
  limit: z.coerce.number().int().nonnegative().nullish(),
  labels: texts,
  rules: z.array(z.unknown()).nullish(),
});

const ruleSchema = z.object({
  alert: required,
  expr: required,
  for: scalar.nullish(),
  keep_firing_for: scalar.nullish(),
  labels: texts,
  annotations: texts,
});

interface Group {
  name: string;
  interval: number;
  offset: number;
  limit: number;
  labels: Labels;
}

export function importPrometheus(files: InputFile[], options: PrometheusOptions): Conversion {
  const conversion = new Conversion('rules');
  for (const file of files) {
    for (const [index, group] of findGroups(file, conversion).entries()) {
      const origin = `${file.path}: group ${field(group, 'name') ?? index + 1}`;
      conversion.attempt(origin, () => addGroup(group, origin, options, conversion));
    }
  }
  return conversion;
}

function addGroup(given: unknown, origin: string, options: PrometheusOptions, conversion: Conversion): void {
  const note: Note = (text) => conversion.differences.push({ origin, text });
  const fields = readKeys(groupSchema, given, note);
  const wanted = duration('interval', fields.interval) || options.interval;
  const group: Group = {
    name: fields.name ?? '',
    interval: Math.max(wanted, options.minInterval),
    offset: duration('query_offset', fields.query_offset),
    limit: Math.min(fields.limit ?? 0, LIMITS.seriesPerRule),
    labels: fields.labels ?? {},
  };
  if (group.interval > wanted) note(`runs every ${formatDuration(group.interval)}, not ${formatDuration(wanted)}`);
  if (group.interval < MINUTE) note('runs more often than AWS allows; to deploy there, add --min-interval 1m');
  if (group.limit < (fields.limit ?? 0)) note(`limit becomes ${group.limit}, the most that max_series can be`);

  for (const [index, rule] of (fields.rules ?? []).entries()) {
    const ruleOrigin = `${origin}: ${field(rule, 'alert') ?? field(rule, 'record') ?? `rule ${index + 1}`}`;
    conversion.add(ruleOrigin, () => draftRule(rule, ruleOrigin, group));
  }
}

function draftRule(given: unknown, origin: string, group: Group): Draft {
  if (field(given, 'record') !== undefined) {
    throw new InputError('a recording rule; keep it in Prometheus, where alerts can go on reading what it records');
  }
  const differences: string[] = [];
  const note: Note = (text) => differences.push(text);
  const rule = readKeys(ruleSchema, given, note);
  const allLabels = { ...group.labels, ...rule.labels };
  const level = field(allLabels, 'severity') ?? '';
  const { severity, labels } = convertLabels(allLabels, note);
  const { every, ...counts } = countWindows(rule, group.interval, note);
  if (/\bALERTS(_FOR_STATE)?\b/.test(rule.expr))
    note('reads ALERTS, which lists only the rules that Prometheus still runs');
  if (/@\s*(start|end)\s*\(/.test(rule.expr))
    note('@ start() and @ end() will mean the ends of the range of windows read');

  const base = nameFrom(rule.alert) || `alert-${digest(rule.alert, 6)}`;
  const identity = digest([rule.expr, Object.entries(allLabels).sort(), counts], 6);
  return {
    origin,
    names: [base, nameFrom(base, level.toLowerCase()), nameFrom(base, group.name), `${base}-${identity}`],
    identity: JSON.stringify([group.name, rule]),
    differences,
    settings: {
      kind: 'expression',
      provider: PROVIDER,
      query: protectWindow(rule.expr),
      window: formatDuration(every),
      settle: formatDuration(group.offset),
      ...counts,
      max_series: group.limit || undefined,
      severity,
      labels: Object.keys(labels).length > 0 ? labels : undefined,
      ...convertAnnotations(rule.annotations ?? {}, note),
    },
  };
}

/**
 * Prometheus starts both clocks at the first evaluation that differs, and acts at the first one that is at least the
 * duration later. Tocsin counts evaluations, that first one included: `for: 5m` at one a minute is six.
 */
function countWindows(
  rule: z.output<typeof ruleSchema>,
  interval: number,
  note: Note,
): { every: number; fire_after?: number; recover_after?: number } {
  const pending = duration('for', rule.for);
  const keepFiring = duration('keep_firing_for', rule.keep_firing_for);
  const stretch = Math.ceil(Math.max(pending, keepFiring) / interval / (LIMITS.countedWindows - 1));
  const every = interval * Math.max(1, stretch);
  if (every > interval) note(`runs every ${formatDuration(every)}, as its wait would be too many windows to count`);
  const windows = (wait: number): number | undefined => (wait > 0 ? Math.ceil(wait / every) + 1 : undefined);
  return { every, fire_after: windows(pending), recover_after: windows(keepFiring) };
}

function duration(key: string, text: string | null | undefined): number {
  // Prometheus also has years, of 365 days.
  const [, years = 0, rest = ''] = /^(?:(\d+)y)?(.*)$/s.exec(text?.trim() ?? '') ?? [];
  try {
    return Number(years) * 365 * DAY + parseDuration(rest || '0');
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${key}: ${error.message}`) : error;
  }
}

/** Keys are read in any letter case: a `For` passed over would page at once. */
function readKeys<T>(schema: z.ZodType<T> & { shape: object }, given: unknown, note: Note): T {
  if (!isMapping(given)) throw new InputError('is not a mapping of keys to values');
  const entries = Object.entries(given).map(([key, value]): [string, unknown] => [key.toLowerCase(), value]);
  for (const [key] of entries) if (!Object.hasOwn(schema.shape, key)) note(`the key ${key} is left out`);
  return shaped(schema, Object.fromEntries(entries));
}

function field(given: unknown, name: string): string | undefined {
  return scalar.safeParse(valueAt(given, name)).data;
}
