import type { Config, Job } from './config.ts';
import type { Observation } from './incident.ts';
import { hashOfRid, isRepeat } from './job-locate.ts';
import { observeRuns, withOutcome } from './job-outcomes.ts';
import { excuseFor, type JobState, type Outage, outageOver } from './job-state.ts';
import { beatOf, expectedRun, isUntouched, periodOf, withNextRun, withSchedule } from './job-timetable.ts';
import { attemptOf, type CheckIn, type Lapse, type Run, withCheckIn, withLapse } from './run.ts';
import { parseSchedule } from './schedule.ts';
import { OBSERVATIONS_PER_STEP } from './watch.ts';

const RUNS_PER_STEP = 30;
const MOST_RUNNING = 500;
const RIDS = { ended: 3, unended: 50 };

export interface JobSetting {
  config: Config;
  job: Job;
  now: number;
  outages: Outage[];
}

/** One step in a job's life: no more than a transaction can hold. */
export class JobProgress {
  state: JobState;
  observations: Observation[] = [];
  /** Runs that could not be observed, with the outage that hid each. */
  readonly unknown: { run: Run; outage: Outage }[] = [];
  /** The step is full, and there is more to judge. */
  more = false;
  private readonly setting: JobSetting;
  private reason: string | undefined;
  private work = 0;

  /** `reason` is that of the job's open incident. */
  constructor(setting: JobSetting, state: JobState, reason: string | undefined) {
    this.setting = setting;
    this.state = state;
    this.reason = reason;
  }

  /** Expects the runs up to `horizon` and one beyond, under the schedule that was in force at the time of each. */
  expectRuns(horizon: number): void {
    const { job, now } = this.setting;
    if (this.state.schedule !== job.schedule || this.state.timezone !== job.timezone) {
      if (this.state.schedule) this.generate(now);
      if (this.more) return;
      this.state = withSchedule(job, this.state, now);
    }
    this.generate(horizon);
    const runs = this.state.runs.map((run) =>
      run.status === 'expected' ? { ...run, deadline: this.deadlineOf(run) } : run,
    );
    this.state = { ...this.state, runs };
  }

  /** Judges the deadlines up to `until`, in order. `skip` passes over a run, given the outage that hides it. */
  passDeadlines(until: number, skip?: (run: Run, outage: Outage | undefined) => boolean): void {
    const { config, job, now, outages } = this.setting;
    const skipped = new Set<Run>();
    for (let judged = 0; ; judged++) {
      const { run, at } = this.nextDeadline(skipped) ?? {};
      if (!run || at === undefined || at > until) return;
      if (judged - skipped.size >= RUNS_PER_STEP || this.observations.length >= OBSERVATIONS_PER_STEP - 1) {
        this.more = true;
        return;
      }
      const { start } = attemptOf(run);
      const excuse = excuseFor(config, job, run.expectedAt);
      const outage = excuse ? undefined : outageOver(outages, start ? start.at : run.expectedAt, at);
      if (skip?.(run, outage)) {
        skipped.add(run);
        continue;
      }
      const lapse: Lapse = outage ? 'unknown' : start ? 'timed_out' : excuse ? 'excused' : 'missing';
      if (outage) this.unknown.push({ run, outage });
      this.put({ ...withLapse(job, run, lapse, at), excuse }, at);
      if (!beatOf(this.state)) this.state = withNextRun(job, this.state, now, now) ?? this.state;
    }
  }

  /** Adds a check-in to the run that `locate` named. `stored` is that run, if it has a row of its own. False for a repeat. */
  checkIn(checkIn: CheckIn, expectedAt: number, stored: Run | undefined): boolean {
    const { config, job, now } = this.setting;
    const run =
      this.state.runs.find((each) => each.expectedAt === expectedAt) ?? stored ?? expectedRun(job, expectedAt);
    if (isRepeat(job, run, checkIn, now)) return false;
    const grown = { ...withCheckIn(job, run, checkIn, now), excuse: excuseFor(config, job, expectedAt) };
    const decides = checkIn.kind !== 'log' && (checkIn.kind !== 'start' || grown.status !== run.status);
    this.put(grown, decides ? now : undefined);
    if (checkIn.kind !== 'log' && !beatOf(this.state)) this.restartPeriod(expectedAt);
    this.state = withNextRun(job, this.state, now, now) ?? this.state;
    return true;
  }

