import type { Alerting, Condition, Feed, Job, Maintenance, Query, Rule } from '../domain/config.ts';
import { formatDuration } from '../domain/time.ts';

/** Rules, jobs and feeds in the words of `tocsin.yaml`, with every default written out. */

export type Written = Record<string, unknown>;

const duration = (value: number | undefined): string | undefined =>
  value === undefined ? undefined : formatDuration(value);

/** Leaves out what is absent or empty, since the file would. */
function given(written: Written): Written {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || (typeof value === 'object' && Object.keys(value ?? {}).length === 0);
  return Object.fromEntries(Object.entries(written).filter(([, value]) => !isEmpty(value)));
}

/** Who is told, and in what words. */
export function writtenAlerting(owner: Alerting & { critical?: { notify: string[] } }): Written {
  const { mode, notify, summary, link, runbook } = owner;
  const more = { remind_every: duration(owner.remindEvery), 'critical.notify': owner.critical?.notify };
  return given({ mode, notify, summary, link, runbook, ...more });
}

/** What decides its incidents. */
export function writtenRule(rule: Rule): Written {
  const { condition, critical, queries } = rule;
  const query = (list: Query[] = []): unknown => (list.length === 1 ? list[0] : list);
  const silence = condition.kind !== 'expression' && {
    no_data: rule.noData,
    no_data_after: rule.noDataAfter,
    forget_after: duration(rule.forgetAfter),
    expect: rule.expect,
  };
  const written = given({
    kind: condition.kind,
    version: rule.version,
    provider: rule.provider,
    window: duration(rule.window),
    every: duration(rule.every),
    settle: duration(rule.settle),
    max_series: rule.maxSeries,
    query: query(queries.value),
    attempted: query(queries.attempted),
    failed: query(queries.failed),
    ...limitsOf(condition),
    ...(condition.kind === 'threshold' && condition.clearAt !== condition.limit && { clear_at: condition.clearAt }),
    ...(condition.kind === 'failures' && { counts: condition.counts, absent_failures: condition.absentFailures }),
    fire_after: rule.fireAfter,
    within: rule.within,
    recover_after: rule.recoverAfter,
    severity: rule.severity,
    critical: critical && given({ ...limitsOf(critical.condition), fire_after: critical.fireAfter }),
    ...silence,
    error_after: rule.errorAfter,
    labels: rule.labels,
  });
  // An empty `by` joins all series, and is not the same as none.
  return rule.by ? { ...written, by: rule.by } : written;
}

function limitsOf(condition: Condition): Written {
  if (condition.kind === 'expression') return {};
  if (condition.kind === 'threshold') return { [condition.direction]: condition.limit };
  return { min_attempts: condition.minAttempts, min_failures: condition.minFailures, min_ratio: condition.minRatio };
}

export function writtenJob(job: Job): Written {
  const { version, schedule, timezone, severity, critical, except, labels } = job;
  return given({
    version,
    schedule,
    timezone,
    grace: duration(job.grace),
    early: duration(job.early),
    max_runtime: duration(job.maxRuntime),
    min_runtime: duration(job.minRuntime),
    min_results: job.minResults,
    ok_exit_codes: job.okExitCodes,
    fire_after: job.fireAfter,
    recover_after: job.recoverAfter,
    severity,
    critical: critical && given({ fire_after: critical.fireAfter, reasons: critical.reasons }),
    except,
    labels,
  });
}

export function writtenFeed({ version, every, overlap, errorAfter, severity, labels }: Feed): Written {
  return given({
    version,
    every: duration(every),
    overlap: duration(overlap),
    error_after: errorAfter,
    severity,
    labels,
  });
}

export function writtenMaintenance({ schedule, timezone, length, match }: Maintenance): Written {
  return given({ schedule, timezone, length: duration(length), match: given({ ...match }) });
}

/** One key's values as text. A side that lacks the key has none. */
export interface Difference {
  key: string;
  before?: string;
  after?: string;
}

export function differencesOf(before: Written, after: Written): Difference[] {
  const [old, next] = [new Map(flatten(before, '')), new Map(flatten(after, ''))];
  return [...new Set([...next.keys(), ...old.keys()])]
    .map((key) => ({ key, before: old.get(key), after: next.get(key) }))
    .filter((each) => each.before !== each.after);
}

function flatten(written: Written, prefix: string): [string, string][] {
  const textOf = (value: unknown): string => (typeof value === 'object' ? JSON.stringify(value) : String(value));
  return Object.entries(written).flatMap(([key, value]): [string, string][] => {
    if (Array.isArray(value)) return [[prefix + key, `[${value.map(textOf).join(', ')}]`]];
    if (typeof value === 'object') return flatten(value as Written, `${prefix}${key}.`);
    return value === undefined ? [] : [[prefix + key, textOf(value)]];
  });
}
