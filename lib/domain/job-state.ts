import type { Gap } from './cursor.ts';
import type { Run, RunStatus } from './run.ts';

/**
 * A decided run: its place in the order, its status, and its expected time where that differs from its place.
 * `closed` stands for a status that a person has dealt with.
 */
export type Outcome = [asOf: number, status: RunStatus | 'closed', expectedAt?: number];

/** A short hash of the `rid` of an attempt whose run has left the watch. */
export type KnownRid = [hash: string, expectedAt: number, unended?: 1];

export interface JobState {
  /** What the runs so far were expected by. Empty while the job is not in the configuration. */
  schedule: string;
  timezone: string;
  /** For `rate(...)`: the first check-in. */
  anchor?: number;
  /** The time up to which runs have been expected. */
  planned?: number;
  /** An earlier schedule may have filed runs with expected times up to this, ahead of the clock. */
  takenUntil?: number;
  /** The runs that may still change, oldest first. The others have rows of their own. */
  runs: Run[];
  /** The newest decided runs, newest first. */
  outcomes: Outcome[];
  rids?: KnownRid[];
  gaps?: Gap[];
}

export const NO_JOB: JobState = { schedule: '', timezone: '', runs: [], outcomes: [] };

/** A time in which Tocsin could not take check-ins. */
export interface Outage {
  from: number;
  to: number;
}

export function heldRun({ runs }: JobState, time: number | undefined): Run | undefined {
  return runs.find(({ expectedAt }) => expectedAt === time);
}

export function withRun(state: JobState, run: Run): JobState {
  const others = state.runs.filter(({ expectedAt }) => expectedAt !== run.expectedAt);
  return { ...state, runs: [...others, run].sort((a, b) => a.expectedAt - b.expectedAt) };
}

/** The run for which `time` is greatest. Those without one are passed over. */
export function latestBy(runs: Run[], time: (run: Run) => number | undefined): Run | undefined {
  let latest: { run: Run; at: number } | undefined;
  for (const run of runs) {
    const at = time(run);
    if (at !== undefined && at >= (latest?.at ?? at)) latest = { run, at };
  }
  return latest?.run;
}

/** After a manual close, the count starts afresh, and news of an older run still opens nothing. */
export function clearOutcomes(state: JobState): JobState {
  // A timeout stands ahead of runs that are still going, and would hide their failure.
  const inPlace = state.outcomes.filter(([, status]) => status !== 'timed_out');
  return { ...state, outcomes: inPlace.map((outcome) => outcome.with(1, 'closed') as Outcome) };
}
