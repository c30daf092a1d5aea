import pMap from 'p-map';
import type { Job } from '../domain/config.ts';
import { JobProgress, standingOf } from '../domain/job.ts';
import { retire, retireAll } from '../domain/job-retire.ts';
import type { JobState, Outage } from '../domain/job-state.ts';
import { timeOf } from '../domain/job-timetable.ts';
import { ownersOf } from '../domain/policy.ts';
import type { Watch } from '../domain/watch.ts';
import { removals } from '../ledger/actions.ts';
import { decisionOf, jobRef, readOutages } from '../ledger/jobs.ts';
import type { Decide, Decision } from '../ledger/update.ts';
import type { Stored } from '../store/record.ts';
import { reportBlind, type Unseen } from './blind.ts';
import type { Tick } from './tick.ts';

const JOBS_AT_ONCE = 256;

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
  const outages = await readOutages(runtime, tick.report);

  // Reported before the runs are recorded, so that no crash can pass over them.
  const unseen = await pMap(outages.length > 0 ? due : [], ({ key, stored }) =>
    tick.attempt(async () => unseenRuns(tick, jobs.get(key), stored?.value, outages)),
  );
  const unreported = await reportBlind(
    tick,
    unseen.flatMap((runs) => runs ?? []),
  );

  const judge = async ({ key, stored }: DueJob): Promise<void> => {
    if (unreported.has(key)) return;
    const job = jobs.get(key);
    const decide: Decide<JobState> = (watch) => {
      if (tick.isOver()) throw new Error('the tick ran out of time before every due job was judged');
      return job ? decisionOf(runtime, advance(tick, job, watch, outages)) : watch && removal(tick, watch);
    };
    await tick.ledger.update(jobRef({ key }), decide, stored ?? null);
    done.add(key);
  };
  // Those written longest ago go first, so that ticks which run out of time starve none.
  const inTurn = due.toSorted((a, b) => (a.stored?.value.at ?? 0) - (b.stored?.value.at ?? 0));
  await pMap(inTurn, (each) => tick.attempt(() => judge(each)), { concurrency: JOBS_AT_ONCE });
  return done;
}

function advance({ runtime, now }: Tick, job: Job, watch: Watch<JobState> | undefined, outages: Outage[]): JobProgress {
  const progress = new JobProgress({ config: runtime.config, job, now, outages }, standingOf(watch));
  progress.tick();
  return progress;
}

/** The runs that judging the job will find `unknown`. Those of a job in shadow page nobody. */
function unseenRuns(tick: Tick, job: Job | undefined, watch: Watch<JobState> | undefined, outages: Outage[]): Unseen[] {
  if (!job || !watch || job.mode !== tick.runtime.config.mode) return [];
  const unseen: Unseen[] = [];
  for (let { state } = watch, more = true; more; ) {
    const progress = advance(tick, job, { ...watch, state }, outages);
    for (const { run, outage } of progress.unknown) {
      unseen.push({ job, expectedAt: run.expectedAt, time: timeOf(job, progress.state, run), outage });
    }
    [state, more] = [retire(job, progress.state, tick.now).state, progress.more];
  }
  return unseen;
}

function removal({ runtime, now }: Tick, watch: Watch<JobState>): Decision<JobState> | undefined {
  // A stale tick of an older release must not close what a newer one has just opened.
  if (watch.at > now && watch.state.schedule) return undefined;
  const { state, rows } = retireAll(watch.state, now);
  const writes = rows.map((run) => runtime.store.runs.put(watch.owner.key, run, undefined, now));
  return { state, writes, observations: removals(watch, runtime.clock.now()), more: rows.length > 0 };
}
