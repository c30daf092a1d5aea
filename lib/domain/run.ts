import type { Job } from './config.ts';
import { LIMITS } from './limits.ts';
import type { Evidence } from './payload.ts';
import { formatDuration, iso, isoOrNull } from './time.ts';

export type RunStatus =
  'expected' | 'running' | 'succeeded' | 'failed' | 'empty' | 'missing' | 'timed_out' | 'unknown' | 'excused';

export interface CheckIn {
  kind: 'start' | 'success' | 'fail' | 'log';
  rid?: string;
  count?: number;
  exitStatus?: number;
  correlationId?: string;
  /** The id under which its body is stored. */
  log?: string;
  expectedAt?: number;
}

/** What Tocsin notes when a deadline passes. */
export type Lapse = 'missing' | 'timed_out' | 'unknown' | 'excused';

export interface RunEvent extends Omit<CheckIn, 'kind' | 'expectedAt'> {
  kind: CheckIn['kind'] | Lapse;
  at: number;
  /** Counts from 1. A log line, or a lapse before any start, belongs to none. */
  attempt?: number;
}

export interface Run {
  expectedAt: number;
  /** With `every`: when its grace begins, if a later check-in has moved that from `expectedAt`. */
  dueAt?: number;
  /** When it is missing if nothing has been heard. */
  deadline: number;
  status: RunStatus;
  events: RunEvent[];
  /** How many events were left out to keep the record small. */
  dropped?: number;
  /** The calendar or maintenance window that keeps it from counting against the job. */
  excuse?: string;
}

const KEPT_FIRST = 10;

export const isEnding = ({ kind }: Pick<RunEvent, 'kind'>): boolean => kind === 'success' || kind === 'fail';

/** A start or an ending: what shows that the job ran. */
export const isReport = (event: Pick<RunEvent, 'kind'>): boolean => event.kind === 'start' || isEnding(event);

export const dueOf = ({ dueAt, expectedAt }: Run): number => dueAt ?? expectedAt;

export function runKey(job: string, expectedAt: number): string {
  return `${job}@${iso(expectedAt)}`;
}

function latestAttempt({ events }: Run): number {
  return events.reduce((most, { attempt = 0 }) => Math.max(most, attempt), 0);
}

/** The events that decide the run's status: those of its latest attempt. */
export function attemptOf(run: Run): { start?: RunEvent; end?: RunEvent; lapse?: RunEvent } {
  const latest = latestAttempt(run);
  const events = run.events.filter(({ attempt = 0, kind }) => attempt === latest && kind !== 'log');
  const lapse = events.findLast((event) => !isReport(event));
  return { start: events.find(({ kind }) => kind === 'start'), end: events.findLast(isEnding), lapse };
}

/** The run's newest start that has not ended and is still within `max_runtime`. */
export function openStart({ maxRuntime }: Job, { events }: Run, now: number): RunEvent | undefined {
  const ended = new Set(events.filter(isEnding).map(({ attempt }) => attempt));
  return events.findLast(({ kind, attempt, at }) => kind === 'start' && !ended.has(attempt) && at + maxRuntime >= now);
}

/** Undefined where the start was lost, or arrived after the end. */
export function durationOf(run: Run): number | undefined {
  const { start, end } = attemptOf(run);
  return start && end && run.events.indexOf(start) < run.events.indexOf(end)
    ? Math.max(0, end.at - start.at)
    : undefined;
}

function statusOf(job: Job, run: Run): RunStatus {
  const { start, end, lapse } = attemptOf(run);
  if (end?.kind === 'fail') return 'failed';
  if (end) return shortfall(job, run) ? 'empty' : 'succeeded';
  return (lapse?.kind as Lapse | undefined) ?? (start ? 'running' : 'expected');
}

/** Why a success shows that no work was done. */
function shortfall({ minResults, minRuntime = 0 }: Job, run: Run): string | undefined {
  const count = attemptOf(run).end?.count;
  if (minResults && count === undefined) return 'reported no result count';
  if (minResults && (count ?? 0) < minResults) return `had ${count} results, fewer than ${minResults}`;
  const duration = durationOf(run) ?? minRuntime;
  if (duration < minRuntime) return `took ${formatDuration(duration)}, less than ${formatDuration(minRuntime)}`;
  return undefined;
}

export function withCheckIn(job: Job, run: Run, { expectedAt: _, ...checkIn }: CheckIn, at: number): Run {
  if (checkIn.kind === 'log') return withEvent(run, { ...checkIn, at });
  const attempt = attemptJoined(job, run, checkIn, at) ?? latestAttempt(run) + 1;
  const grown = withEvent(run, { ...checkIn, at, attempt });
  return attempt < latestAttempt(run) ? grown : { ...grown, status: statusOf(job, grown) };
}

function attemptJoined(job: Job, run: Run, { kind, rid }: CheckIn, now: number): number | undefined {
  if (rid) return run.events.find((event) => event.rid === rid && event.attempt)?.attempt;
  if (kind === 'start') return undefined;
  const { start, end } = attemptOf(run);
  // Past `max_runtime` it can only end the latest attempt. An abandoned one would swallow it.
  return (openStart(job, run, now) ?? (end ? undefined : start))?.attempt;
}

export function withLapse(run: Run, kind: Lapse, at: number): Run {
  return { ...withEvent(run, { kind, at, attempt: latestAttempt(run) || undefined }), status: kind };
}

export function withEvent(run: Run, event: RunEvent): Run {
  const grown = { ...run, events: [...run.events, event] };
  if (grown.events.length <= LIMITS.eventsPerRun) return grown;
  const deciding = Object.values(attemptOf(grown));
  const spare = grown.events.find((each, index) => index >= KEPT_FIRST && !deciding.includes(each));
  // An earlier attempt goes whole, since a start left without its ending would claim the next one.
  const earlier = spare?.attempt !== undefined && spare.attempt < latestAttempt(grown);
  const events = grown.events.filter((each) => (earlier ? each.attempt !== spare.attempt : each !== spare));
  return { ...grown, events, dropped: (run.dropped ?? 0) + grown.events.length - events.length };
}

export function evidenceOf(job: string, run: Run): Evidence {
  const { start, end } = attemptOf(run);
  return {
    run: runKey(job, run.expectedAt),
    status: run.status,
    expected_at: iso(run.expectedAt),
    deadline: iso(run.deadline),
    started_at: isoOrNull(end && durationOf(run) === undefined && start ? end.at : start?.at),
    finished_at: isoOrNull(end?.at),
    count: end?.count ?? null,
    exit_status: end?.exitStatus ?? null,
    correlation_id: end?.correlationId ?? run.events.findLast((event) => event.correlationId)?.correlationId ?? null,
  };
}

export function summaryOf(job: Job, run: Run): string {
  const { end } = attemptOf(run);
  const outcomes: Partial<Record<RunStatus, string>> = {
    missing: `did not report within ${formatDuration(run.deadline - dueOf(run))}`,
    timed_out: `started, and did not end within ${formatDuration(job.maxRuntime)}`,
    failed: `failed${end?.exitStatus === undefined ? '' : ` with exit status ${end.exitStatus}`}`,
    empty: (end && shortfall(job, run)) ?? 'did no work',
    succeeded: `succeeded${end?.count === undefined ? '' : ` with ${end.count} results`}`,
  };
  const when = iso(run.expectedAt)
    .replace(/(:00)?\.\d+Z$/, ' UTC')
    .replace('T', ' ');
  return `The run of ${job.name} expected at ${when} ${outcomes[run.status] ?? `is ${run.status}`}`;
}
