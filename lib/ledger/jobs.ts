import type { Job } from '../domain/config.ts';
import { digest } from '../domain/hash.ts';
import type { WatchRef } from '../domain/incident.ts';
import { JobProgress } from '../domain/job.ts';
import { locate } from '../domain/job-locate.ts';
import { JOB_SLOT } from '../domain/job-outcomes.ts';
import { type JobState, NO_JOB, type Outage } from '../domain/job-state.ts';
import type { CheckIn, Run } from '../domain/run.ts';
import type { Watch } from '../domain/watch.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Stored } from '../store/record.ts';
import { type Decision, Ledger } from './update.ts';

export function jobRef({ key }: { key: string }): WatchRef {
  return { owner: { kind: 'job', key }, id: 'runs' };
}

export function progressOf(
  { config }: Runtime,
  job: Job,
  watch: Watch<JobState> | undefined,
  now: number,
  outages: Outage[],
): JobProgress {
  return new JobProgress({ config, job, now, outages }, watch?.state ?? NO_JOB, watch?.open[JOB_SLOT]?.reason);
}

/** What a job's progress asks the ledger to write. `row` is a run that was read from a row of its own. */
export function decisionOf(
  { store, clock }: Runtime,
  job: Job,
  progress: JobProgress,
  row?: Stored<Run>,
): Decision<JobState> {
  const writes = progress.retire().map((run) => {
    return store.runs.put(job.key, run, run.expectedAt === row?.value.expectedAt ? row : undefined, clock.now());
  });
  const { state, observations, more } = progress;
  return { state, observations, more, writes, due: progress.due() };
}

/** The outages so far. One that is still going on reaches to the end of time. */
export async function readOutages({ store }: Runtime): Promise<Outage[]> {
  const { outages = [], ongoing } = (await store.notes.get('sight')) ?? {};
  return outages.map((each, index) => (ongoing && index === outages.length - 1 ? { ...each, to: Infinity } : each));
}

/** Takes check-ins. Those for one job wait their turn, since they would only collide in the table. */
export class CheckIns {
  private readonly runtime: Runtime;
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /** Resolves once the check-in is stored, along with any transition that it makes. */
  async record(job: Job, checkIn: Omit<CheckIn, 'log'>, body?: string): Promise<void> {
    const now = this.runtime.clock.now();
    const logged = { ...checkIn, log: body ? digest(body, 16) : undefined };
    const before = this.turns.get(job.key)?.catch(() => undefined);
    const turn = Promise.resolve(before).then(() => this.apply(job, logged, body, now));
    this.turns.set(job.key, turn);
    try {
      await turn;
    } finally {
      if (this.turns.get(job.key) === turn) this.turns.delete(job.key);
    }
  }

  private apply(job: Job, checkIn: CheckIn, body: string | undefined, now: number): Promise<unknown> {
    const { runtime } = this;
    const { runs, watches } = runtime.store;
    return new Ledger(runtime).update<JobState>(jobRef(job), async (watch, stored) => {
      // Deadlines are a tick's business. Only those that ticks have left behind are judged here, to keep the order.
      const judged = now - runtime.tick;
      const due = (stored && watches.dueOf(stored)) ?? Number.POSITIVE_INFINITY;
      const progress = progressOf(runtime, job, watch, now, due <= judged ? await readOutages(runtime) : []);
      const held = (time: number): boolean => progress.state.runs.some(({ expectedAt }) => expectedAt === time);

      progress.expectRuns(now + job.early);
      const wanted = checkIn.expectedAt;
      let row = wanted === undefined || held(wanted) ? undefined : await runs.get(job.key, wanted);
      const target = progress.more ? undefined : locate(job, progress.state, checkIn, now, row !== undefined);
      // Runs that an outage hid are left to the tick, which reports them together.
      progress.passDeadlines(judged, (run, outage) => outage !== undefined || run.expectedAt === target);
      if (target === undefined || progress.more) return decisionOf(runtime, job, progress);

      if (!held(target) && target !== wanted) row = await runs.get(job.key, target);
      const isNew = progress.checkIn(checkIn, target, row?.value);
      const decision = decisionOf(runtime, job, progress, row);
      if (isNew && body && checkIn.log) decision.writes?.push(runs.putLog(job.key, checkIn.log, body, now));
      // Moving it in the index costs two writes, and a run that ends within its grace would only move it again.
      return checkIn.kind === 'start' && due > now ? { ...decision, due: Math.min(due, progress.due()) } : decision;
    });
  }
}
