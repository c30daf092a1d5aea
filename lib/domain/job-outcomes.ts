import type { Job } from './config.ts';
import type { Observation } from './incident.ts';
import type { JobState, Outcome } from './job-state.ts';
import { expectedRun } from './job-timetable.ts';
import { evidenceOf, type Run, summaryOf } from './run.ts';

/** How a job's one incident follows its newest decided runs. */

export const JOB_SLOT = 'runs';

const BAD = ['missing', 'failed', 'empty', 'timed_out'];

export const runOf = ([asOf, , expectedAt = asOf]: Outcome): number => expectedAt;

/** The outcomes with this run's in its place. Undefined if the run decides nothing. */
export function withOutcome(job: Job, state: JobState, run: Run, at: number): Outcome[] | undefined {
  const { status, expectedAt } = run;
  if (status !== 'succeeded' && (!BAD.includes(status) || run.excuse)) return undefined;
  const others = state.outcomes.filter((outcome) => runOf(outcome) !== expectedAt);
  // A hung run counts as of its timeout, so that it pages even after a newer one has succeeded.
  const outcome: Outcome =
    status === 'timed_out' ? [Math.max(at, others[0]?.[0] ?? 0), status, expectedAt] : [expectedAt, status];
  if (outcome[0] < (state.floor ?? 0)) return undefined;
  const needed = Math.max(job.fireAfter, job.recoverAfter, job.critical?.fireAfter ?? 1);
  return [outcome, ...others].sort((a, b) => b[0] - a[0]).slice(0, needed + 2);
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
  const place = outcomes.findIndex((outcome) => runOf(outcome) === run.expectedAt);
  const held = state.runs.find(({ expectedAt, status }) => expectedAt === runOf(newest) && status === newest[1]);
  const shown = held ?? { ...expectedRun(job, runOf(newest)), status: newest[1] };
  const seen = { slot: JOB_SLOT, at, dueAt: at, evidence: evidenceOf(job.name, shown), summary: summaryOf(job, shown) };

  const bad = streak(BAD);
  if (bad === 0) {
    return reason && streak(['succeeded']) >= job.recoverAfter ? { ...seen, resolution: 'recovered' } : undefined;
  }
  const counts = place >= 0 && place < bad;
  if (reason ? !counts && reason === newest[1] : !counts || bad < job.fireAfter) return undefined;
  const critical = job.critical && streak(job.critical.reasons ?? BAD) >= job.critical.fireAfter;
  const episode = `${run.expectedAt}:${run.events.length + (run.dropped ?? 0)}`;
  return { ...seen, reason: newest[1], severity: critical ? 'critical' : job.severity, episode };
}
