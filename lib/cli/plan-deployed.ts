import type { RunView } from '../api/views.ts';
import { iso } from '../domain/time.ts';
import { type Contents, contentsOf, type Described, type Part } from '../ledger/described.ts';
import type { Shelf, Story } from '../store/incidents.ts';
import type { Deployment } from './deployment.ts';

/** What the commands that change things safely read from a deployment. */

export type Api = Pick<Deployment, 'call'>;

export async function* pagesOf<Page>(
  api: Api,
  path: string,
  query: Record<string, unknown> = {},
): AsyncGenerator<Page> {
  let cursor: string | undefined;
  do {
    const page = await api.call<Page>('GET', path, { ...query, cursor });
    yield page;
    cursor = (page as { next?: string }).next ?? undefined;
  } while (cursor);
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
    for await (const { decisions } of pagesOf<{ decisions: Story[] }>(api, '/decisions', { shelf, since: iso(since) }))
      for (const story of decisions) stories.set(story.id, story);
  }
  return [...stories.values()];
}

/** A job's runs, newest first. */
export async function* eachRun(api: Api, job: string): AsyncGenerator<RunView> {
  for await (const { runs } of pagesOf<{ runs: RunView[] }>(api, `/jobs/${encodeURIComponent(job)}/runs`, {
    limit: 200,
  }))
    yield* runs;
}
