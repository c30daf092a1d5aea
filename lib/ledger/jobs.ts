import type { Job } from '../domain/config.ts';
import { digest } from '../domain/hash.ts';
import type { WatchRef } from '../domain/incident.ts';
import { JobProgress, standingOf } from '../domain/job.ts';
import { locate } from '../domain/job-locate.ts';
import { retire } from '../domain/job-retire.ts';
import { heldRun, type JobState, type Outage } from '../domain/job-state.ts';
import { expectedRun } from '../domain/job-timetable.ts';
import type { CheckIn, Run } from '../domain/run.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type Stored, UnreadableRecord } from '../store/record.ts';
import type { Write } from '../store/table.ts';
import { type Decision, Ledger } from './update.ts';

interface JobDecision extends Decision<JobState> {
  /** The runs that leave the watch. */
  rows: Run[];
  writes: Write[];
  due: number;
}

interface FoundRun {
  run: Run;
  row?: Stored<Run>;
}

export function jobRef({ key }: { key: string }): WatchRef {
  return { owner: { kind: 'job', key }, id: 'runs' };
}

/** What a job's progress asks the ledger to write. `row` is a run that was read from a row of its own. */
export async function decisionOf(runtime: Runtime, progress: JobProgress, row?: Stored<Run>): Promise<JobDecision> {
  const { job, now } = progress.setting;
  const { state, rows } = retire(job, progress.state, now);
  const writes = [...rows, ...(await displacedBy(runtime, job, progress.state, rows))].map((run) =>
    runtime.store.runs.put(job.key, run, run.expectedAt === row?.value.expectedAt ? row : undefined, now),
  );
  return { state, rows, writes, observations: progress.observations, more: progress.more, due: progress.due() };
}

/** After an edit, a run can have the very key of one that `every` filed ahead of time. That one moves to a free key. */
async function displacedBy({ store }: Runtime, job: Job, state: JobState, rows: Run[]): Promise<Run[]> {
  const displaced: Run[] = [];
  for (const run of rows.filter(({ expectedAt }) => expectedAt <= (state.takenUntil ?? 0))) {
    const filed = (await store.runs.get(job.key, run.expectedAt))?.value;
    if (!filed || filed.events[0]?.at === run.events[0]?.at) continue;
    let free = run.expectedAt;
    const isHeld = (): boolean => [...state.runs, ...displaced].some(({ expectedAt }) => expectedAt === free);
    while (isHeld() || (await store.runs.get(job.key, free))) free--;
    displaced.push({ ...filed, expectedAt: free });
  }
  return displaced;
}

/** The outages so far. One that is still going on reaches to the end of time. */
export async function readOutages({ store }: Runtime, report: (error: unknown) => void): Promise<Outage[]> {
  // A page for a run that Tocsin could not see is better than no job being judged at all.
  const sight = await store.notes
    .get('sight')
    .catch((error: unknown) => (error instanceof UnreadableRecord ? void report(error) : Promise.reject(error)));
  const { outages = [], ongoing } = sight ?? {};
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
    const { config, store, tick, report } = runtime;
    return new Ledger(runtime).update<JobState>(jobRef(job), async (watch, stored) => {
      // A deadline takes effect at the first tick after it, so a check-in only judges those that a tick has missed.
      const judged = now - tick;
      const due = (stored && store.watches.dueOf(stored)) ?? Number.POSITIVE_INFINITY;
      const outages = due <= judged ? await readOutages(runtime, report) : [];
      const progress = new JobProgress({ config, job, now, outages }, standingOf(watch));
      progress.makeWay(checkIn, judged);
      if (progress.more) return decisionOf(runtime, progress);

      const { run, row } = await this.findRun(job, progress.state, checkIn, now);
      const isNew = progress.checkIn(checkIn, run);
      const decision = await decisionOf(runtime, progress, row);
      if (isNew && body && checkIn.log) decision.writes.push(store.runs.putLog(job.key, checkIn.log, body, now));
      if (watch && (await this.fileAhead(watch.state, decision))) decision.writes = [];
      // Moving it in the index costs two writes, and a run that ends within its grace would only move it again.
      return checkIn.kind === 'start' && due > now ? { ...decision, due: Math.min(due, decision.due) } : decision;
    });
  }

  /**
   * A write costs double in a transaction, so the row of a run that leaves the watch unchanged goes first, by itself.
   * Until the watch follows, the watch's copy is the one that counts. A row that exists may be newer, and is left alone.
   */
  private async fileAhead(before: JobState, { rows, writes, observations = [] }: JobDecision): Promise<boolean> {
    const alone = observations.length === 0 && writes.length === 1 && rows.some((run) => before.runs.includes(run));
    return alone && this.runtime.store.commit(writes.map((write) => ({ ...write, expect: null })));
  }

  private async findRun(job: Job, state: JobState, checkIn: CheckIn, now: number): Promise<FoundRun> {
    const onRecord = async (time: number): Promise<FoundRun | undefined> => {
      const run = heldRun(state, time);
      const row = run ? undefined : await this.runtime.store.runs.get(job.key, time);
      return run ? { run } : row && { run: row.value, row };
    };
    const named = checkIn.expectedAt === undefined ? undefined : await onRecord(checkIn.expectedAt);
    if (named) return named;
    const time = locate(job, state, checkIn, now);
    return (time === checkIn.expectedAt ? undefined : await onRecord(time)) ?? { run: expectedRun(job, time) };
  }
}
