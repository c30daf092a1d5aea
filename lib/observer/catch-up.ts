import { type Batch, endOf, type Fault, usablePart } from '../domain/batch.ts';
import type { Rule } from '../domain/config.ts';
import { answered, type Cursor, failed, firstWindow, latestWindow, nextWindow, skipTo } from '../domain/cursor.ts';
import { windowsPerRead } from './reader.ts';

const READS_PER_TICK = 40;

/** A window that is merely unavailable gets this many more ticks before it becomes a gap. */
const PATIENCE = 2;

export interface Errand {
  rule: Rule;
  now: number;
  tick: number;
  read(first: number, last: number): Promise<Batch | Fault>;
  /** Judges a batch and returns the cursor after it. `more` says that later windows are still to come. */
  apply(cursor: Cursor, batch: Batch, more: boolean): Promise<Cursor>;
  hasTime(): boolean;
}

const isFault = (reply: Batch | Fault): reply is Fault => 'message' in reply;

/**
 * Asks for every window since the cursor, oldest first. While the newest window cannot be read either, the cursor
 * waits. Once it can, a stretch that still fails is narrowed down, and what cannot be had becomes a gap.
 */
export async function catchUp(errand: Errand, start: Cursor): Promise<Cursor> {
  const { rule, now, tick, read } = errand;
  const latest = latestWindow(rule, now);
  const probe = async (): Promise<Fault | undefined> => {
    const reply = await read(latest, latest);
    return isFault(reply) ? reply : reply.faults.get(0);
  };

  let cursor = start;
  let first = Math.min(firstWindow(rule, cursor), latest);
  let span = windowsPerRead(cursor.series);
  let reachable = false;
  if (start.failing && nextWindow(rule, cursor) < latest) {
    const fault = await probe();
    if (fault) return failed(cursor, fault, tick, false);
    reachable = true;
  }

  for (let reads = 0; reads < READS_PER_TICK && (reads === 0 || errand.hasTime()); reads++) {
    const next = Math.min(nextWindow(rule, cursor), latest);
    const last = Math.min(latest, next + (span - 1) * rule.every);
    const reply = await read(first, last);
    const whole = isFault(reply);
    if (!whole) {
      const usable = usablePart(reply);
      if (usable.length > 0) cursor = await errand.apply(cursor, usable, last < latest);
      if (usable.length === reply.length && last === latest) return answered(cursor, tick);
    }

    const fault = whole ? reply : reply.faults.get(reply.length - 1);
    if (fault) {
      const transient = whole && fault.kind === 'unavailable';
      const isNewest = whole ? first === latest : endOf(reply, reply.length - 1) === latest;
      if (isNewest || (transient && !start.failing)) return failed(cursor, fault, tick, false);
      // A provider that has just gone down again must not turn the whole backlog into a gap.
      const blocker = reachable && !(transient && first === last) ? undefined : await probe();
      if (blocker) return failed(cursor, blocker, tick, false);
      reachable = true;
      if (whole && first < last) {
        if (first === next) span = Math.ceil(((last - next) / rule.every + 1) / 2);
        first = next;
        continue;
      }
      if (transient && (start.failing?.stuck ?? 0) < PATIENCE) return failed(cursor, fault, tick, true);
      cursor = skipTo(rule, cursor, last, fault);
    } else {
      span = Math.min(2 * span, windowsPerRead(cursor.series));
    }
    first = nextWindow(rule, cursor);
  }
  // Out of time, with progress made. The next tick goes on from here.
  return { ...cursor, at: tick, answeredAt: tick };
}
