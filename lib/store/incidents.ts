import type { Incident, IncidentEvent } from '../domain/incident.ts';
import { isCandidate } from '../domain/policy.ts';
import type { Point } from '../domain/series.ts';
import type { Step } from '../domain/watch.ts';
import * as guards from './guards.ts';
import { expiring, RecordType, type Stored } from './record.ts';
import { type Key, type Range, readRange, sortable, startingWith, type Table, type Write } from './table.ts';

/** An incident as of its last transition, with what led to it. While it is open, its watch has the latest repeats. */
export interface Story extends Incident {
  events: IncidentEvent[];
  /** How many batches of its earliest events have been moved to items of their own. */
  archived?: number;
  trail?: Point[];
}

export type Shelf = 'open' | 'resolved' | 'candidate';

/** An entry of the index: `order` sorts as `(updated_at, id)`. */
export interface Listed {
  id: string;
  order: string;
}

const STORY = new RecordType<Story>('incident', guards.story);
const ARCHIVE = new RecordType<IncidentEvent[]>('events', guards.events);
const EVENTS = { most: 60, moved: 40 };

const keyOf = (id: string): Key => ({ pk: `incident#${id}`, sk: 'incident' });

export function orderOf({ updatedAt, id }: Pick<Incident, 'updatedAt' | 'id'>): string {
  return `${sortable(updatedAt)}#${id}`;
}

export class Incidents {
  private readonly table: Table;
  private readonly retention: number;

  constructor(table: Table, retention: number) {
    this.table = table;
    this.retention = retention;
  }

  async get(id: string): Promise<Story | undefined> {
    return (await STORY.get(this.table, keyOf(id)))?.value;
  }

  async getMany(ids: string[], report: (error: unknown) => void): Promise<Story[]> {
    return STORY.readAll(await this.table.get(ids.map(keyOf)), report).map(({ value }) => value);
  }

  /** All of a story's events that are still kept, oldest first. */
  async events({ id, archived, events }: Story): Promise<IncidentEvent[]> {
    const items = archived ? await readRange(this.table, { partition: keyOf(id).pk, ...startingWith('events#') }) : [];
    return [...items.slice(0, archived).flatMap((item) => ARCHIVE.read(item).value), ...events];
  }

  /** From the index, which lags. `from` and `to` are orders. */
  async list(shelf: Shelf, range: Pick<Range, 'from' | 'to' | 'limit' | 'descending'>): Promise<Listed[]> {
    const items = await readRange(this.table, { index: 'list', partition: `incidents#${shelf}`, ...range });
    return items.map(({ pk, list_sk = '' }) => ({ id: pk.slice('incident#'.length), order: list_sk }));
  }

  /** The writes that record a step's incidents. A new one holds only if its id has never been used. */
  async writes(
    changed: Step<unknown>['incidents'],
    trail: Point[] | undefined,
    report: (error: unknown) => void,
  ): Promise<Write[]> {
    const known = changed.filter(({ events }) => events[0]?.type !== 'opened').map(({ incident }) => incident.id);
    const items = known.length > 0 ? await this.table.get(known.map(keyOf)) : [];
    return changed.flatMap(({ incident, events }) => {
      const item = items[known.indexOf(incident.id)];
      // A damaged story must not keep its incident from ending. The watch holds all that decides.
      const [before] = STORY.readAll([item], report);
      const story: Story = { ...before?.value, ...incident, events: [...(before?.value.events ?? []), ...events] };
      return this.put({ ...story, unweighed: undefined, trail: trail ?? story.trail }, item && { item });
    });
  }

  private put(story: Story, before: Pick<Stored<Story>, 'item'> | undefined): Write[] {
    const { id, state, events, archived = 0, updatedAt } = story;
    const ttl = expiring(updatedAt + this.retention);
    if (events.length > EVENTS.most) {
      const key = { pk: keyOf(id).pk, sk: `events#${sortable(archived)}` };
      const { item } = ARCHIVE.put(key, events.slice(0, EVENTS.moved), undefined, { ttl });
      const rest = { ...story, events: events.slice(EVENTS.moved), archived: archived + 1 };
      return [{ kind: 'put', item }, ...this.put(rest, before)];
    }
    const shelf: Shelf = isCandidate(story.watch.owner) ? 'candidate' : state;
    const indexed = { list_pk: `incidents#${shelf}`, list_sk: orderOf(story), ttl: state === 'open' ? undefined : ttl };
    return [STORY.put(keyOf(id), story, before, indexed)];
  }
}
