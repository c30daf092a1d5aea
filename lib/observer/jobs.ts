import pMap from 'p-map';
import type { Job } from '../domain/config.ts';
import type { JobProgress } from '../domain/job.ts';
import { type JobState, NO_JOB, type Outage } from '../domain/job-state.ts';
import { isUntouched } from '../domain/job-timetable.ts';
import { ownersOf } from '../domain/policy.ts';
import type { Watch } from '../domain/watch.ts';
import { removals } from '../ledger/actions.ts';
import { decisionOf, jobRef, progressOf, readOutages } from '../ledger/jobs.ts';
import type { Decision } from '../ledger/update.ts';
import type { Stored } from '../store/record.ts';
import { reportBlind, type Unseen } from './blind.ts';
import type { Tick } from './tick.ts';

const JOBS_AT_ONCE = 256;
const ROWS_PER_STEP = 30;

/** A job that needs a look, and its watch if it has one. */
export interface DueJob {
  key: string;
  stored?: Stored<Watch<JobState>>;
}

/** Judges the deadlines that have passed, and brings each job's record into line with the configuration. */
export async function judgeJobs(tick: Tick, due: DueJob[]): Promise<Set<string>> {
  const done = new Set<string>();
  if (due.length === 0) return done;
  const { runtime } = tick;
  const { jobs } = ownersOf(runtime.config);
  const outages = await readOutages(runtime);

  // Recorded before the runs are, so that no crash can pass over them.
  const unseen = due.flatMap(({ key, stored }) => {
    const job = outages.length > 0 ? jobs.get(key) : undefined;
    return job && stored ? unseenRuns(tick, job, stored.value, outages) : [];
  });
  await reportBlind(tick, unseen);

  const judge = async ({ key, stored }: DueJob): Promise<void> => {
    const job = jobs.get(key);
    const decide = (watch: Watch<JobState> | undefined): Decision<JobState> | undefined => {
      if (tick.isOver()) throw new Error('the tick ran out of time before every due job was judged');
      return job ? decisionOf(runtime, job, advance(tick, job, watch, outages)) : watch && retire(tick, watch);
    };
    await tick.ledger.update(jobRef({ key }), decide, stored ?? null);
    done.add(key);
  };
  await pMap(due, (each) => tick.attempt(() => judge(each)), { concurrency: JOBS_AT_ONCE });
  return done;
}

function advance({ runtime, now }: Tick, job: Job, watch: Watch<JobState> | undefined, outages: Outage[]): JobProgress {
  const progress = progressOf(runtime, job, watch, now, outages);
  progress.expectRuns(now);
  progress.passDeadlines(now);
  return progress;
}

function unseenRuns(tick: Tick, job: Job, watch: Watch<JobState>, outages: Outage[]): Unseen[] {
  const unseen: Unseen[] = [];
  for (let { state } = watch, more = true; more; ) {
    const progress = advance(tick, job, { ...watch, state }, outages);
    progress.retire();
    unseen.push(...progress.unknown.map(({ run, outage }) => ({ job, expectedAt: run.expectedAt, outage })));
    ({ state, more } = progress);
  }
  return unseen;
}

/** For a job that has left the configuration: its runs go to their rows, and if it returns it starts from then. */
function retire({ runtime, now }: Tick, watch: Watch<JobState>): Decision<JobState> | undefined {
  // A stale tick of an older release must not close what a newer one has just opened.
  if (watch.at > now && watch.state.schedule) return undefined;
  const { store, clock } = runtime;
  const runs = watch.state.runs.filter((run) => !isUntouched(run));
  const writes = runs.splice(0, ROWS_PER_STEP).map((run) => store.runs.put(watch.owner.key, run, undefined, now));
  const state = { ...watch.state, ...NO_JOB, anchor: undefined, runs };
  return { state, writes, observations: removals(watch, clock.now()), more: runs.length > 0 };
}
