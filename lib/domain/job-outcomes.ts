import type { Job } from './config.ts';
import type { Observation } from './incident.ts';
import { heldRun, type JobState, type Outcome } from './job-state.ts';
import { expectedRun, timeOf } from './job-timetable.ts';
import { evidenceOf, type Run, type RunStatus, summaryOf } from './run.ts';

/** How a job's one incident follows its newest decided runs. */

export const JOB_SLOT = 'runs';

const BAD = ['missing', 'failed', 'empty', 'timed_out'];
const SPARE = { inPlace: 1, timeouts: 20 };

const runOf = ([asOf, , expectedAt = asOf]: Outcome): number => expectedAt;

/** The outcomes with this run's in its place. Undefined if the run decides nothing. */
export function withOutcome(job: Job, state: JobState, run: Run, at: number): Outcome[] | undefined {
  const { status, expectedAt } = run;
  if (status !== 'succeeded' && (!BAD.includes(status) || run.excuse)) return undefined;
  const others = state.outcomes.filter((outcome) => runOf(outcome) !== expectedAt);
  // A hung run counts as of its timeout, so that it pages even after a newer one has succeeded.
  const asOf = status === 'timed_out' ? Math.max(at, others[0]?.[0] ?? 0) : timeOf(job, state, run);
  const outcome: Outcome = asOf === expectedAt ? [asOf, status] : [asOf, status, expectedAt];
  const sorted = [outcome, ...others].sort((a, b) => b[0] - a[0]);

  // A timeout falls back to its run's place if that ends after all, so it must not push out what lies between.
  const needed = Math.max(job.fireAfter, job.recoverAfter, job.critical?.fireAfter ?? 1);
  let [inPlace, timeouts] = [0, 0];
  return sorted.filter(([, each]) => {
    if (inPlace >= needed + SPARE.inPlace) return false;
    return each === 'timed_out' ? timeouts++ < needed + SPARE.timeouts : ++inPlace > 0;
  });
}

/** What the outcomes say now that `run` has been decided at `at`. `reason` is that of the open incident. */
export function observeRuns(job: Job, state: JobState, run: Run, at: number, reason?: string): Observation | undefined {
  const { outcomes } = state;
  const [newest] = outcomes;
  if (!newest) return undefined;
  const streak = (statuses: string[]): number => {
    const broken = outcomes.findIndex(([, status]) => !statuses.includes(status));
    return broken < 0 ? outcomes.length : broken;
  };
  const showing = (shown: Run): Pick<Observation, 'slot' | 'at' | 'dueAt' | 'evidence' | 'summary'> => {
    return { slot: JOB_SLOT, at, dueAt: at, evidence: evidenceOf(job.name, shown), summary: summaryOf(job, shown) };
  };

  const status = newest[1] as RunStatus;
  const held = heldRun(state, runOf(newest));
  const newestRun = held?.status === status ? held : { ...expectedRun(job, runOf(newest)), status };

  const [bad, good] = [streak(BAD), streak(['succeeded'])];
  if (bad === 0) {
    // A new job whose success came in time, and only lost the race with a tick, has nothing to make up for.
    const raced = at <= run.deadline && run.events.some(({ kind }) => kind === 'missing');
    const blameless = raced && good === outcomes.length;
    if (!reason || (good < job.recoverAfter && !blameless)) return undefined;
    return { ...showing(run.status === 'succeeded' ? run : newestRun), resolution: 'recovered' };
  }
  const counts = outcomes.slice(0, bad).some((outcome) => runOf(outcome) === run.expectedAt);
  const isNews = reason ? counts || reason !== status : counts && bad >= job.fireAfter;
  if (!isNews) return undefined;

  const critical = job.critical && streak(job.critical.reasons ?? BAD) >= job.critical.fireAfter;
  const episode = `${run.expectedAt}:${run.events.length + (run.dropped ?? 0)}`;
  return { ...showing(newestRun), reason: status, severity: critical ? 'critical' : job.severity, episode };
}
