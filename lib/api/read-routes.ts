import * as z from 'zod';
import { instant } from '../config/values.ts';
import { type Incident, viewOf } from '../domain/incident.ts';
import { LIMITS } from '../domain/limits.ts';
import { matches } from '../domain/mute.ts';
import { type IncidentView, incidentViewSchema } from '../domain/payload.ts';
import { named } from '../domain/policy.ts';
import { listIncidents, readIncident } from '../ledger/incidents.ts';
import { listMessages } from '../ledger/messages.ts';
import { decodeCursor, encodeCursor } from '../ledger/page-cursor.ts';
import { listRuns } from '../ledger/runs.ts';
import { incidentUrl } from '../runtime/links.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Story } from '../store/incidents.ts';
import { explain, heldSchema, incidentHolds, messageHolds } from './holds.ts';
import { defineRoute, Refusal, type ReplyOf } from './route.ts';
import { readStatus, statusSchema } from './status.ts';
import {
  messageSchema,
  messageView,
  muteSchema,
  muteView,
  runSchema,
  runView,
  transitionSchema,
  transitionView,
} from './views.ts';

/** Lambda cannot return more than 6 MB, so a page of runs has at most this many logs. */
const LOGS_PER_PAGE = 80;

const limit = z.coerce.number().int().min(1).max(LIMITS.pageSize);
const paging = { limit: limit.default(100), cursor: z.string().optional().describe('`next` from the last page') };
const next = z.string().nullable();

export function incidentView({ url }: Runtime, incident: Incident): IncidentView {
  return viewOf(incident, incidentUrl(url, incident.id, undefined, 0));
}

export async function findIncident(runtime: Runtime, id: string): Promise<Story> {
  const story = await readIncident(runtime, id);
  if (!story) throw new Refusal(404, `there is no incident ${id.slice(0, 80)}`);
  return story;
}

/** An incident keeps the name that it opened under, and a feed's has the name that the feed gave. */
function isOf({ config }: Runtime, story: Story, kind: 'rule' | 'job', name: string): boolean {
  const { labels, watch } = story;
  const own = watch.owner.kind === kind ? story.name : story.remote?.[kind];
  if (own === name || (kind === 'job' && own === `${name}-${labels.tenant}`)) return true;
  return matches(config, { [`${kind}s`]: [name] }, { owner: watch.owner, labels });
}

export const getIncidents = defineRoute({
  method: 'GET',
  path: '/incidents',
  summary: 'List incidents, ascending by (updated_at, id). One may be given twice.',
  input: z.object({
    state: z.enum(['open', 'resolved', 'all']).default('open'),
    since: instant.optional().describe('Only those updated at or after this time'),
    rule: z.string().optional().describe("Only this rule's, under any of its names. A page may then be empty"),
    job: z.string().optional().describe("Only this job's, and its tenants'"),
    explain,
    ...paging,
  }),
  output: z.object({ incidents: z.array(incidentViewSchema.extend({ held: heldSchema })), next }),
  async handle(runtime, { state, rule, job, explain, ...query }) {
    const page = await listIncidents(runtime, { ...query, shelves: state === 'all' ? ['open', 'resolved'] : [state] });
    const heldOf = explain ? await incidentHolds(runtime) : undefined;
    const incidents = page.stories
      .filter((story) => (!rule || isOf(runtime, story, 'rule', rule)) && (!job || isOf(runtime, story, 'job', job)))
      .map((story) => ({ ...incidentView(runtime, story), held: heldOf?.(story) }));
    return { incidents, next: page.next };
  },
});

export const getIncident = defineRoute({
  method: 'GET',
  path: '/incidents/:id',
  summary: "One incident's transitions and messages.",
  input: z.object({ id: z.string() }),
  output: z.object({
    incident: incidentViewSchema,
    evidence: transitionSchema.shape.evidence.describe('The latest'),
    transitions: z.array(transitionSchema),
    actions: z.array(transitionSchema).describe('What people did that made no transition'),
    messages: z.array(messageSchema),
    windows: z
      .array(z.array(z.union([z.number(), z.string(), z.null()]).optional()))
      .describe(
        "A series' first and latest windows: the end in epoch milliseconds, verdict, value or failures, attempts",
      ),
  }),
  async handle(runtime, { id }) {
    const story = await findIncident(runtime, id);
    const [events, messages] = await Promise.all([
      runtime.store.incidents.events(story),
      runtime.store.outbox.about(story),
    ]);
    const isTransition = ({ type }: { type: string }): boolean => ['opened', 'changed', 'resolved'].includes(type);
    return {
      incident: incidentView(runtime, story),
      evidence: story.evidence,
      transitions: events.filter(isTransition).map(transitionView),
      actions: events.filter((event) => !isTransition(event)).map(transitionView),
      messages: messages.slice(-LIMITS.pageSize).map(({ value }) => messageView(value)),
      windows: story.trail ?? [],
    };
  },
});

export type StoryView = ReplyOf<typeof getIncident>;

export const getRuns = defineRoute({
  method: 'GET',
  path: '/jobs/:job/runs',
  summary: `A job's runs, newest first. The newest ${LOGS_PER_PAGE} logs of a page are included.`,
  input: z.object({ job: z.string(), ...paging }),
  output: z.object({ runs: z.array(runSchema), next }),
  async handle(runtime, { job: name, limit, cursor }) {
    const job = named(runtime.config.jobs, name);
    if (!job) throw new Refusal(404, `there is no job "${name.slice(0, LIMITS.nameLength)}"`);
    const page = await listRuns(
      runtime,
      job,
      limit,
      cursor ? decodeCursor(z.number().min(0).max(1e14), cursor) : undefined,
    );
    const ids = new Set(page.runs.flatMap(({ events }) => events.flatMap(({ log }) => log ?? []).reverse()));
    const logs = await runtime.store.runs.logs(job.key, [...ids].slice(0, LOGS_PER_PAGE), runtime.report);
    return {
      runs: page.runs.map((run) => runView(name, run, logs)),
      next: page.next === undefined ? null : encodeCursor(page.next),
    };
  },
});

export const getOutbox = defineRoute({
  method: 'GET',
  path: '/outbox',
  summary: 'List messages: by default those that are waiting or dead.',
  input: z.object({ state: z.enum([...messageSchema.shape.state.options, 'all']).optional(), explain, ...paging }),
  output: z.object({ messages: z.array(messageSchema.extend({ held: heldSchema })), next }),
  async handle(runtime, { state, explain, limit, cursor }) {
    const states =
      state === 'all' ? messageSchema.shape.state.options : state ? [state] : (['pending', 'dead'] as const);
    const page = await listMessages(runtime, [...states], limit, cursor);
    const heldOf = explain ? await messageHolds(runtime) : undefined;
    return { messages: page.messages.map((each) => ({ ...messageView(each), held: heldOf?.(each) })), next: page.next };
  },
});

export const getMutes = defineRoute({
  method: 'GET',
  path: '/mutes',
  summary: 'List the mutes in force, or with state=all those that have ended too.',
  input: z.object({ state: z.enum(['active', 'all']).default('active') }),
  output: z.object({ mutes: z.array(muteSchema) }),
  async handle({ store, clock, report }, { state }) {
    return { mutes: (await store.mutes.after(state === 'all' ? 0 : clock.now(), report)).map(muteView) };
  },
});

export const getStatus = defineRoute({
  method: 'GET',
  path: '/status',
  summary: 'The health of everything.',
  input: z.object({ offset: z.coerce.number().int().min(0).default(0), limit: limit.default(LIMITS.pageSize) }),
  output: statusSchema,
  handle: readStatus,
});
