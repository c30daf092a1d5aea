import * as z from 'zod';
import type { Cursor, RosterRef } from '../domain/cursor.ts';
import type { Watch } from '../domain/watch.ts';
import * as guards from './guards.ts';
import { RecordType, type Stored } from './record.ts';
import { type Item, type Key, readRange, type Table } from './table.ts';
import { BUCKETS, WATCH } from './watches.ts';

/** The cursors of all a bucket's rules share one item, so that a quiet rule costs a fraction of a write. */
export interface Cursors {
  rules: Record<string, Cursor>;
  /** A digest of the bucket's jobs and feeds as they were when their records were last brought into line. */
  jobs?: string;
}

export interface Bucket {
  /** Null if the item cannot be read, and so must be left as it is. */
  cursors: Stored<Cursors> | undefined | null;
  watches: Stored<Watch>[];
}

const CURSORS = new RecordType<Cursors>('cursors', guards.cursors);
const ROSTER = new RecordType<string[]>('roster', z.array(z.string()));
const ROSTER_CHUNK_CHARACTERS = 100_000;

const cursorsKey = (bucket: number): Key => ({ pk: `bucket#${bucket}`, sk: 'cursors' });

export class Buckets {
  private readonly table: Table;

  constructor(table: Table) {
    this.table = table;
  }

  /** Cursors sort first. Reading them before the watches means that no watch is older than its rule's cursor. */
  async read(bucket: number, report: (error: unknown) => void): Promise<Bucket> {
    const items = await readRange(this.table, { partition: `bucket#${bucket}` });
    const item = items.find(({ sk }) => sk === 'cursors');
    const watches = items.filter(({ sk }) => sk.startsWith('watch#'));
    return { cursors: item && (CURSORS.readAll([item], report)[0] ?? null), watches: WATCH.readAll(watches, report) };
  }

  /** Every rule's cursor, by key. */
  async allCursors(report: (error: unknown) => void): Promise<Map<string, Cursor>> {
    const items = await this.table.get(Array.from({ length: BUCKETS }, (_, bucket) => cursorsKey(bucket)));
    return new Map(CURSORS.readAll(items, report).flatMap(({ value }) => Object.entries(value.rules)));
  }

  async updateCursors(
    bucket: number,
    change: (value?: Cursors) => Cursors | undefined,
    known?: Stored<Cursors>,
  ): Promise<void> {
    await CURSORS.update(this.table, cursorsKey(bucket), change, known);
  }

  /** Undefined if it has been replaced since its cursor was read. */
  async roster(rule: string, ref: RosterRef): Promise<string[] | undefined> {
    const items = await this.table.get(rosterKeys(rule, ref));
    return items.every((item): item is Item => item !== undefined)
      ? items.flatMap((item) => ROSTER.read(item).value)
      : undefined;
  }

  /** Each roster has items of its own, which count for nothing until a cursor names them. */
  async saveRoster(rule: string, digest: string, window: number, series: string[]): Promise<RosterRef> {
    const chunks: string[][] = [];
    let size = Number.POSITIVE_INFINITY;
    for (const key of series) {
      if (size > ROSTER_CHUNK_CHARACTERS) {
        chunks.push([]);
        size = 0;
      }
      chunks.at(-1)?.push(key);
      size += key.length;
    }
    const ref = { digest, id: (window / 1000).toString(36), chunks: chunks.length };
    const puts = rosterKeys(rule, ref).map((key, index) => ROSTER.put(key, chunks[index] ?? [], undefined));
    await Promise.all(puts.map(({ item }) => this.table.commit([{ kind: 'put', item }])));
    return ref;
  }

  async dropRoster(rule: string, ref: RosterRef): Promise<void> {
    await Promise.all(rosterKeys(rule, ref).map((item) => this.table.commit([{ kind: 'delete', item }])));
  }
}

function rosterKeys(rule: string, { digest, id, chunks }: RosterRef): Key[] {
  return Array.from({ length: chunks }, (_, index) => ({ pk: `roster#${rule}`, sk: `${id}#${digest}#${index}` }));
}
