import { type Batch, type Fault, faultInLast, isFault, usablePart } from '../domain/batch.ts';
import type { Rule } from '../domain/config.ts';
import {
  answered,
  type Cursor,
  failed,
  firstWindow,
  latestWindow,
  markForgotten,
  nextWindow,
  skipTo,
} from '../domain/cursor.ts';
import { floorTo } from '../domain/time.ts';
import { windowsPerRead } from './reader.ts';

const READS_PER_TICK = 100;

/** An old window that is merely unavailable gets this many more ticks before it becomes a gap. */
const PATIENCE = 2;

/** After this many ticks that judged nothing, each further one gives up half the backlog, to get back to the present. */
const BARREN_TICKS = 10;
const TOO_SLOW: Fault = { kind: 'unavailable', message: 'older windows kept failing, and held up the newest' };

export interface Errand {
  rule: Rule;
  now: number;
  tick: number;
  read(first: number, last: number): Promise<Batch | Fault>;
  /** Judges a batch and returns the cursor after it. `more` says that later windows are still to come. */
  apply(cursor: Cursor, batch: Batch, more: boolean): Promise<Cursor>;
  hasTime(): boolean;
}

/**
 * Asks for every window since the cursor, oldest first. A rule is failing only while its newest window cannot be read,
 * and its cursor then waits. Otherwise a stretch that fails is halved until what cannot be had is found: that is a gap.
 */
export async function catchUp({ rule, now, tick, read, apply, hasTime }: Errand, start: Cursor): Promise<Cursor> {
  const latest = latestWindow(rule, now);
  const faultInNewest = (): Promise<Fault | undefined> => read(latest, latest).then(faultInLast);
  // A struggling provider is not asked for the whole backlog each tick.
  const still = start.failing && (await faultInNewest());
  if (still) return failed(rule, start, still, tick);

  let cursor = start;
  let barren = true;
  let { span, waited } = start.backlog ?? { span: windowsPerRead(start.series), waited: 0 };
  let first = Math.min(start.backlog ? nextWindow(rule, cursor) : firstWindow(rule, cursor), latest);
  for (let reads = 0; reads === 0 || (reads < READS_PER_TICK && hasTime()); reads++) {
    const next = Math.min(nextWindow(rule, cursor), latest);
    const last = Math.min(latest, next + (span - 1) * rule.every);
    const reply = await read(first, last);
    if (isFault(reply)) {
      const unavailable = reply.kind === 'unavailable';
      const justWentDown = unavailable && reads === 0 && !start.failing && !start.backlog;
      const fault = justWentDown || first === latest ? reply : await faultInNewest();
      if (fault) return failed(rule, cursor, fault, tick);
      if (first < last) {
        // The windows judged already are dropped first, since the fault may lie there.
        if (first === next) span = Math.ceil(((last - first) / rule.every + 1) / 2);
        first = next;
        continue;
      }
      if (unavailable && waited < PATIENCE) return answered(cursor, tick, { span, waited: waited + 1 });
      cursor = skipTo(rule, cursor, last, reply);
    } else {
      const usable = usablePart(markForgotten(cursor, reply));
      if (usable.length > 0) cursor = await apply(cursor, usable, last < latest);
      barren &&= cursor.window < next;
      const inLast = faultInLast(reply);
      const fault = inLast && last < latest ? await faultInNewest() : inLast;
      if (fault) return failed(rule, cursor, fault, tick);
      if (last === latest) return answered(cursor, tick);
      if (inLast) cursor = skipTo(rule, cursor, last, inLast);
      span = Math.min(2 * span, windowsPerRead(cursor.series));
    }
    first = nextWindow(rule, cursor);
  }
  if (barren && ++waited > BARREN_TICKS) {
    cursor = skipTo(rule, cursor, floorTo((cursor.window + latest) / 2, rule.every), TOO_SLOW);
  }
  return answered(cursor, tick, { span, waited });
}
