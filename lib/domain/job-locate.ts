import type { Job } from './config.ts';
import { InputError } from './errors.ts';
import { digest } from './hash.ts';
import type { JobState } from './job-state.ts';
import { beatOf, isUntouched } from './job-timetable.ts';
import { type CheckIn, isEnding, openStarts, type Run, type RunEvent } from './run.ts';
import { parseSchedule } from './schedule.ts';
import { iso, SECOND } from './time.ts';

/** Which run a check-in belongs to. */

/** A client resends a check-in whose reply it lost within about this long. */
const RESEND = 15 * SECOND;

export const hashOfRid = (rid: string): string => digest(rid, 8);

/** The expected time of the check-in's run. `named` says that a run is on record at its `expected_at`. */
export function locate(job: Job, state: JobState, checkIn: CheckIn, now: number, named: boolean): number {
  const { expectedAt, rid } = checkIn;
  const { runs } = state;
  const beat = beatOf(state);
  if (expectedAt !== undefined && (named || runs.some((run) => run.expectedAt === expectedAt))) return expectedAt;
  if (expectedAt !== undefined && beat) {
    const scheduled = beat.previous(expectedAt + job.early) ?? expectedAt;
    if (scheduled <= (beat.next(now + job.early) ?? now)) return scheduled;
    throw new InputError(`expected_at ${iso(expectedAt)} is after the job's next run`);
  }

  if (rid) {
    const own = runs.findLast(({ events }) => events.some((event) => event.rid === rid))?.expectedAt;
    const found = own ?? state.rids?.findLast(([hash]) => hash === hashOfRid(rid))?.[1];
    if (found !== undefined) return found;
  } else if (checkIn.kind !== 'start') {
    const startedAt = (run: Run): number => openStarts(run).at(-1)?.at ?? Number.NEGATIVE_INFINITY;
    const going = runs.filter((run) => startedAt(run) + job.maxRuntime >= now);
    const newest = going.sort((a, b) => startedAt(a) - startedAt(b)).at(-1);
    if (newest) return newest.expectedAt;
  }

  const due = runs.findLast((run) => run.expectedAt <= now + job.early);
  if (beat) return due?.expectedAt ?? beat.previous(now + job.early) ?? now;
  const heard = runs.findLast((run) => run.events.some(isCheckIn));
  if (heard && (checkIn.kind === 'log' || isRepeat(job, heard, checkIn, now))) return heard.expectedAt;
  if (checkIn.kind !== 'log' && parseSchedule(state.schedule, state.timezone).kind === 'rate') return now;
  // A job that is merely late is still on the run that it missed.
  const overdue = due && due.expectedAt > (heard?.expectedAt ?? 0) ? due : undefined;
  const timedOut = isEnding(checkIn) && !rid && heard?.status === 'timed_out' ? heard : undefined;
  return (overdue ?? timedOut ?? runs.findLast(isUntouched) ?? runs.at(-1))?.expectedAt ?? now;
}

function isCheckIn(event: RunEvent): boolean {
  return event.kind === 'start' || isEnding(event);
}

/** Whether the run has this check-in already. */
export function isRepeat(job: Job, run: Run, checkIn: CheckIn, now: number): boolean {
  const fields = ['kind', 'rid', 'count', 'exitStatus', 'correlationId', 'log'] as const;
  const same = (event: RunEvent): boolean => fields.every((field) => event[field] === checkIn[field]);
  if (checkIn.rid && checkIn.kind !== 'log') return run.events.some(same);
  const last = run.events.at(-1);
  return last !== undefined && same(last) && now - last.at <= Math.min(RESEND, job.early, job.grace);
}
