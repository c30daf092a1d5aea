import type { Job } from '../domain/config.ts';
import { groupBy } from '../domain/group.ts';
import type { Ending, WatchRef } from '../domain/incident.ts';
import type { JobState, Outage } from '../domain/job-state.ts';
import { isWaiting } from '../domain/job-timetable.ts';
import { named, ownersOf } from '../domain/policy.ts';
import { runKey } from '../domain/run.ts';
import { iso } from '../domain/time.ts';
import type { Watch } from '../domain/watch.ts';
import { jobRef } from '../ledger/jobs.ts';
import type { Decision } from '../ledger/update.ts';
import type { Stored } from '../store/record.ts';
import type { Tick } from './tick.ts';

/** One `blind` incident for each outage of Tocsin's own. It lasts until each job that it hid has been judged again. */

const SLOT = 'blind';
const LISTED = 100;
/** Even with the longest names, this many fit in one item. */
const FOLLOWED = 1000;

export interface Unseen {
  job: Job;
  expectedAt: number;
  /** The run's place among the job's outcomes. */
  time: number;
  outage: Outage;
}

interface BlindState {
  /** The time of each job's newest unobserved run. */
  jobs: Record<string, number>;
  total: number;
  /** How far the outage is known to reach. */
  until: number;
  /** A job that had yet to be judged at the last look. While that is so, the others need not be read. */
  awaited?: string;
}

/** Returns the keys of the jobs whose runs could not be reported. */
export async function reportBlind(tick: Tick, unseen: Unseen[]): Promise<Set<string>> {
  const unreported = new Set<string>();
  for (const [from, runs] of groupBy(unseen, ({ outage }) => outage.from)) {
    const ref: WatchRef = { owner: { kind: 'self', key: 'tocsin' }, id: `blind:${from}` };
    const stored = await tick.attempt(() => tick.ledger.update<BlindState>(ref, (watch) => listing(tick, watch, runs)));
    if (!stored) for (const { job } of runs) unreported.add(job.key);
  }
  return unreported;
}

function listing(
  { now }: Tick,
  watch: Watch<BlindState> | undefined,
  runs: Unseen[],
): Decision<BlindState> | undefined {
  const fresh = runs.filter(({ job, time }) => time > (named(watch?.state.jobs ?? {}, job.key) ?? 0));
  const [first] = fresh;
  if (!first) return undefined;
  const jobs = new Map(Object.entries(watch?.state.jobs ?? {}));
  for (const { job, time } of fresh) if (jobs.size < FOLLOWED || jobs.has(job.key)) jobs.set(job.key, time);

  const earlier = watch?.open[SLOT];
  const total = (earlier ? watch.state.total : 0) + fresh.length;
  const keys = fresh.map(({ job, expectedAt }) => runKey(job.name, expectedAt));
  const evidence = { runs: [...(earlier?.evidence.runs ?? []), ...keys].slice(0, LISTED), total };
  const count = total === 1 ? '1 run is' : `${total} runs are`;
  const summary = `Tocsin could not take check-ins from ${iso(first.outage.from)}, so the outcome of ${count} unknown`;
  const episode = runKey(first.job.key, first.expectedAt);
  return {
    state: { ...watch?.state, jobs: Object.fromEntries(jobs), total, until: Math.min(first.outage.to, now) },
    observations: [
      { slot: SLOT, at: now, dueAt: now, reason: 'blind', episode, evidence, summary, count: fresh.length },
    ],
  };
}

/** Resolves the incident once every job that it lists has a newer run decided. One that is bad then has its own. */
export async function reviewBlind(tick: Tick, stored: Stored<Watch>): Promise<Stored<Watch> | undefined> {
  const review = async (watch: Watch<BlindState> | undefined): Promise<Decision<BlindState> | undefined> => {
    const open = watch?.open[SLOT];
    if (!open) return undefined;
    const { state } = watch;
    const keys = Object.keys(state.jobs).filter((key) => ownersOf(tick.runtime.config).jobs.has(key));
    const awaited = keys.filter((key) => key === state.awaited);
    if ((await sinceOutage(tick, state, awaited)).includes(undefined)) return undefined;

    const statuses = await sinceOutage(tick, state, keys);
    if (statuses.includes(undefined)) return { state: { ...state, awaited: keys[statuses.indexOf(undefined)] } };
    const seen = { slot: SLOT, at: tick.now, dueAt: tick.now, evidence: open.evidence };
    return { state, observations: [{ ...seen, ...endingFor(statuses) }] };
  };
  return tick.ledger.update(stored.value, review, stored as Stored<Watch<BlindState>>);
}

/** For each job, the status of its newest run, if that has been decided since the ones that went unobserved. */
async function sinceOutage({ runtime }: Tick, blind: BlindState, keys: string[]): Promise<(string | undefined)[]> {
  const heads =
    keys.length > 0 ? await runtime.store.watches.getMany<JobState>(keys.map((key) => jobRef({ key }))) : [];
  return keys.map((key, index) => {
    const head = heads[index];
    if (!head || head instanceof Error) return undefined;
    const { runs, outcomes } = head.value.state;
    // A run of the outage that is still within its grace would open the incident again.
    if (runs.some((run) => isWaiting(run) && run.expectedAt <= blind.until)) return undefined;
    return outcomes.find(([asOf]) => asOf >= (blind.jobs[key] ?? 0))?.[1];
  });
}

function endingFor(statuses: (string | undefined)[]): Pick<Ending, 'resolution' | 'summary'> {
  if (statuses.length === 0) {
    return { resolution: 'removed', summary: 'The jobs that went unobserved are no longer watched' };
  }
  const summary = 'Every job that went unobserved has been judged since';
  if (statuses.includes('succeeded')) return { resolution: 'recovered', summary };
  return { resolution: 'expired', summary: `${summary}, and none has succeeded` };
}
