import pMap from 'p-map';
import type { Rule } from '../domain/config.ts';
import { type Cursor, isAhead, isDue, type RosterRef, resume } from '../domain/cursor.ts';
import { groupBy } from '../domain/group.ts';
import { named, ownersOf } from '../domain/policy.ts';
import type { Cursors } from '../store/buckets.ts';
import { bucketOf } from '../store/watches.ts';
import { catchUp } from './catch-up.ts';
import type { Holdings } from './holdings.ts';
import { judgeBatch } from './judge.ts';
import type { Tick } from './tick.ts';

const names = (cursor: Cursor | undefined, { id, digest }: RosterRef): boolean =>
  cursor?.roster?.id === id && cursor.roster.digest === digest;

/** Judges the rules that are due, and stores how far each has got. Ticks may overlap: a slow rule holds up no other. */
export class RuleRunner {
  /** Rules that some tick of this process is judging now. */
  readonly busy = new Set<string>();
  /** Cursors that this process has reached. The table's may be older, until the tick that reached them ends. */
  private readonly reached = new Map<string, Cursor>();
  /** Rosters that no stored cursor may name, having been replaced or never saved, each with its rule's key. */
  private readonly spare = new Map<RosterRef, string>();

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
    if (known === null || (!known && rules.length === 0 && jobs === undefined)) return;
    const { buckets } = tick.runtime.store;
    let [before, after]: [Cursors['rules'], Cursors['rules']] = [{}, {}];
    const change = (stored: Cursors = { rules: {} }): Cursors | undefined => {
      [before, after] = [stored.rules, this.merge(tick, rules, stored.rules)];
      return after === before && jobs === undefined
        ? undefined
        : { ...stored, rules: after, jobs: jobs ?? stored.jobs };
    };
    await buckets.updateCursors(bucket, change, known);

    for (const [key, { roster }] of Object.entries(before)) {
      if (roster && !names(named(after, key), roster)) this.spare.set(roster, key);
    }
    for (const [roster, key] of [...this.spare]) {
      if (bucketOf({ key }) !== bucket || this.busy.has(key)) continue;
      const stored = names(named(after, key), roster);
      if (!stored && names(this.reached.get(key), roster)) continue;
      this.spare.delete(roster);
      if (!stored) await buckets.dropRoster(key, roster);
    }
  }

  /** The stored cursors with ours where those are ahead, and without removed rules. `stored` itself if none differs. */
  private merge(tick: Tick, rules: Rule[], stored: Cursors['rules']): Cursors['rules'] {
    const configured = ownersOf(tick.runtime.config).rules;
    // A stale tick of an older release must not remove what a newer one has just added.
    const kept = Object.entries(stored).filter(([key, { at }]) => configured.has(key) || at >= tick.slot);
    const ahead = rules.flatMap(({ key }) => {
      const ours = this.reached.get(key);
      return ours && isAhead(ours, named(stored, key)) ? [[key, ours] as const] : [];
    });
    const same = ahead.length === 0 && kept.length === Object.keys(stored).length;
    return same ? stored : Object.fromEntries([...kept, ...ahead]);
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
          if (after.roster && after.roster !== before.roster) this.spare.set(after.roster, rule.key);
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
