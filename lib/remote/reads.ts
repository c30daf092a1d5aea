import { type Contents, contentsOf, type Described, type Part } from '../api/described.ts';
import type { Status } from '../api/status.ts';
import type { RunView } from '../api/views.ts';
import { LIMITS } from '../domain/limits.ts';
import type { IncidentView } from '../domain/payload.ts';
import { iso } from '../domain/time.ts';
import type { Shelf, Story } from '../store/incidents.ts';
import type { Deployment } from './deployment.ts';

/** Whatever takes several calls of the API to read. */

export type Api = Pick<Deployment, 'call'>;

async function* pagesOf<Page>(api: Api, path: string, queryOf: () => object = () => ({})): AsyncGenerator<Page> {
  let cursor: string | undefined;
  do {
    const page = await api.call<Page>('GET', path, { ...queryOf(), cursor });
    yield page;
    cursor = (page as { next?: string }).next ?? undefined;
  } while (cursor);
}

/** A listing's items. A page is read only once they are wanted. */
export async function* eachOf<Item>(api: Api, path: string, field: string, query: object): AsyncGenerator<Item> {
  for await (const page of pagesOf<Record<string, Item[]>>(api, path, () => query)) yield* page[field] ?? [];
}

/** The items of a listing, to its end or until there are `most`. `query.limit` is the size of a page. */
export async function readList<Item>(
  api: Api,
  path: string,
  field: string,
  query: Record<string, unknown> = {},
  most = Number.POSITIVE_INFINITY,
): Promise<{ items: Item[]; next: string | null }> {
  const items: Item[] = [];
  const limit = (): number => Math.min(Number(query.limit ?? LIMITS.pageSize), most - items.length);
  for await (const page of pagesOf<Record<string, unknown>>(api, path, () => ({ ...query, limit: limit() }))) {
    items.push(...(page[field] as Item[]));
    if (items.length >= most) return { items, next: page.next as string | null };
  }
  return { items, next: null };
}

/** Each once, in the API's order. It repeats one that changes while it is being paged. */
export async function readIncidents(api: Api, query: Record<string, unknown>): Promise<IncidentView[]> {
  const { items } = await readList<IncidentView>(api, '/incidents', 'incidents', query);
  const order = ({ updated_at, id }: IncidentView): string => updated_at + id;
  return [...new Map(items.map((item) => [item.id, item])).values()].sort((a, b) => (order(a) < order(b) ? -1 : 1));
}

/** With every rule and job. */
export async function readWholeStatus(api: Api): Promise<Status> {
  const status = await api.call<Status>('GET', '/status');
  const total = Math.max(status.counts.rules, status.counts.jobs);
  for (let offset = LIMITS.pageSize; offset < total; offset += LIMITS.pageSize) {
    const { rules, jobs } = await api.call<Status>('GET', '/status', { offset });
    status.rules.push(...rules);
    status.jobs.push(...jobs);
  }
  return status;
}

export async function readDeployed(api: Api): Promise<Described & Contents> {
  const pages: { deployment: Described; parts: Part[] }[] = [];
  for await (const page of pagesOf<(typeof pages)[number]>(api, '/config')) pages.push(page);
  return { ...(pages[0]?.deployment as Described), ...contentsOf(pages.flatMap(({ parts }) => parts)) };
}

/** Each incident once, as it was last read. */
export async function readDecisions(api: Api, shelves: Shelf[], since: number): Promise<Story[]> {
  const stories = new Map<string, Story>();
  for (const shelf of shelves) {
    for await (const story of eachOf<Story>(api, '/decisions', 'decisions', { shelf, since: iso(since) }))
      stories.set(story.id, story);
  }
  return [...stories.values()];
}

/** A job's runs, newest first. */
export function eachRun(api: Api, job: string): AsyncGenerator<RunView> {
  return eachOf(api, `/jobs/${encodeURIComponent(job)}/runs`, 'runs', { limit: 200 });
}