  /** Takes out the runs that nothing is waiting on. They go to rows of their own. */
  retire(): Run[] {
    const { runs, rids = [] } = this.state;
    const { job, now } = this.setting;
    const running = runs.filter(({ status }) => status === 'running');
    const kept = new Set([
      runs.at(-1),
      runs.findLast(({ expectedAt }) => expectedAt <= now + job.early),
      runs.findLast((run) => run.events.some(({ attempt }) => attempt)),
      ...runs.filter(({ status }) => status === 'expected'),
      // The oldest are the first to time out, and so to page.
      ...running.slice(0, MOST_RUNNING),
    ]);
    const retired = runs.filter((run) => !kept.has(run)).slice(0, RUNS_PER_STEP);
    if (retired.length === 0) return retired;

    const added = retired.flatMap(({ events, expectedAt }) => {
      const rid = events.findLast((event) => event.rid)?.rid;
      return rid ? [[hashOfRid(rid), expectedAt] as [string, number]] : [];
    });
    const unended = rids.length > RIDS.ended || retired.some((run) => attemptOf(run).start && !attemptOf(run).end);
    const remembered = [...rids, ...added].slice(-(unended && this.reason ? RIDS.unended : RIDS.ended));
    const left = runs.filter((run) => !retired.includes(run));
    this.state = { ...this.state, runs: left, rids: remembered.length > 0 ? remembered : undefined };
    return retired;
  }

  /** When a tick must next look. */
  due(): number {
    const { runs } = this.state;
    const last = runs.at(-1);
    // With a grace longer than the period, the next run needs its row before this one's deadline.
    const crowded = last && beatOf(this.state) && periodOf(this.state) < this.setting.job.grace;
    const following = crowded ? beatOf(this.state)?.next(last.expectedAt) : undefined;
    return Math.min(this.nextDeadline()?.at ?? Number.POSITIVE_INFINITY, following ?? Number.POSITIVE_INFINITY);
  }

  private generate(horizon: number): void {
    const { job, now } = this.setting;
    for (;;) {
      const grown = withNextRun(job, this.state, horizon, now);
      if (!grown) return;
      if (this.work++ >= RUNS_PER_STEP) {
        this.more = true;
        return;
      }
      this.state = grown;
    }
  }

  /** A job that counts from its last check-in is not late while it is running, or until a grace after it hung. */
  private deadlineOf(run: Run): number {
    const previous = beatOf(this.state)
      ? undefined
      : this.state.runs.findLast((each) => each.expectedAt < run.expectedAt);
    const { start, end } = previous ? attemptOf(previous) : {};
    const { grace, maxRuntime } = this.setting.job;
    return Math.max(run.expectedAt, start && !end ? start.at + maxRuntime : 0) + grace;
  }

  private nextDeadline(except?: Set<Run>): { run: Run; at: number } | undefined {
    let first: { run: Run; at: number } | undefined;
    for (const run of this.state.runs) {
      if (except?.has(run) || (run.status !== 'expected' && run.status !== 'running')) continue;
      const start = run.status === 'running' ? attemptOf(run).start : undefined;
      const at = start ? start.at + this.setting.job.maxRuntime : run.deadline;
      if (!first || at < first.at) first = { run, at };
    }
    return first;
  }

  /** Without a beat, a check-in sets the next deadline. The first one gives `rate(...)` its beat. */
  private restartPeriod(expectedAt: number): void {
    const { job, now } = this.setting;
    const { kind, period } = parseSchedule(this.state.schedule, this.state.timezone);
    const runs = this.state.runs.filter((run) => !isUntouched(run));
    if (kind === 'rate') {
      this.state = { ...this.state, runs, anchor: expectedAt };
      return;
    }
    const next = expectedRun(job, Math.max(now + period, (runs.at(-1)?.expectedAt ?? 0) + 1));
    this.state = { ...this.state, runs };
    this.state = { ...this.state, runs: [...runs, { ...next, deadline: this.deadlineOf(next) }] };
  }

  /** `decidedAt` is the time of an event that may decide the run. */
  private put(run: Run, decidedAt: number | undefined): void {
    const { job } = this.setting;
    const others = this.state.runs.filter(({ expectedAt }) => expectedAt !== run.expectedAt);
    this.state = { ...this.state, runs: [...others, run].sort((a, b) => a.expectedAt - b.expectedAt) };
    const outcomes = decidedAt === undefined ? undefined : withOutcome(job, this.state, run, decidedAt);
    if (!outcomes || decidedAt === undefined) return;
    this.state = { ...this.state, outcomes };
    const seen = observeRuns(job, this.state, run, decidedAt, this.reason);
    if (seen) this.note(seen);
  }

  /** Repeats in a row are folded into one, so that a long silence takes few steps. */
  private note(seen: Observation): void {
    const [before, last] = [this.observations.at(-2), this.observations.at(-1)];
    const sameAs = (other: Observation | undefined): boolean =>
      other !== undefined &&
      'reason' in other &&
      'reason' in seen &&
      other.reason === seen.reason &&
      other.severity === seen.severity;
    if (sameAs(before) && sameAs(last) && last && 'reason' in last && 'reason' in seen) {
      this.observations = this.observations.with(-1, { ...seen, count: (last.count ?? 1) + 1 });
    } else {
      this.observations = [...this.observations, seen];
    }
    this.reason = 'reason' in seen ? seen.reason : undefined;
  }
}
