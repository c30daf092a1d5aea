import * as z from 'zod';
import { instant } from '../config/values.ts';
import { LIMITS } from '../domain/limits.ts';
import { listIncidents } from '../ledger/incidents.ts';
import type { Story } from '../store/incidents.ts';
import { type Described, describeConfig, type Part, partsOf } from './described.ts';
import { findIncident } from './read-routes.ts';
import { defineRoute } from './route.ts';

/** What `plan`, `compare`, `backtest` and `export` read. These are records as they are stored, so fields are only added. */

/** Lambda cannot return more than 6 MB, and a character may take three bytes. */
const PAGE_CHARACTERS = 1_500_000;
const STORIES_PER_PAGE = 50;

const record = <T>(description: string): z.ZodType<T> =>
  z.looseObject({}).describe(description) as unknown as z.ZodType<T>;

export const getConfig = defineRoute({
  method: 'GET',
  path: '/config',
  summary: 'What is deployed, with digests in place of the settings of providers, destinations and feeds.',
  input: z.object({ cursor: z.coerce.number().int().min(0).default(0).describe('`next` from the last page') }),
  output: z.object({
    deployment: record<Described>('Its name, mode and tick, and the renames that it remembers'),
    parts: z.array(record<Part>('A rule, job, feed, provider, destination, calendar or maintenance window')),
    next: z.string().nullable(),
  }),
  async handle(runtime, { cursor }) {
    const cursors = await runtime.store.buckets.allCursors(runtime.report);
    const all = partsOf(runtime.config, cursors);
    const parts: Part[] = [];
    for (let size = 0; size < PAGE_CHARACTERS && cursor + parts.length < all.length; ) {
      parts.push(all[cursor + parts.length] as Part);
      size += JSON.stringify(parts.at(-1)).length;
    }
    const end = cursor + parts.length;
    return { deployment: await describeConfig(runtime), parts, next: end < all.length ? String(end) : null };
  },
});

export const getDecisions = defineRoute({
  method: 'GET',
  path: '/decisions',
  summary: "Incidents with the windows that led to them and who was told. Candidates' are on a shelf of their own.",
  input: z.object({
    shelf: z.enum(['open', 'resolved', 'candidate']).default('open'),
    since: instant.optional().describe('Only those that are open, or were updated at or after this time'),
    cursor: z.string().optional().describe('`next` from the last page'),
  }),
  output: z.object({ decisions: z.array(record<Story>('An incident')), next: z.string().nullable() }),
  async handle(runtime, { shelf, since = 0, cursor }) {
    // An open incident may be old, and candidates' share one shelf, open or not.
    const query = { shelves: [shelf], since: shelf === 'resolved' ? since : 0, limit: STORIES_PER_PAGE, cursor };
    const { stories, next } = await listIncidents(runtime, query);
    const wanted = stories.filter(({ state, updatedAt }) => state === 'open' || updatedAt >= since);
    return { decisions: wanted.map(brief), next };
  },
});

export const getDecision = defineRoute({
  method: 'GET',
  path: '/decisions/:id',
  summary: 'One incident, in the form of /decisions.',
  input: z.object({ id: z.string() }),
  output: record<Story>('An incident'),
  async handle(runtime, { id }) {
    const story = await findIncident(runtime, id);
    return brief({ ...story, events: (await runtime.store.incidents.events(story)).slice(0, LIMITS.pageSize) });
  },
});

/** Without the texts that can be long, so that a page stays small. */
function brief(story: Story): Story {
  const events = story.events.map(({ evidence, summary: _, note: __, ...event }) => ({
    ...event,
    evidence: { window_end: evidence?.window_end, expected_at: evidence?.expected_at },
  }));
  return { ...story, events, evidence: {}, link: undefined, runbook: undefined };
}
