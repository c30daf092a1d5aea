import type { WatchRef } from '../domain/incident.ts';
import type { Mute } from '../domain/mute.ts';
import type { SeriesState } from '../domain/series.ts';
import { type Change, isQuiet, newWatch, type Step, step, type Watch } from '../domain/watch.ts';
import { incidentUrl } from '../runtime/links.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { MOST_CONFLICTS, type Stored } from '../store/record.ts';
import type { Write } from '../store/table.ts';

const LATE_TICKS = 5;

export interface Decision<State> extends Change<State> {
  /** More writes for the same transaction. */
  writes?: Write[];
  /** When a tick should next look, for a watch that no tick reads otherwise. */
  due?: number;
  /** With nothing open, it says no more than having no record would. */
  calm?: boolean;
  /** A later step will go on from here, in this call or not. `more` has this call take it. */
  unfinished?: boolean;
}

export type Decide<State> = (
  watch: Watch<State> | undefined,
  stored: Stored<Watch<State>> | undefined,
) => Decision<State> | undefined | Promise<Decision<State> | undefined>;

/** The only way in which an incident changes. One ledger serves one tick or one request. */
export class Ledger {
  readonly runtime: Runtime;
  private mutes?: Promise<Mute[]>;
  private linkKey?: Promise<string | undefined>;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /**
   * Commits what `decide` makes of a watch, with its transitions and their messages, in one transaction. If another
   * writer came first, it reads the watch again and decides again. `known` is the watch, or null, if already read.
   */
  async update<State>(
    ref: WatchRef,
    decide: Decide<State>,
    known?: Stored<Watch<State>> | null,
  ): Promise<Stored<Watch<State>> | undefined> {
    const { store } = this.runtime;
    let stored = known === undefined ? await store.watches.get<State>(ref) : (known ?? undefined);
    for (let conflicts = 0; conflicts < MOST_CONFLICTS; ) {
      const decision = await decide(stored?.value, stored);
      if (!decision) return stored;
      const result = await this.commit(ref, stored, decision);
      if (!result) {
        conflicts++;
        stored = await store.watches.get<State>(ref);
        continue;
      }
      stored = result.stored;
      if (result.overflow && !decision.more) return this.tend(ref, stored, decision.due);
      if (!decision.more) return stored;
    }
    throw new Error(`the record of the ${ref.owner.kind} ${ref.owner.key} kept changing while it was being written`);
  }

  /** Says what a watch has to say with no new evidence: reminders, and what a mute or shadow mode held back. */
  tend<State>(
    ref: WatchRef,
    known: Stored<Watch<State>> | undefined,
    due?: number,
  ): Promise<Stored<Watch<State>> | undefined> {
    return this.update<State>(ref, (watch) => watch && { state: watch.state, due }, known);
  }

  private async commit<State>(
    ref: WatchRef,
    before: Stored<Watch<State>> | undefined,
    decision: Decision<State>,
  ): Promise<{ stored: Stored<Watch<State>> | undefined; overflow: boolean } | undefined> {
    const { store, clock, onCommit, report } = this.runtime;
    const result = await this.step(before?.value ?? newWatch(ref, decision.state), decision);
    const { incidents, messages, attention, overflow } = result;
    const due = Number.isFinite(attention) ? Math.min(attention, decision.due ?? attention) : decision.due;
    const extra = decision.writes ?? [];
    if (incidents.length + messages.length + extra.length === 0 && !(before && store.watches.moves(before, due))) {
      const same = decision.calm
        ? isQuiet(result.watch)
        : JSON.stringify(result.watch) === JSON.stringify(before?.value);
      if (same) return { stored: before, overflow };
    }

    const watch = { ...result.watch, at: clock.now() };
    const put = store.watches.put(watch, before, due);
    const stories = await store.incidents.writes(incidents, (watch.state as Partial<SeriesState>).trail, report);
    const outbox = messages.map((message) => store.outbox.put(message));
    if (!(await store.commit([put, ...stories, ...outbox, ...extra]))) return undefined;
    onCommit(result);
    return { stored: { value: watch, item: put.item }, overflow };
  }

  private async step<State>(watch: Watch<State>, decision: Decision<State>): Promise<Step<State>> {
    const { config, clock, store, keys, url, tick, report } = this.runtime;
    const speaks = !isQuiet(watch) || (decision.observations ?? []).length > 0;
    if (speaks) {
      this.mutes ??= store.mutes.after(clock.now(), report).catch((error: unknown) => {
        this.mutes = undefined;
        throw error;
      });
      // A plain link is better than a lost alert.
      this.linkKey ??= keys.valid('link_key').then(
        ([key]) => key,
        (error: unknown) => void report(error),
      );
    }
    const [mutes, key] = speaks ? await Promise.all([this.mutes, this.linkKey]) : [];
    const now = clock.now();
    const urlOf = (id: string): string => incidentUrl(url, id, key, now);
    const change = { ...decision, more: decision.more || decision.unfinished };
    return step(watch, change, { config, now, lateAfter: LATE_TICKS * tick, mutes: mutes ?? [], urlOf });
  }
}
