import { type Batch, endOf, type Samples } from './batch.ts';
import type { Rule, Severity } from './config.ts';
import { judge, lingers, measure, type Verdict } from './verdict.ts';

/** The key of the series that stands for a whole rule: it reports when any series does. */
export const WHOLE_RULE = '*';

/** A window's end, its verdict, its value or failures, and its attempts. A window without data has no point. */
export type Point = [end: number, verdict: string, value: number | string | null, attempted?: number | string];

/** What must be remembered of a series between ticks. Only a series in trouble has any. */
export interface SeriesState {
  key: string;
  /** The rule's `source` when the series last reported. */
  source: string;
  /** The last window that was evidence. Later ones may yet land. */
  seen: number;
  /** The last window that was counted as silent. */
  judged: number;
  silent: number;
  /** How many windows have counted, and which of the last few of those breached, or were critical. */
  counted: number;
  bad: number[];
  worse: number[];
  good: number;
  /** Its silence is no news until it has reported again. */
  gone?: boolean;
  /** It fell silent along with its group. No roster lists it any more, so only its record remembers it. */
  away?: boolean;
  trail?: Point[];
}

/** One series over one batch. */
export interface Track {
  key: string;
  values: Samples;
  attempts: Samples;
  /** For one that stands for others, as a whole rule does: whether any of them reports in each window. */
  presence?: boolean[];
  /** Whether its absence counts in each window. When all vanish at once, that is one fact about the rule. */
  missed: boolean[];
  /** An entry of `expect` stands for it among others, and `missed` is whether any of those reports. */
  grouped?: boolean;
  /** Whether it had reported before the batch, or must. */
  known: boolean;
  /** It never expires. */
  expected: boolean;
}

export type Slot = 'breach' | 'silence';
export type Resolution = 'recovered' | 'manual' | 'removed' | 'expired';

/** With a `severity`, the trouble holds in `windows` windows, of which `index` is the last. Else it ends at `index`. */
export interface Finding {
  slot: Slot;
  index: number;
  windows: number;
  silent: number;
  severity?: Severity;
  resolution?: Resolution;
  /** It says nothing new: the incident was open already, at this severity. */
  repeat: boolean;
}

export interface Judgement {
  state: SeriesState;
  findings: Finding[];
  /** It stopped at `limit`, before the end of the batch. */
  more: boolean;
}

/** The severity of what is open. */
export type Standing = Partial<Record<Slot, Severity>>;

export const TRAIL = { lead: 10, head: 60, most: 180 };

export function absenceIsHealthy(rule: Rule): boolean {
  return rule.condition.kind === 'expression' || rule.noData === 'healthy';
}

export function alertsOnSilence(rule: Rule): boolean {
  return rule.condition.kind !== 'expression' && rule.noData === 'alert';
}

/** Whether, with nothing open, the series can do without a record. */
export function isCalm(rule: Rule, state: SeriesState): boolean {
  const absent = state.silent > 0 || state.away === true;
  return state.bad.length === 0 && (!absent || state.gone === true || !alertsOnSilence(rule));
}

/** After a manual close, the trouble must be shown afresh to open again. */
export function clearCounts(state: SeriesState, slot: string): SeriesState {
  return slot === 'silence' ? { ...state, silent: 0, gone: true } : { ...state, bad: [], worse: [], good: 0 };
}

/** Applies the windows that the state has not seen, in order, stopping after `limit` findings. */
export function judgeSeries(
  rule: Rule,
  batch: Batch,
  track: Track,
  before: SeriesState,
  standing: Standing,
  limit = Number.POSITIVE_INFINITY,
): Judgement {
  const seenAt = (before.seen - batch.first) / batch.step;
  const known = track.known || verdictAt(rule, track, seenAt) !== 'no_data';
  const judging = new Judging(rule, { ...track, known }, before, standing);
  const { state, findings } = judging;
  for (let index = 0; index < batch.length; index++) {
    const end = endOf(batch, index);
    if (end <= state.seen || batch.faults.has(index)) continue;
    if (findings.length >= limit) return { state, findings, more: true };
    judging.apply(index, end);
  }
  return { state, findings, more: false };
}

function verdictAt({ condition }: Rule, { values, attempts, presence }: Track, index: number): Verdict {
  const verdict = judge(condition, values[index], attempts[index]);
  return verdict === 'no_data' && presence?.[index] ? 'idle' : verdict;
}

/** Works on a copy of the state in place, since a backtest passes millions of windows through it. */
class Judging {
  readonly state: SeriesState;
  readonly findings: Finding[] = [];
  private readonly rule: Rule;
  private readonly track: Track;
  private readonly open: Standing;
  private known: boolean;

  constructor(rule: Rule, track: Track, before: SeriesState, standing: Standing) {
    this.rule = rule;
    this.track = track;
    this.open = { breach: standing.breach, silence: standing.silence };
    const quiet = !standing.breach && !standing.silence && isCalm(rule, before);
    this.known = track.known || !quiet;
    const trail = before.trail?.slice(quiet ? -TRAIL.lead : 0);
    this.state = { ...before, bad: [...before.bad], worse: [...before.worse], trail };
  }

