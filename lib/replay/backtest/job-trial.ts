import type { Config, Job } from '../../domain/config.ts';
import type { Incident } from '../../domain/incident.ts';
import { VirtualClock } from '../../io/virtual-clock.ts';
import { jobRef } from '../../ledger/jobs.ts';
import type { Platform } from '../../runtime/runtime.ts';
import { checkInsOf, type RecordedRun, startOf } from '../recorded-runs.ts';
import { openSandbox } from '../sandbox.ts';
import type { Episode, Outcome } from './outcome.ts';

/**
 * Replays recorded runs, oldest first, through the observer and the ledger under a job's settings. `tick` is the
 * deployment's time between ticks. Only the ticks that would find the job due are taken, so a month takes moments.
 */
export async function tryJob(
  config: Config,
  job: Job,
  runs: RecordedRun[],
  until: number,
  tick: number,
): Promise<Outcome> {
  const from = runs[0] ? startOf(job, runs[0]) : until;
  const clock = new VirtualClock(from);
  const episodes = new Map<string, Episode>();
  const onCommit: Platform['onCommit'] = ({ incidents }) => {
    for (const { incident, events } of incidents.filter((each) => each.incident.watch.owner.kind === 'job')) {
      const { reason = incident.reason, summary = incident.summary } = episodes.get(incident.id) ?? events[0] ?? {};
      episodes.set(incident.id, { ...episodeOf(incident), reason, summary });
    }
  };
  const { runtime, observer, checkIns } = await openSandbox({
    config: { ...config, rules: {}, feeds: {}, heartbeat: undefined, jobs: { [job.name]: { ...job, mode: 'shadow' } } },
    clock,
    tick,
    onCommit,
  });
  const { watches, notes } = runtime.store;
  const tried = runtime.config.jobs[job.name] as Job;
  const unobserved = runs.filter(({ status }) => status === 'unknown');
  const outages = unobserved.map((run) => ({ from: Date.parse(run.expected_at), to: Date.parse(run.deadline) }));
  await notes.update('sight', () => ({ outages }));

  const tickAt = async (now: number): Promise<void> => {
    clock.set(now);
    const { problems } = await observer.tick();
    if (problems.length > 0) throw new Error(`the replay of ${job.name} failed: ${problems.join('; ')}`);
  };
  const tickUntil = async (end: number): Promise<void> => {
    for (;;) {
      const stored = await watches.get(jobRef(tried));
      const due = (stored && watches.dueOf(stored)) ?? Number.POSITIVE_INFINITY;
      const next = Math.ceil(Math.max(due, clock.now() + 1) / tick) * tick;
      if (next > end) return;
      await tickAt(next);
    }
  };
  await tickAt(from);
  for (const { at, event: kind, rid, count, exitStatus, expectedAt } of checkInsOf(job, runs)) {
    if (at > until) break;
    await tickUntil(at - 1);
    clock.set(at);
    await checkIns.record(tried, { kind, rid, count, exitStatus, expectedAt });
  }
  await tickUntil(until);
  const gaps = outages.map((outage) => ({ ...outage, cause: 'Tocsin could not take check-ins' }));
  return { from, to: until, episodes: [...episodes.values()], judged: runs.length, series: 1, withoutData: 0, gaps };
}

function episodeOf(incident: Incident): Omit<Episode, 'reason' | 'summary'> {
  const { name, labels, severity, firstSeen, resolvedAt, resolution, version } = incident;
  const changes = version - (resolution ? 2 : 1);
  return { subject: name, labels, severity, openedAt: firstSeen, resolvedAt, resolution, changes };
}
