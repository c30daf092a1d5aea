import { type Batch, endOf, type Fault, hasSamples } from './batch.ts';
import type { Rule } from './config.ts';
import { absenceIsHealthy } from './series.ts';
import { DAY, floorTo } from './time.ts';

/** How far back missed windows and runs are judged. */
export const CATCH_UP = DAY;

const HISTORY = 60;
const GAPS = 10;
const FORGOTTEN: Fault = { kind: 'unavailable', message: 'the source no longer has these windows' };

export interface Gap {
  from: number;
  to: number;
  cause: string;
}

export interface Failing extends Fault {
  /** The first failing tick, and how many there have been. */
  since: number;
  ticks: number;
}

/** Where the reading of missed windows stands, when one tick has not finished it. */
export interface Backlog {
  /** How many windows to ask for at once. */
  span: number;
  /** Ticks spent on old windows that failed although the newest could be read. */
  waited: number;
}

/** Where the series that reported in window `seen` are listed. */
export interface RosterRef {
  digest: string;
  id: string;
  chunks: number;
}

/** How far a rule has got. Times of windows are their ends. */
export interface Cursor {
  /** The last window with a usable reply, and the last in which any series reported. */
  window: number;
  seen: number;
  /** Windows up to this one are not asked for again: they came before the present settings, or before a gap. */
  since: number;
  /** When the rule was added. Silence before that is not its concern. */
  started: number;
  /** The last tick that asked, and the last that had a usable reply. */
  at: number;
  answeredAt?: number;
  hash: string;
  source: string;
  series: number;
  roster?: RosterRef;
  /** The first letter of the worst verdict of each recent window, ending with `window`. */
  history: string;
  failing?: Failing;
  backlog?: Backlog;
  gaps?: Gap[];
}

/** The newest window that is closed and has settled. */
export function latestWindow(rule: Rule, now: number): number {
  return floorTo(now - rule.settle, rule.every);
}

export function nextWindow(rule: Rule, cursor: Cursor): number {
  return floorTo(cursor.window, rule.every) + rule.every;
}

/** The cursor to work from: a new rule's, or the stored one after edits and downtime are allowed for. */
export function resume(rule: Rule, stored: Cursor | undefined, now: number): Cursor {
  const { hash, source } = rule;
  if (!stored) {
    const window = latestWindow(rule, now) - rule.every;
    return { window, seen: window, since: window, started: now, at: 0, hash, source, series: 0, history: '' };
  }
  let cursor = stored;
  if (stored.hash !== hash) {
    cursor = { ...cursor, hash, since: Math.max(stored.since, absenceIsHealthy(rule) ? stored.window : stored.seen) };
  }
  if (stored.source !== source) cursor = { ...cursor, source, roster: undefined };

  const lastLost = floorTo(latestWindow(rule, now) - Math.max(CATCH_UP, rule.every), rule.every);
  if (cursor.window >= lastLost) return cursor;
  const cause = stored.failing?.message ?? 'not judged within 24 hours';
  return skipTo(rule, cursor, lastLost, { kind: 'unavailable', message: cause });
}

/** Whether a tick should ask: for a new window, after a failure, or while the newest window may yet land. */
export function isDue(rule: Rule, cursor: Cursor, now: number, tick: number): boolean {
  const latest = latestWindow(rule, now);
  if (latest > cursor.window) return tick >= cursor.at;
  if (latest < cursor.window || tick <= cursor.at) return false;
  const awaited = cursor.seen < latest && cursor.seen >= latest - rule.noDataAfter * rule.every;
  return cursor.failing !== undefined || (awaited && !absenceIsHealthy(rule));
}

/** The first window to ask for: some that were judged already, for the sake of series that land late. */
export function firstWindow(rule: Rule, cursor: Cursor): number {
  const overlapped = nextWindow(rule, cursor) - rule.noDataAfter * rule.every;
  return Math.max(overlapped, floorTo(cursor.since, rule.every) + rule.every);
}

/** Gives up the windows after the cursor, up to `last`, and records them as a gap. */
export function skipTo(rule: Rule, cursor: Cursor, last: number, fault: Fault): Cursor {
  const from = nextWindow(rule, cursor);
  if (last < from) return cursor;
  const letters = letterOf(fault).repeat(Math.min(HISTORY, (last - from) / rule.every + 1));
  const gaps = withGap(cursor.gaps, { from, to: last, cause: fault.message }, rule.every);
  return { ...cursor, window: last, since: last, history: (cursor.history + letters).slice(-HISTORY), gaps };
}

/**
 * A source that no longer returns a window which it gave before keeps only its newest. The missed windows before that
 * one are then lost, not silent: taking them for silence would page after each outage, or pass for a recovery.
 */
export function markForgotten(cursor: Cursor, batch: Batch): Batch {
  const seen = (cursor.seen - batch.first) / batch.step;
  if (seen < 0 || batch.faults.has(seen) || hasSamples(batch, seen)) return batch;
  const faults = new Map(batch.faults);
  for (let index = Math.ceil(seen); index < batch.length; index++) {
    if (hasSamples(batch, index)) return { ...batch, faults };
    if (endOf(batch, index) > cursor.window && !faults.has(index)) faults.set(index, FORGOTTEN);
  }
  return batch;
}

export function letterOf(fault: Fault): string {
  return fault.kind === 'partial' ? 'p' : 'e';
}

/** Adds a gap, joining it to the last if they are no more than `step` apart. */
export function withGap(gaps: Gap[] | undefined = [], gap: Gap, step: number): Gap[] {
  const last = gaps.at(-1);
  if (last && gap.from <= last.to + step) return gaps.with(-1, { ...last, to: gap.to, cause: gap.cause });
  return [...gaps, gap].slice(-GAPS);
}

/** Lays a batch's letters over the history, of which the first `known` are for windows that it has already. */
export function withHistory(history: string, letters: string[], known: number): string {
  let tail = '';
  for (const [index, letter] of letters.entries()) {
    // A source that keeps only its newest window has nothing to say of older ones.
    const before = index < known ? history.charAt(history.length - known + index) : undefined;
    tail += before === undefined || (before && 'bhi'.includes(letter)) ? letter : before;
  }
  const untouched = history.slice(Math.max(0, history.length - known + letters.length));
  return (history.slice(0, Math.max(0, history.length - known)) + tail + untouched).slice(-HISTORY);
}

export function failed(rule: Rule, cursor: Cursor, { kind, message }: Fault, tick: number): Cursor {
  const before = cursor.failing;
  // A query that has long been broken says nothing of its provider, whose outage is counted from its own start.
  const afresh = !before || (kind === 'unavailable' && before.kind !== kind && before.ticks >= rule.errorAfter);
  if (afresh) return { ...cursor, at: tick, failing: { kind, message, since: tick, ticks: 1 } };
  // A tick that runs twice counts once.
  const ticks = before.ticks + (cursor.at < tick ? 1 : 0);
  return { ...cursor, at: tick, failing: { ...before, kind, message, ticks } };
}

export function answered(cursor: Cursor, tick: number, backlog?: Backlog): Cursor {
  return { ...cursor, at: tick, answeredAt: tick, failing: undefined, backlog };
}

/** Whether one tick's result has got further than another's. */
export function isAhead(ours: Cursor, theirs: Cursor | undefined): boolean {
  return !theirs || (ours.window - theirs.window || ours.at - theirs.at || ours.seen - theirs.seen) > 0;
}
