import pMap from 'p-map';
import type { Rule } from '../domain/config.ts';
import { type Cursor, isAhead, isDue, type RosterRef, resume } from '../domain/cursor.ts';
import { groupBy } from '../domain/group.ts';
import { named, ownersOf } from '../domain/policy.ts';
import type { Cursors } from '../store/buckets.ts';
import { catchUp } from './catch-up.ts';
import type { Holdings } from './holdings.ts';
import { judgeBatch } from './judge.ts';
import type { Tick } from './tick.ts';

const sameRoster = (a?: RosterRef, b?: RosterRef): boolean => a?.id === b?.id && a?.digest === b?.digest;

/** Judges the rules that are due, and stores how far each has got. Ticks may overlap: a slow rule holds up no other. */
export class RuleRunner {
  /** Rules that some tick of this process is judging now. */
  readonly busy = new Set<string>();
  /** Cursors that this process has reached. The table's may be older, until the tick that reached them ends. */
  private readonly reached = new Map<string, Cursor>();
  /** Rosters that this process has written, and that no stored cursor may have come to name. */
  private readonly written = new Map<string, RosterRef[]>();

  cursorOf(rule: Rule, holdings: Holdings): Cursor | undefined {
    const [stored, reached] = [holdings.cursorOf(rule), this.reached.get(rule.key)];
    return reached && isAhead(reached, stored) ? reached : stored;
  }

  /** Returns the rules that it asked about. */
  async run(tick: Tick, rules: Rule[], holdings: Holdings): Promise<Rule[]> {
    const due: { rule: Rule; cursor: Cursor }[] = [];
    for (const rule of rules) {
      const stored = this.cursorOf(rule, holdings);
      const cursor = resume(rule, stored, tick.now);
      // A new rule starts from now, even if this tick has no time to ask about it.
      if (!stored) this.reached.set(rule.key, cursor);
      if (this.busy.has(rule.key) || !isDue(rule, cursor, tick.now, tick.slot)) continue;
      this.busy.add(rule.key);
      due.push({ rule, cursor });
    }

    const asked: Rule[] = [];
    const judge = async ({ rule, cursor }: { rule: Rule; cursor: Cursor }): Promise<void> => {
      if (!tick.mayCall()) tick.incomplete = true;
      else if (await tick.attempt(() => this.judge(tick, rule, cursor, holdings))) asked.push(rule);
      this.busy.delete(rule.key);
    };
    // Those asked longest ago go first, so that ticks which run out of time starve none.
    due.sort((a, b) => a.cursor.at - b.cursor.at);
    const groups = [...groupBy(due, ({ rule }) => rule.provider)];
    await Promise.all(
      groups.map(([name, own]) => pMap(own, judge, { concurrency: tick.reader.providerOf(name).concurrency })),
    );
    return asked;
  }

  /** Writes one bucket's cursors, if any has moved. `jobs` is its new mark, if that has changed. */
  async save(tick: Tick, bucket: number, rules: Rule[], holdings: Holdings, jobs: string | undefined): Promise<void> {
    const known = holdings.buckets.get(bucket)?.cursors;
    if (known === null) return;
    const { store, config } = tick.runtime;
    const configured = ownersOf(config).rules;
    const written = rules.flatMap(({ key }) => (this.written.get(key) ?? []).map((ref) => [key, ref] as const));
    let before: Cursors['rules'] = {};
    let after = before;
    const merge = (stored: Cursors = { rules: {} }): Cursors | undefined => {
      // A stale tick of an older release must not remove what a newer one has just added.
      const kept = Object.entries(stored.rules).filter(([key, { at }]) => configured.has(key) || at >= tick.slot);
      const merged = Object.fromEntries(kept);
      let changed = kept.length < Object.keys(stored.rules).length || jobs !== undefined;
      for (const { key } of rules) {
        const [theirs, ours] = [named(stored.rules, key), this.reached.get(key)];
        if (!ours || !isAhead(ours, theirs)) continue;
        merged[key] = ours;
        changed = true;
      }
      [before, after] = [stored.rules, merged];
      return changed ? { ...stored, rules: merged, jobs: jobs ?? stored.jobs } : undefined;
    };
    await store.buckets.updateCursors(bucket, merge, known);

    const replaced = Object.entries(before).flatMap(([key, { roster }]) => (roster ? [[key, roster] as const] : []));
    for (const [key, ref] of [...replaced, ...written]) {
      if (this.busy.has(key)) continue;
      this.written.delete(key);
      const current = [named(after, key), this.reached.get(key)];
      if (!current.some((cursor) => sameRoster(cursor?.roster, ref))) await store.buckets.dropRoster(key, ref);
    }
  }

  private async judge(tick: Tick, rule: Rule, start: Cursor, holdings: Holdings): Promise<true> {
    const { now, slot, reader, runtime } = tick;
    const reach = (cursor: Cursor): Cursor => {
      this.reached.set(rule.key, cursor);
      return cursor;
    };
    const cursor = await catchUp(
      {
        rule,
        now,
        tick: slot,
        read: (first, last) => reader.read(rule, first, last, runtime.clock.now(), tick.timeout),
        apply: async (before, batch, more) => {
          const after = await judgeBatch(tick, rule, holdings.seriesOf(rule), before, batch, more);
          if (after.roster && after.roster !== before.roster) {
            this.written.set(rule.key, [...(this.written.get(rule.key) ?? []), after.roster]);
          }
          return reach(after);
        },
        hasTime: () => tick.mayCall(),
      },
      start,
    );
    reach(cursor);
    return true;
  }
}
