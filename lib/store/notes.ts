import * as z from 'zod';
import type { Outage } from '../domain/job-state.ts';
import { RecordType, type Stored } from './record.ts';
import { readRange, startingWith, type Table } from './table.ts';

/** What a deployment remembers about itself: one small item each. */

export interface Pulse {
  /** When the shard's last tick began. */
  at: number;
  shards: number;
  /** What that tick could not do. */
  problems: string[];
}

interface Contents {
  /** The names that rules and jobs have had, where those differ from their keys. */
  names: { rules: Record<string, string>; jobs: Record<string, string> };
  /** The kill switch as last seen, and its latest pause. */
  switch: { paused: boolean; changedAt?: number; seenAt?: number; pause?: { from: number; to?: number } };
  /** The latest times in which check-ins could not be taken. `ongoing` is about the last. */
  sight: { outages: Outage[]; ongoing?: boolean; reachedAt?: number };
  /** Every destination that may have waiting messages. */
  destinations: { names: string[] };
  /** When check-ins last came for jobs that are not in the configuration, by name. */
  strangers: { jobs: Record<string, number> };
}

const TYPES: { [Name in keyof Contents]: RecordType<Contents[Name]> } = {
  names: new RecordType('names', z.object({ rules: z.object({}), jobs: z.object({}) })),
  switch: new RecordType('switch', z.object({ paused: z.boolean() })),
  sight: new RecordType('sight', z.object({ outages: z.array(z.object({ from: z.number(), to: z.number() })) })),
  destinations: new RecordType('destinations', z.object({ names: z.array(z.string()) })),
  strangers: new RecordType('strangers', z.object({ jobs: z.object({}) })),
};

const PULSE = new RecordType<Pulse>(
  'pulse',
  z.object({ at: z.number(), shards: z.number(), problems: z.array(z.string()) }),
);

export type Note<Name extends keyof Contents> = Contents[Name];

export class Notes {
  private readonly table: Table;

  constructor(table: Table) {
    this.table = table;
  }

  async get<Name extends keyof Contents>(name: Name): Promise<Note<Name> | undefined> {
    return (await TYPES[name].get(this.table, { pk: 'self', sk: name }))?.value;
  }

  update<Name extends keyof Contents>(
    name: Name,
    change: (note?: Note<Name>) => Note<Name> | undefined,
  ): Promise<Note<Name> | undefined> {
    return TYPES[name].update(this.table, { pk: 'self', sk: name }, change);
  }

  /** One for each shard that there now is, by the newest tick's count. Undefined where a shard has never ticked. */
  async pulses(): Promise<(Pulse | undefined)[]> {
    const items = await readRange(this.table, { partition: 'self', ...startingWith('pulse#') });
    const stored: Stored<Pulse>[] = items.map((item) => PULSE.read(item)).sort((a, b) => b.value.at - a.value.at);
    const length = stored[0]?.value.shards ?? 1;
    return Array.from({ length }, (_, shard) => stored.find(({ item }) => item.sk === `pulse#${shard}`)?.value);
  }

  async beat(shard: number, pulse: Pulse): Promise<void> {
    const key = { pk: 'self', sk: `pulse#${shard}` };
    await PULSE.update(this.table, key, (last) => (last && last.at > pulse.at ? undefined : { ...last, ...pulse }));
  }
}
