import type { Config, Job } from '../domain/config.ts';
import type { Observation } from '../domain/incident.ts';
import { JobProgress } from '../domain/job.ts';
import { locate } from '../domain/job-locate.ts';
import { type JobState, NO_JOB, type Outage } from '../domain/job-state.ts';
import type { Run } from '../domain/run.ts';
import type { Episode, Outcome } from './outcome.ts';
import { type CheckInEntry, checkInsOf, type RecordedRun, startOf } from './recorded-runs.ts';

/** Replays recorded runs, oldest first, under a job's settings. `tick` is the deployment's time between ticks. */
export function tryJob(config: Config, job: Job, runs: RecordedRun[], until: number, tick: number): Outcome {
  const from = runs[0] ? startOf(job, runs[0]) : until;
  const unobserved = runs.filter(({ status }) => status === 'unknown');
  const outages = unobserved.map((run) => ({ from: Date.parse(run.expected_at), to: Date.parse(run.deadline) }));
  const trial = new JobTrial(config, job, outages, tick);
  trial.tickAt(from);
  for (const checkIn of checkInsOf(job, runs).filter(({ at }) => at <= until)) {
    trial.tickUntil(checkIn.at - 1);
    trial.checkIn(checkIn);
  }
  trial.tickUntil(until);
  const gaps = outages.map((outage) => ({ ...outage, cause: 'Tocsin could not take check-ins' }));
  return { from, to: until, episodes: trial.episodes, judged: runs.length, series: 1, withoutData: 0, gaps };
}

class JobTrial {
  readonly episodes: Episode[] = [];
  private readonly config: Config;
  private readonly job: Job;
  private readonly outages: Outage[];
  private readonly tick: number;
  private readonly rows = new Map<number, Run>();
  private state: JobState = NO_JOB;
  private open?: Episode;
  private due = 0;
  private now = 0;

  constructor(config: Config, job: Job, outages: Outage[], tick: number) {
    this.config = config;
    this.job = job;
    this.outages = outages;
    this.tick = tick;
  }

  /** Only the ticks that would find the job due. */
  tickUntil(until: number): void {
    for (;;) {
      const next = Math.ceil(Math.max(this.due, this.now + 1) / this.tick) * this.tick;
      if (next > until) return;
      this.tickAt(next);
    }
  }

  tickAt(now: number): void {
    this.advance(now, (progress) => {
      progress.expectRuns(now);
      progress.passDeadlines(now);
    });
  }

  checkIn({ at, event: kind, rid, count, exitStatus, expectedAt }: CheckInEntry): void {
    const checkIn = { kind, rid, count, exitStatus, expectedAt };
    this.advance(at, (progress) => {
      progress.expectRuns(at + this.job.early);
      if (progress.more) return;
      const target = locate(this.job, progress.state, checkIn, at, expectedAt !== undefined);
      progress.checkIn(checkIn, target, this.rows.get(target));
    });
  }

  private advance(now: number, work: (progress: JobProgress) => void): void {
    const { config, job, outages } = this;
    this.now = now;
    for (let more = true; more; ) {
      const progress = new JobProgress({ config, job, now, outages }, this.state, this.open?.reason);
      work(progress);
      for (const run of progress.retire()) this.rows.set(run.expectedAt, run);
      for (const seen of progress.observations) this.note(seen);
      this.state = progress.state;
      this.due = progress.due();
      more = progress.more;
    }
  }

  private note(seen: Observation): void {
    const { open, job } = this;
    if ('resolution' in seen) {
      if (open) Object.assign(open, { resolvedAt: Math.max(seen.at, open.openedAt), resolution: seen.resolution });
      this.open = undefined;
      return;
    }
    const { reason, summary, at: openedAt } = seen;
    const severity = open?.severity === 'critical' ? 'critical' : (seen.severity ?? job.severity);
    if (!open) {
      this.open = { subject: job.name, labels: job.labels, reason, severity, openedAt, changes: 0, summary };
      this.episodes.push(this.open);
    } else if (open.reason !== reason || open.severity !== severity) {
      Object.assign(open, { reason, severity, changes: open.changes + 1 });
    }
  }
}
