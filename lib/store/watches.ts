import { spread } from '../domain/hash.ts';
import type { WatchRef } from '../domain/incident.ts';
import { LIMITS } from '../domain/limits.ts';
import type { Owner } from '../domain/policy.ts';
import { isQuiet, type Watch } from '../domain/watch.ts';
import * as guards from './guards.ts';
import { expiring, type Put, RecordType, type Stored } from './record.ts';
import { type Item, type Key, readRange, type Table } from './table.ts';

/** Owners are spread over this many buckets for good, and shards divide the buckets among them. */
export const BUCKETS = LIMITS.shards;

/** A job with nothing to wait for stays in the index, since that is how a removed one is found. */
const NEVER = 8e15;

export const WATCH = new RecordType<Watch>('watch', guards.watch);

export function bucketOf({ key }: Pick<Owner, 'key'>): number {
  // A candidate shares its rule's bucket, so that one tick judges both.
  return spread(key.replace(/@candidate$/, '')) % BUCKETS;
}

/** Most watches lie in their bucket's partition, which each tick reads. Those of jobs and feeds are many and idle. */
function isIndexed({ owner, id }: WatchRef): boolean {
  return owner.kind === 'job' || id.startsWith('group:');
}

function keyOf(ref: WatchRef): Key {
  const { owner, id } = ref;
  if (isIndexed(ref)) return { pk: `${owner.kind}#${owner.key}`, sk: `watch#${id}` };
  return { pk: `bucket#${bucketOf(owner)}`, sk: `watch#${owner.kind}#${owner.key}#${id}` };
}

export class Watches {
  private readonly table: Table;
  private readonly retention: number;

  constructor(table: Table, retention: number) {
    this.table = table;
    this.retention = retention;
  }

  async get<State>(ref: WatchRef): Promise<Stored<Watch<State>> | undefined> {
    return (await WATCH.get(this.table, keyOf(ref))) as Stored<Watch<State>> | undefined;
  }

  /** In the order asked: each a watch, undefined if there is none, or the error that reading it gave. */
  async getMany<State>(refs: WatchRef[]): Promise<(Stored<Watch<State>> | Error | undefined)[]> {
    const items = await this.table.get(refs.map(keyOf));
    return items.map((item) => {
      let failure: Error | undefined;
      const [stored] = WATCH.readAll([item], (error) => {
        failure = error as Error;
      });
      return failure ?? (stored as Stored<Watch<State>> | undefined);
    });
  }

  /** The indexed watches of a bucket that wanted a look by `until`, longest waiting first. */
  async due(bucket: number, until: number, report: (error: unknown) => void, limit?: number): Promise<Stored<Watch>[]> {
    const to = Math.min(until, NEVER);
    const keys = await readRange(this.table, { index: 'due', partition: `due#${bucket}`, to, limit });
    const items = keys.length > 0 ? await this.table.get(keys) : [];
    const stillDue = (item: Item | undefined): boolean => item?.type === WATCH.type && (item.due_at ?? NEVER + 1) <= to;
    return WATCH.readAll(items.filter(stillDue), report);
  }

  /** `due` is when a tick should next look at it: undefined if it is done with, infinity if it only waits. */
  put(watch: Watch, before: Stored<Watch> | undefined, due: number | undefined): Put {
    if (!isIndexed(watch)) return WATCH.put(keyOf(watch), watch, before);
    const done = due === undefined && isQuiet(watch);
    const indexed = done
      ? { ttl: expiring(watch.at + this.retention) }
      : { due_pk: `due#${bucketOf(watch.owner)}`, due_at: Math.min(due ?? NEVER, NEVER) };
    return WATCH.put(keyOf(watch), watch, before, indexed);
  }

  /** The `due` that a watch was stored with. */
  dueOf({ item }: Stored<Watch>): number | undefined {
    return item.due_at === NEVER ? Number.POSITIVE_INFINITY : item.due_at;
  }

  /** Whether storing it with this `due` would move it in the index. */
  moves(stored: Stored<Watch>, due: number | undefined): boolean {
    const waits = isQuiet(stored.value) ? undefined : Number.POSITIVE_INFINITY;
    return isIndexed(stored.value) && this.dueOf(stored) !== (due ?? waits);
  }
}
