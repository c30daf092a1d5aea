import type { Config, Job } from './config.ts';
import type { Observation, Trouble } from './incident.ts';
import { excuseFor, outageOver } from './job-excuses.ts';
import { isRepeat, locate } from './job-locate.ts';
import { JOB_SLOT, observeRuns, withOutcome } from './job-outcomes.ts';
import { heldRun, type JobState, NO_JOB, type Outage, withRun } from './job-state.ts';
import {
  beatOf,
  isWaiting,
  scheduleOf,
  timeOf,
  withDeadlineRenewed,
  withNextRun,
  withPeriodRestarted,
  withSchedule,
} from './job-timetable.ts';
import { attemptOf, type CheckIn, dueOf, isReport, type Run, withCheckIn, withLapse } from './run.ts';
import { OBSERVATIONS_PER_STEP, type Watch } from './watch.ts';

/** Expecting a run is one move, and judging it another. */
const MOVES_PER_STEP = 60;

export interface JobSetting {
  config: Config;
  job: Job;
  now: number;
  outages: Outage[];
}

/** Where a step begins: the state, when that was written, and the reason of the job's open incident. */
export interface Standing {
  state: JobState;
  at: number;
  reason?: string;
}

export function standingOf(watch: Watch<JobState> | undefined): Standing {
  return { state: watch?.state ?? NO_JOB, at: watch?.at ?? 0, reason: watch?.open[JOB_SLOT]?.reason };
}

interface Deadline {
  run: Run;
  at: number;
}

/** One step in a job's life: no more than a transaction can hold. */
export class JobProgress {
  state: JobState;
  readonly observations: Observation[] = [];
  /** Runs that could not be observed, with the outage that hid each. */
  readonly unknown: { run: Run; outage: Outage }[] = [];
  /** The step is full, and there is more to judge. */
  more = false;
  readonly setting: JobSetting;
  private reason: string | undefined;
  /** A stale tick must not start a new schedule in the past, where its runs would be missed already. */
  private readonly present: number;

  constructor(setting: JobSetting, { state, at, reason }: Standing) {
    const runs = state.runs.map((run) => (isWaiting(run) ? { ...run, deadline: dueOf(run) + setting.job.grace } : run));
    this.setting = setting;
    this.state = { ...state, runs };
    this.reason = reason;
    this.present = Math.max(setting.now, at);
  }

  /** A tick's work: judges every deadline that has passed. */
  tick(): void {
    this.advance(this.setting.now, this.setting.now, () => false);
  }

  /** Before a check-in: judges the deadlines up to `until`, which ticks have left behind, to keep the order. */
  makeWay(checkIn: CheckIn, until: number): void {
    const { job, now, outages } = this.setting;
    const horizon = now + job.early;
    this.advance(until, horizon, ({ run, at }) => {
      // Runs that an outage hid are left to the tick, which reports them together.
      if (outageOver(outages, job, run, at)) return true;
      const overtaken = isWaiting(run) && !beatOf(this.state) && dueOf(run) + scheduleOf(this.state).period <= horizon;
      return !overtaken && run.expectedAt === (checkIn.expectedAt ?? locate(job, this.state, checkIn, now));
    });
  }

  /** Adds a check-in to its run. False for a repeat. */
  checkIn(checkIn: CheckIn, run: Run): boolean {
    const { job, now } = this.setting;
    if (isRepeat(job, run, checkIn, now)) {
      const mayBeNew = isReport(checkIn) && !checkIn.rid && checkIn.expectedAt === undefined;
      if (mayBeNew) this.state = withDeadlineRenewed(job, this.state, now);
      return false;
    }
    const grown = this.withExcuse(withCheckIn(job, run, checkIn, now));
    // A log line is no reason to expect a run from before the job was added.
    const unasked = isWaiting(grown) && !heldRun(this.state, run.expectedAt);
    this.state = withRun(this.state, unasked ? withLapse(grown, 'excused', now) : grown);
    if (attemptOf(grown).end !== attemptOf(run).end) this.decide(grown, now);

    const isBackfill = checkIn.expectedAt !== undefined && this.heardSince(grown);
    if (isReport(checkIn) && !beatOf(this.state) && !isBackfill) {
      this.state = withPeriodRestarted(job, this.state, grown, now);
    }
    this.state = withNextRun(job, this.state, now, now) ?? this.state;
    return true;
  }

