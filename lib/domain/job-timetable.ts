import type { Job } from './config.ts';
import { CATCH_UP, withGap } from './cursor.ts';
import { heldRun, type JobState, latestBy, withRun } from './job-state.ts';
import { attemptOf, dueOf, isReport, type Run, withEvent } from './run.ts';
import { parseSchedule, type Schedule } from './schedule.ts';
import { floorTo } from './time.ts';

/** Which runs a job is expected to have. */

/** A fixed beat: cron, or `rate(...)` once it is anchored. Without one, a single run is pending at a time. */
interface Beat {
  next(after: number): number | undefined;
  previous(atOrBefore: number): number | undefined;
}

export function scheduleOf({ schedule, timezone }: Pick<JobState, 'schedule' | 'timezone'>): Schedule {
  return parseSchedule(schedule, timezone);
}

function beatFrom(anchor: number, period: number): Beat {
  const previous = (time: number): number => anchor + floorTo(time - anchor, period);
  return { previous, next: (time) => previous(time) + period };
}

export function beatOf(state: JobState): Beat | undefined {
  const schedule = scheduleOf(state);
  if (schedule.kind === 'cron') return schedule;
  return state.anchor === undefined ? undefined : beatFrom(state.anchor, schedule.period);
}

export const isWaiting = ({ status }: Run): boolean => status === 'expected';

export function expectedRun(job: Job, expectedAt: number, due = expectedAt): Run {
  const dueAt = due === expectedAt ? undefined : due;
  return { expectedAt, dueAt, deadline: due + job.grace, status: 'expected', events: [] };
}

/**
 * When a run took place: when it was due or, if it was heard of sooner than a beat allows, then. With `every` a run
 * can be over a whole period before its `expected_at`, and must not outrank what follows it under a new schedule.
 */
export function timeOf(job: Job, state: JobState, run: Run): number {
  const heard = run.events.find(isReport)?.at ?? Number.POSITIVE_INFINITY;
  return Math.min(dueOf(run), heard + (beatOf(state) ? job.early : 0));
}

/** The newest run that is more than expected. */
export function lastRun(job: Job, state: JobState): Run | undefined {
  return latestBy(state.runs, (run) => (isWaiting(run) ? undefined : timeOf(job, state, run)));
}

/** With one more run expected, unless one is already waiting: on a beat, one after `horizon`. */
export function withNextRun(job: Job, state: JobState, horizon: number, now: number): JobState | undefined {
  const fixed = beatOf(state);
  if (state.runs.some((run) => isWaiting(run) && (!fixed || run.expectedAt > horizon))) return undefined;
  const { planned = now } = state;
  const beat = fixed ?? beatFrom(planned, scheduleOf(state).period);
  const next = beat.next(planned);
  if (next === undefined) return undefined;

  const oldest = now - CATCH_UP - job.grace;
  // However rarely a job runs, its latest run is judged.
  const resumed = next >= oldest ? next : Math.min(beat.next(oldest - 1) ?? now, beat.previous(now) ?? next);
  const gap = { from: next, to: Math.min(oldest, resumed), cause: 'not judged within 24 hours' };
  const moved = { ...state, planned: resumed, gaps: resumed > next ? withGap(state.gaps, gap, 0) : state.gaps };
  return heldRun(state, resumed) ? moved : withRun(moved, expectedRun(job, resumed));
}

/** Puts one run in the place of the waiting ones in `replaced`, with whatever was logged to them. */
function withPending(state: JobState, replaced: Run[], run: Run): JobState {
  const runs = state.runs.filter((each) => !replaced.includes(each));
  const moved = { ...state, runs, planned: dueOf(run) };
  const logged = replaced.flatMap(({ events }) => events);
  return withRun(moved, logged.reduce(withEvent, heldRun(moved, run.expectedAt) ?? run));
}

function freeKey(state: JobState, time: number): number {
  const held = heldRun(state, time);
  return held && !isWaiting(held) ? freeKey(state, time + 1) : time;
}

/** Without a beat, a report about `run` sets the next deadline. The first one gives `rate(...)` its beat. */
export function withPeriodRestarted(job: Job, state: JobState, run: Run, now: number): JobState {
  const { kind, period } = scheduleOf(state);
  const waiting = state.runs.filter(isWaiting);
  if (kind === 'rate') {
    const anchor = timeOf(job, state, run);
    return withPending({ ...state, anchor }, waiting, expectedRun(job, beatFrom(anchor, period).next(now) ?? now));
  }
  // Keys only rise, so that check-ins of one millisecond, or from functions whose clocks differ, cannot share one.
  const key = freeKey(state, Math.max(now + period, waiting.at(-1)?.expectedAt ?? run.expectedAt + 1));
  // A job is not late while it is running, or until a grace after it hung.
  const last = lastRun(job, state);
  const start = last?.status === 'running' ? attemptOf(last).start : undefined;
  const due = Math.max(now + period, start ? start.at + job.maxRuntime : 0);
  return withPending(state, waiting, expectedRun(job, key, due));
}

/** What looks like a resend may be the next check-in of a brisk job, so with `every` it still moves the deadline. */
export function withDeadlineRenewed(job: Job, state: JobState, now: number): JobState {
  const { kind, period } = scheduleOf(state);
  const pending = state.runs.findLast(isWaiting);
  if (kind !== 'every' || !pending || dueOf(pending) >= now + period) return state;
  return withPending(state, [pending], expectedRun(job, pending.expectedAt, now + period));
}

/** Moves to the job's present schedule. Runs that were due stay; those still to come are expected anew. */
export function withSchedule(job: Job, state: JobState, now: number): JobState {
  const before = state.schedule ? scheduleOf(state) : undefined;
  const { kind, period } = scheduleOf(job);
  const anchor = kind === 'rate' && before?.period === period ? state.anchor : undefined;
  const takenUntil = state.runs.reduce((most, run) => Math.max(most, run.expectedAt), state.takenUntil ?? 0);
  const moved = {
    ...state,
    schedule: job.schedule,
    timezone: job.timezone,
    anchor,
    takenUntil: takenUntil || undefined,
  };
  const toCome = state.runs.filter((run) => isWaiting(run) && dueOf(run) > now);

  const beat = beatOf(moved);
  if (beat) {
    const next = beat.next(now);
    if (next !== undefined) return withPending(moved, toCome, expectedRun(job, next));
    return { ...moved, planned: now, runs: state.runs.filter((run) => !toCome.includes(run)) };
  }
  const overdue = state.runs.findLast((run) => isWaiting(run) && !toCome.includes(run));
  if (overdue) return withPending(moved, toCome, overdue);

  const [pending] = toCome;
  // Count from the last check-in, but give a job whose period shrank that long to follow.
  const due =
    pending && before && before.kind !== 'cron'
      ? Math.max(dueOf(pending) - before.period + period, Math.min(dueOf(pending), now + period))
      : now + period;
  return withPending(moved, toCome, expectedRun(job, freeKey(state, due), due));
}
