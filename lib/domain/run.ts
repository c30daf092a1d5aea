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
  const lapse = events.findLast((event) => event.kind !== 'start' && !isEnding(event));
  return { start: events.find(({ kind }) => kind === 'start'), end: events.findLast(isEnding), lapse };
}

/** The run's starts that have not ended, oldest first. */
export function openStarts({ events }: Run): RunEvent[] {
  const ended = new Set(events.filter(isEnding).map(({ attempt }) => attempt));
  return events.filter(({ kind, attempt }) => kind === 'start' && !ended.has(attempt));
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
  const { kind, rid } = checkIn;
  if (kind === 'log') return withEvent(job, run, { ...checkIn, at });
  const own = rid ? run.events.find((event) => event.rid === rid && event.attempt) : undefined;
  const ends = !rid && isEnding(checkIn) ? openStarts(run).at(-1) : undefined;
  return withEvent(job, run, { ...checkIn, at, attempt: (own ?? ends)?.attempt ?? latestAttempt(run) + 1 });
}

export function withLapse(job: Job, run: Run, kind: Lapse, at: number): Run {
  return withEvent(job, run, { kind, at, attempt: latestAttempt(run) || undefined });
}

function withEvent(job: Job, run: Run, event: RunEvent): Run {
  const grown = { ...run, events: [...run.events, event] };
  if (grown.events.length > LIMITS.eventsPerRun) {
    // Never what the status derives from.
    const deciding = Object.values(attemptOf(grown));
    const spare = grown.events.findIndex((each, index) => index >= KEPT_FIRST && !deciding.includes(each));
    Object.assign(grown, { events: grown.events.toSpliced(spare, 1), dropped: (run.dropped ?? 0) + 1 });
  }
  return { ...grown, status: statusOf(job, grown) };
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
    missing: `did not report within ${formatDuration(run.deadline - run.expectedAt)}`,
    timed_out: `started, and did not end within ${formatDuration(job.maxRuntime)}`,
    failed: `failed${end?.exitStatus === undefined ? '' : ` with exit status ${end.exitStatus}`}`,
    empty: shortfall(job, run) ?? 'did no work',
    succeeded: `succeeded${end?.count === undefined ? '' : ` with ${end.count} results`}`,
  };
  const when = iso(run.expectedAt)
    .replace(/(:00)?\.\d+Z$/, ' UTC')
    .replace('T', ' ');
  return `The run of ${job.name} expected at ${when} ${outcomes[run.status] ?? `is ${run.status}`}`;
}