  /** When a tick must next look. */
  due(): number {
    // With a grace longer than the period, the next run needs its row before the last one's deadline.
    const unplanned = beatOf(this.state)?.next(this.state.planned ?? this.present);
    return Math.min(this.nextDeadline()?.at ?? Number.POSITIVE_INFINITY, unplanned ?? Number.POSITIVE_INFINITY);
  }

  /** Expects runs up to `horizon` and judges deadlines up to `until`, in order, each under the schedule of its time. */
  private advance(until: number, horizon: number, spares: (deadline: Deadline) => boolean): void {
    const { job, now } = this.setting;
    const spared = new Set<Run>();
    if (!this.state.schedule) this.state = withSchedule(job, this.state, this.present);
    for (let moves = 0; moves - spared.size < MOVES_PER_STEP; moves++) {
      const edited = this.state.schedule !== job.schedule || this.state.timezone !== job.timezone;
      const next = this.nextDeadline(spared);
      const passed = next && next.at <= until ? next : undefined;
      const grown = withNextRun(job, this.state, passed?.at ?? (edited ? now : horizon), now);
      if (grown) this.state = grown;
      else if (passed && spares(passed)) spared.add(passed.run);
      else if (passed) this.lapse(passed);
      else if (edited) this.state = withSchedule(job, this.state, this.present);
      else return;
      // One is left for the check-in.
      if (this.observations.length >= OBSERVATIONS_PER_STEP - 1) break;
    }
    this.more = true;
  }

  private nextDeadline(except?: Set<Run>): Deadline | undefined {
    let first: Deadline | undefined;
    for (const run of this.state.runs) {
      if (except?.has(run) || (!isWaiting(run) && run.status !== 'running')) continue;
      const { start } = attemptOf(run);
      const at = start ? start.at + this.setting.job.maxRuntime : run.deadline;
      if (!first || at < first.at) first = { run, at };
    }
    return first;
  }

  private lapse({ run: waited, at }: Deadline): void {
    const { job, outages } = this.setting;
    const run = this.withExcuse(waited);
    const outage = run.excuse ? undefined : outageOver(outages, job, run, at);
    const unheard = run.excuse ? 'excused' : 'missing';
    const lapsed = withLapse(run, outage ? 'unknown' : isWaiting(run) ? unheard : 'timed_out', at);
    if (outage) this.unknown.push({ run, outage });
    this.state = withRun(this.state, lapsed);
    this.decide(lapsed, at);
  }

  private withExcuse(run: Run): Run {
    const { config, job } = this.setting;
    return { ...run, excuse: excuseFor(config, job, timeOf(job, this.state, run)) };
  }

  private heardSince(run: Run): boolean {
    const { job } = this.setting;
    const time = timeOf(job, this.state, run);
    return this.state.runs.some((other) => other.events.some(isReport) && timeOf(job, this.state, other) > time);
  }

  private decide(run: Run, at: number): void {
    const { job } = this.setting;
    const outcomes = withOutcome(job, this.state, run, at);
    if (!outcomes) return;
    this.state = { ...this.state, outcomes };
    const seen = observeRuns(job, this.state, run, at, this.reason);
    if (!seen) return;
    this.reason = 'reason' in seen ? seen.reason : undefined;

    // Repeats in a row are folded into one, so that a long silence takes few steps.
    const [first, repeat] = this.observations.slice(-2);
    const folds = isSameTrouble(first, seen) && isSameTrouble(repeat, seen);
    if (folds) this.observations.pop();
    this.observations.push(folds ? { ...(seen as Trouble), count: (repeat.count ?? 1) + 1 } : seen);
  }
}

function isSameTrouble(one: Observation | undefined, other: Observation): one is Trouble {
  if (!one || !('reason' in one) || !('reason' in other)) return false;
  return one.reason === other.reason && one.severity === other.severity;
}
