/**
 * The rules of docs/jobs.md for a job that runs every `period` on the clock, as plainly as they can be put.
 * It keeps every run for ever, works everything out afresh each time, and shares no code with the ledger.
 */
export class Model {
  runs = new Map();
  transitions = [];
  reason = undefined;
  decisions = 0;

  constructor(job, added) {
    this.job = job;
    this.next = this.slot(added) + job.period;
  }

  slot(time) {
    return time - (time % this.job.period);
  }

  run(time) {
    if (!this.runs.has(time)) this.runs.set(time, { time, attempts: [], status: 'expected' });
    return this.runs.get(time);
  }

  tick(now) {
    for (; this.next <= now; this.next += this.job.period) this.run(this.next);
    const deadline = (run) =>
      ({ expected: run.time + this.job.grace, running: run.attempts.at(-1)?.start + this.job.maxRuntime })[run.status];
    const due = [...this.runs.values()].filter((run) => deadline(run) <= now);
    for (const run of due.sort((a, b) => deadline(a) - deadline(b) || a.time - b.time)) {
      if (run.status === 'expected') this.decide(run, 'missing', run.time, now);
      else this.decide(run, 'timed_out', Math.max(deadline(run), this.newestFirst(run)[0]?.asOf ?? 0), now);
    }
  }

  checkIn({ kind, rid, count, expectedAt }, now) {
    const all = [...this.runs.values()].flatMap((run) => run.attempts.map((attempt) => ({ run, attempt })));
    const going = all.filter(({ attempt }) => !attempt.ended && attempt.start + this.job.maxRuntime >= now);
    const joinable = rid
      ? all.filter(({ attempt }) => attempt.rid === rid)
      : going.filter(() => kind !== 'start').sort((a, b) => b.attempt.start - a.attempt.start);
    const run = this.run(expectedAt ?? joinable[0]?.run.time ?? this.slot(now + this.job.early));

    const latest = run.attempts.at(-1);
    const hung = !rid && kind !== 'start' && latest?.ended === false ? latest : undefined;
    const attempt = joinable.find((each) => each.run === run)?.attempt ?? hung ?? { rid, ended: false };
    if (!run.attempts.includes(attempt)) run.attempts.push(attempt);
    if (kind === 'start') {
      if (attempt.start === undefined && !attempt.ended) run.status = 'running';
      attempt.start ??= now;
      return;
    }
    attempt.ended = true;
    if (attempt !== run.attempts.at(-1)) return;
    this.decide(run, kind === 'fail' ? 'failed' : count > 0 ? 'succeeded' : 'empty', run.time, now);
  }

  newestFirst(except = undefined) {
    const decided = [...this.runs.values()].filter((run) => run.outcome && run !== except);
    return decided.sort((a, b) => b.asOf - a.asOf || b.order - a.order);
  }

  decide(run, status, asOf, now) {
    Object.assign(run, { status, outcome: status, asOf, order: this.decisions++ });
    const outcomes = this.newestFirst().map(({ outcome }) => outcome);
    const lastAre = (count, good) =>
      outcomes.length >= count && outcomes.slice(0, count).every((outcome) => (outcome === 'succeeded') === good);
    const change = (type, reason) => {
      this.transitions.push(`${new Date(now).toISOString()} ${type} ${reason ?? 'recovered'}`);
      this.reason = reason;
    };
    if (!this.reason && lastAre(this.job.fireAfter, false)) change('opened', outcomes[0]);
    else if (this.reason && lastAre(this.job.recoverAfter, true)) change('resolved', undefined);
    else if (this.reason && lastAre(1, false) && outcomes[0] !== this.reason) change('changed', outcomes[0]);
  }
}
