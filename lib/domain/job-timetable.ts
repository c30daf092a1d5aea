import type { Job } from './config.ts';
import { CATCH_UP, withGap } from './cursor.ts';
import type { JobState } from './job-state.ts';
import type { Run } from './run.ts';
import { parseSchedule } from './schedule.ts';
import { floorTo } from './time.ts';

/** Which runs a job is expected to have. */

/** A fixed beat: cron, or `rate(...)` once it is anchored. */
interface Beat {
  next(after: number): number | undefined;
  previous(atOrBefore: number): number | undefined;
}

export function beatOf({ schedule, timezone, anchor }: JobState): Beat | undefined {
  const parsed = parseSchedule(schedule, timezone);
  if (parsed.kind === 'cron') return parsed;
  if (parsed.kind === 'every' || anchor === undefined) return undefined;
  const previous = (time: number): number => anchor + floorTo(time - anchor, parsed.period);
  return { previous, next: (time) => previous(time) + parsed.period };
}

export function periodOf({ schedule, timezone }: Pick<JobState, 'schedule' | 'timezone'>): number {
  return parseSchedule(schedule, timezone).period;
}

export function expectedRun(job: Job, expectedAt: number): Run {
  return { expectedAt, deadline: expectedAt + job.grace, status: 'expected', events: [] };
}

export function isUntouched(run: Run): boolean {
  return run.events.length === 0;
}

/**
 * The next run to expect, if it is time to: on a beat, one is always expected after `horizon`. Without one, the next
 * follows a period after the last, once that is over.
 */
export function withNextRun(job: Job, state: JobState, horizon: number, now: number): JobState | undefined {
  const beat = beatOf(state);
  const last = state.runs.at(-1);
  if (last?.status === 'expected' && (!beat || last.expectedAt > horizon)) return undefined;
  const after = last?.expectedAt ?? now;
  const following = (time: number): number | undefined => (beat ? beat.next(time) : time + periodOf(state));
  const next = following(after);
  if (next === undefined) return undefined;

  const oldest = now - CATCH_UP - job.grace;
  if (next >= oldest) return { ...state, runs: [...state.runs, expectedRun(job, next)] };
  const resumed = following(beat ? oldest : after + floorTo(oldest - after, periodOf(state)));
  const gaps = withGap(state.gaps, { from: next, to: oldest, cause: 'not judged within 24 hours' }, 0);
  return resumed === undefined ? undefined : { ...state, gaps, runs: [...state.runs, expectedRun(job, resumed)] };
}

/** Moves to the job's present schedule. Runs that were due stay; those still to come are expected anew. */
export function withSchedule(job: Job, state: JobState, now: number): JobState {
  const { schedule, timezone } = job;
  const kept = state.runs.filter((run) => run.expectedAt <= now || !isUntouched(run));
  const pending = state.runs.find((run) => !kept.includes(run));
  const before = state.schedule ? parseSchedule(state.schedule, state.timezone) : undefined;
  const { kind, period } = parseSchedule(schedule, timezone);
  const anchor = kind === 'rate' && before?.period === period ? state.anchor : undefined;
  const moved = { ...state, schedule, timezone, anchor, runs: kept };

  const after = Math.max(now, kept.at(-1)?.expectedAt ?? 0);
  const beat = beatOf(moved);
  if (!beat && kept.at(-1)?.status === 'expected') return moved;
  let next = beat ? beat.next(after) : now + period;
  if (!beat && pending && before && before.kind !== 'cron') {
    // Count from the last check-in, but give a job whose period shrank that long to follow.
    next = Math.max(pending.expectedAt - before.period + period, Math.min(pending.expectedAt, now + period));
  }
  return next === undefined ? moved : { ...moved, runs: [...kept, expectedRun(job, Math.max(next, after + 1))] };
}
