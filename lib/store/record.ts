import { randomUUID } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type * as z from 'zod';
import { SECOND } from '../domain/time.ts';
import { type Indexed, type Item, type Key, nameOf, type Table, type Write } from './table.ts';

/** Raised only for a change that an older release could not work on. Adding a field or a type leaves it alone. */
const SCHEMA = 1;

/** Writes are paid for by the kilobyte. Below this, deflating costs more time than it saves money. */
const DEFLATE_ABOVE = 2500;

const INDEXED = ['due_pk', 'due_at', 'list_pk', 'list_sk', 'ttl'] as const;

/** A record as it was read. Writing it back through `put` is conditional on that, and keeps what is not understood. */
export interface Stored<T> {
  value: T;
  item: Item;
}

export class UnreadableRecord extends Error {
  override name = 'UnreadableRecord';

  constructor(item: Item, why: string) {
    super(`the record "${nameOf(item)}" cannot be read: ${why}`);
  }
}

export type Put = Extract<Write, { kind: 'put' }>;

export class RecordType<T> {
  readonly type: string;
  private readonly guard: z.ZodType;

  /** `guard` checks what this release cannot do without. The value is kept as it was stored, unknown fields and all. */
  constructor(type: string, guard: z.ZodType) {
    this.type = type;
    this.guard = guard;
  }

  read(item: Item): Stored<T> {
    if (item.type !== this.type || typeof item.rev !== 'string')
      throw new UnreadableRecord(item, `it is no ${this.type}`);
    let value: unknown;
    try {
      value = JSON.parse(typeof item.body === 'string' ? item.body : inflateRawSync(item.body).toString());
    } catch {
      throw new UnreadableRecord(item, 'its body is not JSON');
    }
    const [issue] = this.guard.safeParse(value).error?.issues ?? [];
    if (issue) throw new UnreadableRecord(item, `${issue.path.join('.')}: ${issue.message}`);
    return { value: value as T, item };
  }

  /** Those of the items that can be read. Each of the others goes to `report`. */
  readAll(items: (Item | undefined)[], report: (error: unknown) => void): Stored<T>[] {
    return items.flatMap((item) => {
      try {
        return item ? this.read(item) : [];
      } catch (error) {
        report(error);
        return [];
      }
    });
  }

  async get(table: Table, key: Key): Promise<Stored<T> | undefined> {
    const [item] = await table.get([key]);
    return item && this.read(item);
  }

  /** Holds only if the item is still as `before` found it, or still absent. */
  put(key: Key, value: T, before: { item: Item } | undefined, indexed: Indexed = {}): Put {
    const json = JSON.stringify(value);
    const body = json.length > DEFLATE_ABOVE ? deflateRawSync(json) : json;
    const schema = Math.max(SCHEMA, before?.item.schema ?? 0);
    const item: Item = { ...before?.item, ...key, schema, type: this.type, rev: randomUUID().slice(-12), body };
    for (const name of INDEXED) {
      if (indexed[name] !== undefined) Object.assign(item, { [name]: indexed[name] });
      else if (name in item) delete item[name];
    }
    return { kind: 'put', item, expect: before?.item.rev ?? null };
  }

  /** Reads, changes and writes one record, again if another writer came between. `change` may decline. */
  async update(
    table: Table,
    key: Key,
    change: (value?: T) => T | undefined,
    known?: Stored<T>,
  ): Promise<T | undefined> {
    for (let tries = 0; tries < MOST_CONFLICTS; tries++) {
      const before = (tries === 0 && known) || (await this.get(table, key));
      const value = change(before?.value);
      if (value === undefined) return before?.value;
      if (await table.commit([this.put(key, value, before)])) return value;
    }
    throw new Error(`the record "${nameOf(key)}" kept changing while it was being written`);
  }
}

export const MOST_CONFLICTS = 30;

export function remove({ item }: { item: Item }): Write {
  return { kind: 'delete', item, expect: item.rev };
}

export function expiring(at: number): number {
  return Math.ceil(at / SECOND);
}
