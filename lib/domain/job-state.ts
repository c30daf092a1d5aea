import type { Config, Job } from './config.ts';
import type { Gap } from './cursor.ts';
import { maintenanceOver } from './mute.ts';
import type { Run, RunStatus } from './run.ts';
import { localDate } from './schedule.ts';
import { MINUTE } from './time.ts';

/** A decided run: its place in the order, its status, and its expected time where that differs from its place. */
export type Outcome = [asOf: number, status: RunStatus, expectedAt?: number];

export interface JobState {
  /** What the runs so far were expected by. Empty while the job is not in the configuration. */
  schedule: string;
  timezone: string;
  /** For `rate(...)`: the first check-in. */
  anchor?: number;
  /** The runs that may still change, oldest first. The others have rows of their own. */
  runs: Run[];
  /** The newest decided runs, newest first. */
  outcomes: Outcome[];
  /** Outcomes before this were closed by hand. */
  floor?: number;
  /** Short hashes of the `rid`s of runs that have left `runs`, for check-ins that come after that. */
  rids?: [hash: string, expectedAt: number][];
  gaps?: Gap[];
}

export const NO_JOB: JobState = { schedule: '', timezone: '', runs: [], outcomes: [] };

/** A time in which Tocsin could not take check-ins. */
export interface Outage {
  from: number;
  to: number;
}

/** After a manual close, only a new event can open the job's incident again. */
export function clearOutcomes(state: JobState): JobState {
  const [asOf, , expectedAt = asOf] = state.outcomes[0] ?? [];
  return { ...state, outcomes: [], floor: expectedAt ?? state.floor };
}

export function excuseFor(config: Config, job: Job, expectedAt: number): string | undefined {
  const date = job.except.length > 0 ? localDate(expectedAt, job.timezone) : '';
  const calendar = job.except.find((name) => config.calendars[name]?.includes(date));
  const target = { owner: { kind: 'job', key: job.key } as const, labels: job.labels };
  return calendar ?? maintenanceOver(config, target, expectedAt, expectedAt)?.name;
}

/** The outage that may have swallowed a check-in due in this time. Clients retry through a short one in the middle. */
export function outageOver(outages: Outage[], from: number, to: number): Outage | undefined {
  return outages.findLast((outage) => {
    const overlap = Math.min(to, outage.to) - Math.max(from, outage.from);
    return overlap >= 0 && (overlap > MINUTE || outage.from <= from || outage.to >= to);
  });
}
