import type { Job } from './config.ts';
import { InputError } from './errors.ts';
import { digest } from './hash.ts';
import { type JobState, latestBy } from './job-state.ts';
import { beatOf, isWaiting, lastRun, scheduleOf } from './job-timetable.ts';
import { attemptOf, type CheckIn, isReport, openStart, type Run, type RunEvent } from './run.ts';
import { iso, SECOND } from './time.ts';

/** Which run a check-in belongs to. Each function gives a run's expected time, or leaves it to the next. */

/** A client resends a check-in whose reply it lost within about this long. */
const RESEND = 15 * SECOND;

export const hashOfRid = (rid: string): string => digest(rid, 8);

/** For a check-in whose `expected_at`, if it has one, is not exactly that of a run on record. */
export function locate(job: Job, state: JobState, checkIn: CheckIn, now: number): number {
  if (checkIn.expectedAt !== undefined) return byName(job, state, checkIn.expectedAt, now);
  const own = checkIn.rid
    ? byRid(state, checkIn.rid)
    : (byOpenStart(job, state, checkIn, now) ?? asResend(job, state, checkIn, now));
  return own ?? byTime(job, state, checkIn, now);
}

function byName(job: Job, state: JobState, named: number, now: number): number {
  if (named <= 0) throw new InputError(`expected_at ${iso(named)} is no run's time; send the scheduled time`);
  const beat = beatOf(state);
  const time = beat?.previous(named + job.early) ?? named;
  const next = beat ? (beat.next(now + job.early) ?? now) : now + scheduleOf(state).period;
  if (time > next) throw new InputError(`expected_at ${iso(named)} is after the job's next run`);
  return time;
}

function byRid({ runs, rids }: JobState, rid: string): number | undefined {
  const held = runs.findLast(({ events }) => events.some((event) => event.rid === rid && isReport(event)));
  const hash = hashOfRid(rid);
  return held?.expectedAt ?? rids?.findLast(([known]) => known === hash)?.[1];
}

function byOpenStart(job: Job, { runs }: JobState, { kind }: CheckIn, now: number): number | undefined {
  return kind === 'start' ? undefined : latestBy(runs, (run) => openStart(job, run, now)?.at)?.expectedAt;
}

/** The first copy has used up the pending run, or the start that it ended, so a second would claim the next run. */
function asResend(job: Job, state: JobState, checkIn: CheckIn, now: number): number | undefined {
  const run = justHeard(job, state, now);
  if (!run || !isRepeat(job, run, checkIn, now)) return undefined;
  return !beatOf(state) || (checkIn.kind !== 'start' && attemptOf(run).start) ? run.expectedAt : undefined;
}

function byTime(job: Job, state: JobState, checkIn: CheckIn, now: number): number {
  const horizon = now + job.early;
  const beat = beatOf(state);
  if (beat) return state.runs.findLast((run) => run.expectedAt <= horizon)?.expectedAt ?? beat.previous(horizon) ?? now;
  if (scheduleOf(state).kind === 'rate' && isReport(checkIn)) return now;

  const pending = state.runs.findLast(isWaiting)?.expectedAt ?? now;
  // A job that is merely late is still on the run that it missed.
  const last = lastRun(job, state);
  const missed = last && last.status !== 'excused' && !last.events.some(isReport);
  return missed && (pending > horizon || now <= last.deadline) ? last.expectedAt : pending;
}

const resendWithin = (job: Job): number => Math.min(RESEND, scheduleOf(job).period / 2);

/** The run of the latest report, while a copy of that may still come. */
export function justHeard(job: Job, { runs }: JobState, now: number): Run | undefined {
  return latestBy(runs, ({ events }) => {
    const at = events.findLast(isReport)?.at;
    return at !== undefined && now - at <= resendWithin(job) ? at : undefined;
  });
}

/** Whether the run has this check-in already. */
export function isRepeat(job: Job, run: Run, checkIn: CheckIn, now: number): boolean {
  const fields = ['kind', 'rid', 'count', 'exitStatus', 'correlationId', 'log'] as const;
  const same = (event: RunEvent): boolean => fields.every((field) => event[field] === checkIn[field]);
  if (checkIn.rid && isReport(checkIn)) return run.events.some(same);
  const last = isReport(checkIn) ? run.events.findLast(isReport) : run.events.at(-1);
  return last !== undefined && same(last) && now - last.at <= resendWithin(job);
}
