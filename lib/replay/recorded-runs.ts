import type { Entry } from '../config/fixture.ts';
import type { Job } from '../domain/config.ts';
import { parseSchedule } from '../domain/schedule.ts';

/** What a replay needs of a run, as `/v1` gives it. */
export interface RecordedRun {
  status: string;
  expected_at: string;
  deadline: string;
  events: {
    kind: string;
    at: string;
    rid: string | null;
    count: number | null;
    exit_status: number | null;
  }[];
}

export type CheckInEntry = Extract<Entry, { kind: 'check-in' }>;

/** The starts and endings that made these runs, oldest first, as the job's present settings would read them. */
export function checkInsOf(job: Job, runs: RecordedRun[]): CheckInEntry[] {
  const schedule = parseSchedule(job.schedule, job.timezone);
  const entries = runs.flatMap((run) => {
    const due = Date.parse(run.expected_at);
    // Under another schedule, or one that counts from check-ins, each must find its run anew.
    const expectedAt = schedule.kind === 'cron' && schedule.previous(due) === due ? due : undefined;
    return run.events.flatMap(({ kind, at, rid, count, exit_status: status }): CheckInEntry | [] => {
      if (kind !== 'start' && kind !== 'success' && kind !== 'fail') return [];
      const event = kind === 'start' || status === null ? kind : job.okExitCodes.includes(status) ? 'success' : 'fail';
      const given = { rid: rid ?? undefined, count: count ?? undefined, exitStatus: status ?? undefined };
      return { at: Date.parse(at), kind: 'check-in', job: job.name, event, expectedAt, ...given };
    });
  });
  return entries.sort((a, b) => a.at - b.at);
}

/** When a replay must begin for the first of these runs to be expected as it was. */
export function startOf(job: Job, first: RecordedRun): number {
  const { kind, period } = parseSchedule(job.schedule, job.timezone);
  const due = Date.parse(first.expected_at);
  const [heard] = checkInsOf(job, [first]);
  return Math.min(due - (kind === 'cron' ? 1000 : period), heard?.at ?? due);
}
