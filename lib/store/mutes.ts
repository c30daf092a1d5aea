import type { Mute } from '../domain/mute.ts';
import * as guards from './guards.ts';
import { expiring, RecordType, remove, type Stored } from './record.ts';
import { readRange, sortable, type Table, type Write } from './table.ts';

const MUTE = new RecordType<Mute>('mute', guards.mute);

/** Sorted by their end, so that those in force are read without the rest. */
export class Mutes {
  private readonly table: Table;
  private readonly retention: number;

  constructor(table: Table, retention: number) {
    this.table = table;
    this.retention = retention;
  }

  /** Those that end after `time`. One that cannot be read mutes nothing. */
  async after(time: number, report: (error: unknown) => void): Promise<Mute[]> {
    return (await this.stored(time, report)).map(({ value }) => value);
  }

  async add(mute: Mute): Promise<void> {
    await this.table.commit([this.put(mute)]);
  }

  /** Undefined if no such mute is in force. */
  async lift(id: string, by: string, now: number, note?: string): Promise<Mute | undefined> {
    const before = (await this.stored(now, () => {})).find(({ value }) => value.id === id);
    if (!before) return undefined;
    const lifted = { ...before.value, until: now, liftedBy: by, liftedNote: note };
    return (await this.table.commit([remove(before), this.put(lifted, before)])) ? lifted : undefined;
  }

  private async stored(time: number, report: (error: unknown) => void): Promise<Stored<Mute>[]> {
    return MUTE.readAll(await readRange(this.table, { partition: 'mutes', from: sortable(time + 1) }), report);
  }

  private put(mute: Mute, before?: Stored<Mute>): Write {
    const key = { pk: 'mutes', sk: `${sortable(mute.until)}#${mute.id}` };
    return { ...MUTE.put(key, mute, before, { ttl: expiring(mute.until + this.retention) }), expect: null };
  }
}
