import type { Rule } from '../domain/config.ts';
import type { Cursor } from '../domain/cursor.ts';
import type { WatchRef } from '../domain/incident.ts';
import { named } from '../domain/policy.ts';
import type { SeriesState } from '../domain/series.ts';
import type { Watch } from '../domain/watch.ts';
import type { Bucket } from '../store/buckets.ts';
import type { Stored } from '../store/record.ts';
import { bucketOf } from '../store/watches.ts';
import type { SeriesWatches } from './judge.ts';

const nameOf = ({ owner, id }: WatchRef): string => `${owner.kind} ${owner.key} ${id}`;

/** What a tick read from its buckets, kept up to date with what it has written since. */
export class Holdings {
  readonly buckets: Map<number, Bucket>;
  private readonly series = new Map<string, SeriesWatches>();
  private readonly others = new Map<string, Stored<Watch>>();

  constructor(buckets: Map<number, Bucket>) {
    this.buckets = buckets;
    for (const { watches } of buckets.values()) for (const stored of watches) this.keep(stored);
  }

  cursorOf(rule: Rule): Cursor | undefined {
    return named(this.buckets.get(bucketOf(rule))?.cursors?.value.rules ?? {}, rule.key);
  }

  seriesOf({ key }: { key: string }): SeriesWatches {
    const watches = this.series.get(key) ?? new Map();
    this.series.set(key, watches);
    return watches;
  }

  get<State>(ref: WatchRef): Stored<Watch<State>> | undefined {
    return this.others.get(nameOf(ref)) as Stored<Watch<State>> | undefined;
  }

  keep(stored: Stored<Watch> | undefined): void {
    if (!stored) return;
    const { id, owner, state } = stored.value;
    if (!id.startsWith('series:')) this.others.set(nameOf(stored.value), stored);
    else this.seriesOf(owner).set((state as SeriesState).key, stored as Stored<Watch<SeriesState>>);
  }

  all(): Stored<Watch>[] {
    return [...[...this.series.values()].flatMap((watches) => [...watches.values()]), ...this.others.values()];
  }
}
