import type { Job } from '../domain/config.ts';
import { groupBy } from '../domain/group.ts';
import type { Observation, WatchRef } from '../domain/incident.ts';
import { runOf } from '../domain/job-outcomes.ts';
import type { JobState, Outage } from '../domain/job-state.ts';
import { named, ownersOf } from '../domain/policy.ts';
import { runKey } from '../domain/run.ts';
import { iso } from '../domain/time.ts';
import type { Watch } from '../domain/watch.ts';
import { jobRef } from '../ledger/jobs.ts';
import type { Stored } from '../store/record.ts';
import type { Tick } from './tick.ts';

/** One `blind` incident for each outage of Tocsin's own. It lasts until each job that it hid has been judged again. */

const LISTED = 100;
const FOLLOWED = 5000;
const CHECKED_AT_ONCE = 50;

export interface Unseen {
  job: Job;
  expectedAt: number;
  outage: Outage;
}

interface BlindState {
  /** The newest unobserved run of each job. */
  jobs: Record<string, number>;
  total: number;
}

export async function reportBlind(tick: Tick, unseen: Unseen[]): Promise<void> {
  for (const [from, runs] of groupBy(unseen, ({ outage }) => outage.from)) {
    const ref: WatchRef = { owner: { kind: 'self', key: 'tocsin' }, id: `blind:${from}` };
    await tick.ledger.update<BlindState>(ref, (watch) => {
      const { jobs = {}, total = 0 } = watch?.state ?? {};
      const fresh = runs.filter(({ job, expectedAt }) => expectedAt > (named(jobs, job.key) ?? 0));
      const [first] = fresh;
      if (!first) return undefined;
      const newest = [...Object.entries(jobs), ...fresh.map(({ job, expectedAt }) => [job.key, expectedAt] as const)];
      const state = {
        ...watch?.state,
        jobs: Object.fromEntries([...new Map(newest)].slice(0, FOLLOWED)),
        total: total + fresh.length,
      };

      const keys = fresh.map(({ job, expectedAt }) => runKey(job.name, expectedAt));
      const listed = [...(watch?.open.blind?.evidence.runs ?? []), ...keys].slice(0, LISTED);
      const count = state.total === 1 ? '1 run is' : `${state.total} runs are`;
      const summary = `Tocsin could not take check-ins from ${iso(from)}, so the outcome of ${count} unknown`;
      const evidence = { runs: listed, total: state.total };
      const seen = { slot: 'blind', at: tick.now, dueAt: tick.now, reason: 'blind', episode: total, evidence, summary };
      return { state, observations: [{ ...seen, count: fresh.length }] };
    });
  }
}

/** Resolves the incident once every job that it lists has a newer run decided. One that is bad then has its own. */
export async function reviewBlind(tick: Tick, stored: Stored<Watch>): Promise<Stored<Watch> | undefined> {
  const { config, store } = tick.runtime;
  const watch = stored.value as Watch<BlindState>;
  const open = watch.open.blind;
  if (!open) return stored;
  const hidden = Object.entries(watch.state.jobs).filter(([key]) => ownersOf(config).jobs.has(key));
  // Usually the first job is still waiting, so the usual cost is one read.
  for (let from = 0, size = 1; from < hidden.length; from += size, size = CHECKED_AT_ONCE) {
    const some = hidden.slice(from, from + size);
    const heads = await store.watches.getMany<JobState>(some.map(([key]) => jobRef({ key })));
    const waits = some.findIndex(([, expectedAt], index) => {
      const head = heads[index];
      return (
        !head || head instanceof Error || !head.value.state.outcomes.some((outcome) => runOf(outcome) >= expectedAt)
      );
    });
    if (waits < 0) continue;
    if (from + waits === 0) return stored;
    const [key, expectedAt] = some[waits] as [string, number];
    const jobs = {
      [key]: expectedAt,
      ...Object.fromEntries(Object.entries(watch.state.jobs).filter(([other]) => other !== key)),
    };
    return tick.ledger.update(
      watch,
      (now) => (now === watch ? { state: { ...watch.state, jobs } } : undefined),
      stored as Stored<Watch<BlindState>>,
    );
  }
  const ending: Observation = {
    slot: 'blind',
    at: tick.now,
    dueAt: tick.now,
    resolution: hidden.length > 0 ? 'recovered' : 'removed',
    evidence: open.evidence,
    summary:
      hidden.length > 0
        ? 'Every job that went unobserved has been judged since'
        : 'The jobs that went unobserved are no longer watched',
  };
  return tick.ledger.update(
    watch,
    (now) => (now === watch ? { state: watch.state, observations: [ending] } : undefined),
    stored as Stored<Watch<BlindState>>,
  );
}