  apply(index: number, end: number): void {
    const { rule, track, state } = this;
    const verdict = verdictAt(rule, track, index);
    // The rule has been edited to accept silence, which is not to say that the data is back.
    if (verdict === 'no_data' && this.open.silence && !alertsOnSilence(rule)) this.close('silence', index, 'removed');
    if (verdict !== 'no_data') {
      this.known = true;
      state.source = rule.source;
      this.reported(index, end, verdict);
    } else if (absenceIsHealthy(rule) && !(state.source !== rule.source && track.missed[index])) {
      this.reported(index, end, 'healthy');
    } else if (this.known && end > state.judged) {
      if (track.missed[index]) this.silent(index, end);
      else if (track.grouped) state.away = true;
    }
  }

  private reported(index: number, end: number, verdict: Verdict): void {
    const { rule, track, state, open } = this;
    state.seen = end;
    state.silent = 0;
    if (state.gone || state.away) Object.assign(state, { gone: undefined, away: undefined });
    if (open.silence) this.close('silence', index, 'recovered');
    if (track.presence?.[index] && verdict === 'idle') return;

    const value = track.values[index];
    const holds = verdict === 'healthy' && open.breach !== undefined && lingers(rule.condition, value);
    if (state.trail) this.plot(state.trail, end, holds ? 'breach' : verdict, value, track.attempts[index]);
    if (verdict === 'idle') return;

    state.counted++;
    state.good = verdict === 'healthy' && !holds ? state.good + 1 : 0;
    const bad = tally(state.bad, state.counted, verdict === 'breach', rule.fireAfter, rule.within);
    const critical = this.isCritical(index, verdict);
    if (verdict === 'breach' && (open.breach || bad)) {
      this.raise('breach', index, critical ? 'critical' : rule.severity);
    } else if (open.breach && state.good >= rule.recoverAfter) {
      this.close('breach', index, 'recovered');
    }
  }

  private isCritical(index: number, verdict: Verdict): boolean {
    const { critical, within } = this.rule;
    if (!critical) return false;
    const { values, attempts } = this.track;
    const meets = verdict === 'breach' && judge(critical.condition, values[index], attempts[index]) === 'breach';
    const { worse, counted } = this.state;
    return tally(worse, counted, meets, critical.fireAfter, Math.max(within, critical.fireAfter)) && meets;
  }

  private silent(index: number, end: number): void {
    const { rule, track, state } = this;
    state.judged = end;
    state.silent++;
    if (track.expected && state.gone) state.gone = undefined;
    const edited = state.source !== rule.source && (absenceIsHealthy(rule) || state.silent >= rule.noDataAfter);
    if (!track.expected && (edited || state.silent * rule.every >= rule.forgetAfter)) {
      for (const slot of ['breach', 'silence'] as const) this.close(slot, index, edited ? 'removed' : 'expired');
      Object.assign(state, { gone: true, seen: end });
    } else if (state.silent >= rule.noDataAfter && alertsOnSilence(rule) && !state.gone) {
      this.raise('silence', index, rule.severity);
    }
  }

  private raise(slot: Slot, index: number, wanted: Severity): void {
    const severity = this.open[slot] === 'critical' ? 'critical' : wanted;
    const repeat = this.open[slot] === severity;
    const last = this.findings[this.findings.length - 1];
    const { silent } = this.state;
    this.open[slot] = severity;
    if (repeat && last?.repeat && last.slot === slot) {
      last.index = index;
      last.silent = silent;
      last.windows++;
    } else {
      this.findings.push({ slot, index, windows: 1, silent, severity, resolution: undefined, repeat });
    }
  }

  private close(slot: Slot, index: number, resolution: Resolution): void {
    const { state } = this;
    if (slot === 'breach') Object.assign(state, clearCounts(state, slot));
    if (!this.open[slot]) return;
    this.open[slot] = undefined;
    this.findings.push({
      slot,
      index,
      windows: 1,
      silent: state.silent,
      severity: undefined,
      resolution,
      repeat: false,
    });
  }

  private plot(trail: Point[], end: number, verdict: Verdict, value?: number, attempted?: number): void {
    const shown = value === undefined ? null : measure(value);
    trail.push(attempted === undefined ? [end, verdict, shown] : [end, verdict, shown, measure(attempted)]);
    if (trail.length > TRAIL.most) trail.splice(TRAIL.head, 1);
  }
}

/** Keeps the ordinals of the last `needed` hits within the last `within` windows, and says whether there are enough. */
function tally(hits: number[], ordinal: number, hit: boolean, needed: number, within: number): boolean {
  if (hit) hits.push(ordinal);
  while (hits.length > needed || (hits[0] ?? ordinal) <= ordinal - within) hits.shift();
  return hits.length >= needed;
}
