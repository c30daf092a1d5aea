/** The table's layout, and the four things that the store asks of it. */

export const TABLE = {
  partitionKey: 'pk',
  sortKey: 'sk',
  ttl: 'ttl',
  /** The partition key of each waiting message starts with this, which is how the stream finds new ones. */
  waiting: 'outbox#',
  /** Both are sparse and hold only keys. They lag, so they only find work: a conditional write decides. */
  indexes: [
    { name: 'due', partitionKey: { name: 'due_pk', type: 'S' }, sortKey: { name: 'due_at', type: 'N' } },
    { name: 'list', partitionKey: { name: 'list_pk', type: 'S' }, sortKey: { name: 'list_sk', type: 'S' } },
  ],
} as const;

export interface Key {
  pk: string;
  sk: string;
}

export interface Indexed {
  due_pk?: string;
  due_at?: number;
  list_pk?: string;
  list_sk?: string;
  /** In seconds. */
  ttl?: number;
}

export interface Item extends Key, Indexed {
  schema: number;
  type: string;
  /** Changes with every write. */
  rev: string;
  /** JSON, deflated if it is long. */
  body: string | Uint8Array;
}

/** `expect` is the `rev` that the item must have, or null if it must be absent. Without it, the write always holds. */
export type Write =
  { kind: 'put'; item: Item; expect?: string | null } | { kind: 'delete' | 'check'; item: Key; expect?: string | null };

export interface Range {
  index?: 'due' | 'list';
  partition: string;
  /** Bounds on the sort key, both included. */
  from?: string | number;
  to?: string | number;
  descending?: boolean;
  limit?: number;
}

export interface Page {
  /** From an index, these have only their keys. */
  items: Item[];
  next?: Record<string, unknown>;
}

export interface Table {
  /** Consistent, in the order asked. */
  get(keys: Key[]): Promise<(Item | undefined)[]>;
  /** Consistent, unless it reads an index. */
  query(range: Range, after?: Page['next']): Promise<Page>;
  /** All of the writes or none. False if a condition did not hold. If it throws, they may or may not have been made. */
  commit(writes: Write[]): Promise<boolean>;
}

export function keysOf(index: Range['index']): [partition: keyof Item, sort: keyof Item] {
  const found = TABLE.indexes.find(({ name }) => name === index);
  return found ? [found.partitionKey.name, found.sortKey.name] : [TABLE.partitionKey, TABLE.sortKey];
}

export function nameOf({ pk, sk }: Key): string {
  return `${pk} ${sk}`;
}

/** Up to `range.limit` items, over as many pages as that takes. */
export async function readRange(table: Table, range: Range): Promise<Item[]> {
  const { limit } = range;
  let items: Item[] = [];
  let after: Page['next'];
  do {
    const page = await table.query({ ...range, limit: limit && limit - items.length }, after);
    items = items.concat(page.items);
    after = page.next;
  } while (after && items.length !== limit);
  return items;
}

/** Bounds for the sort keys that start with `prefix`, which ends in `#`. */
export function startingWith(prefix: string): { from: string; to: string } {
  return { from: prefix, to: `${prefix.slice(0, -1)}$` };
}

/** A time or a sequence number, as text that sorts as it does. */
export function sortable(value: number): string {
  return String(Math.max(0, Math.floor(value))).padStart(15, '0');
}
