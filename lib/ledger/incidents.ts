import * as z from 'zod';
import { spread } from '../domain/hash.ts';
import type { SeriesState } from '../domain/series.ts';
import { MINUTE } from '../domain/time.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type Listed, orderOf, type Shelf, type Story } from '../store/incidents.ts';
import { decodeCursor, encodeCursor } from './page-cursor.ts';

/** Paging misses nothing while the index lags less than this. Pollers ask again from this long before their last poll. */
const OVERLAP = MINUTE;

export interface IncidentQuery {
  shelves: Shelf[];
  since?: number;
  limit: number;
  cursor?: string;
}

/**
 * `after` is the last entry given. `sum` is a checksum of those given since `recent`, which is as far back as the
 * index may have been behind when paging began. It is absent on the second lap.
 */
const placeSchema = z.object({
  after: z.string().min(1).max(200),
  recent: z.string().min(1).max(200),
  sum: z.number().optional(),
});
type Place = z.infer<typeof placeSchema>;

/** The stories with the repeats that only their watches have. */
export async function upToDate({ store }: Runtime, stories: Story[]): Promise<Story[]> {
  const open = stories.filter(({ state }) => state === 'open');
  const watches = await store.watches.getMany<Partial<SeriesState>>(open.map(({ watch }) => watch));
  const watchOf = new Map(open.map((story, index) => [story, watches[index]]));
  return stories.map((story) => {
    const stored = watchOf.get(story);
    const watch = stored instanceof Error ? undefined : stored?.value;
    const latest = watch?.open[story.slot];
    return latest?.id === story.id ? { ...story, ...latest, trail: watch?.state.trail } : story;
  });
}

export async function readIncident(runtime: Runtime, id: string): Promise<Story | undefined> {
  const story = /^inc_\w{1,64}$/.test(id) ? await runtime.store.incidents.get(id) : undefined;
  return story && (await upToDate(runtime, [story]))[0];
}

/** One page, ascending by `(updated_at, id)`. If entries turned up behind the reader, the recent ones are given again. */
export async function listIncidents(
  runtime: Runtime,
  query: IncidentQuery,
): Promise<{ stories: Story[]; next: string | null }> {
  const { store, clock, report } = runtime;
  const { shelves, since = 0, limit, cursor } = query;
  const start = (time: number): string => orderOf({ updatedAt: time, id: '' });
  const place = cursor
    ? decodeCursor(placeSchema, cursor)
    : { after: start(since), recent: start(Math.max(since, clock.now() - OVERLAP)), sum: 0 };
  const read = async (from: string, to?: string, most?: number): Promise<Listed[]> => {
    // One after another, so that an incident which resolves meanwhile is seen twice, not never.
    let entries: Listed[] = [];
    for (const shelf of shelves) entries = entries.concat(await store.incidents.list(shelf, { from, to, limit: most }));
    return entries.sort((a, b) => (a.order < b.order ? -1 : 1));
  };
  const sumOf = (entries: Listed[], sum: number): number =>
    entries.reduce((total, { order }) => (order >= place.recent ? total ^ spread(order) : total), sum);

  const entries = await read(`${place.after}!`, undefined, limit + 1);
  const page = entries.slice(0, limit);
  const after = page.at(-1)?.order ?? place.after;
  const sum = place.sum === undefined ? undefined : sumOf(page, place.sum);
  let next: Place | undefined = entries.length > limit ? { ...place, after, sum } : undefined;
  if (!next && cursor && sum !== undefined && sumOf(await read(place.recent, after), 0) !== sum) {
    next = { after: place.recent, recent: place.recent };
  }

  const stories = await store.incidents.getMany([...new Set(page.map(({ id }) => id))], report);
  const listed = stories.filter(({ state }) => shelves.includes(state) || shelves.includes('candidate'));
  const sorted = (await upToDate(runtime, listed)).sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1));
  return { stories: sorted, next: next ? encodeCursor(next) : null };
}

/** Every incident that the query selects, some perhaps twice. */
export async function* eachIncident(runtime: Runtime, query: Omit<IncidentQuery, 'cursor'>): AsyncGenerator<Story> {
  let cursor: string | undefined;
  do {
    const { stories, next } = await listIncidents(runtime, { ...query, cursor });
    yield* stories;
    cursor = next ?? undefined;
  } while (cursor);
}
