import { Buckets } from './buckets.ts';
import { Incidents } from './incidents.ts';
import { Mutes } from './mutes.ts';
import { Notes } from './notes.ts';
import { Outbox } from './outbox.ts';
import { Runs } from './runs.ts';
import type { Table, Write } from './table.ts';
import { Watches } from './watches.ts';

/** Every kind of record, on one table. */
export interface Store {
  buckets: Buckets;
  watches: Watches;
  incidents: Incidents;
  outbox: Outbox;
  runs: Runs;
  mutes: Mutes;
  notes: Notes;
  commit(writes: Write[]): Promise<boolean>;
}

export function openStore(table: Table, retention: number): Store {
  return {
    buckets: new Buckets(table),
    watches: new Watches(table, retention),
    incidents: new Incidents(table, retention),
    outbox: new Outbox(table, retention),
    runs: new Runs(table, retention),
    mutes: new Mutes(table, retention),
    notes: new Notes(table),
    commit: (writes) => table.commit(writes),
  };
}
