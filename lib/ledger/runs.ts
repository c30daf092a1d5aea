import type { Job } from '../domain/config.ts';
import type { JobState } from '../domain/job-state.ts';
import type { Run } from '../domain/run.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { jobRef } from './jobs.ts';

const END_OF_TIME = 1e14;

/** A job's runs, newest first, from those expected at or before `to`. `next` is the `to` of the next page. */
export async function listRuns(
  { store, report }: Runtime,
  job: Job,
  limit: number,
  to = END_OF_TIME,
): Promise<{ runs: Run[]; next?: number }> {
  // The watch first, so that a run which leaves it between the reads is seen twice, never missed.
  const held = (await store.watches.get<JobState>(jobRef(job)))?.value.state.runs ?? [];
  const rows = await store.runs.list(job.key, to, limit + 1, report);
  const byTime = new Map(
    [...rows, ...held.filter(({ expectedAt }) => expectedAt <= to)].map((run) => [run.expectedAt, run]),
  );
  const runs = [...byTime.values()].sort((a, b) => b.expectedAt - a.expectedAt);
  return { runs: runs.slice(0, limit), next: runs[limit]?.expectedAt };
}
