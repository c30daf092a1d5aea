import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import * as z from 'zod';
import { duration, instant } from '../config/values.ts';
import type { Match } from '../domain/config.ts';
import { LIMITS } from '../domain/limits.ts';
import type { Message } from '../domain/message.ts';
import { matches } from '../domain/mute.ts';
import { incidentViewSchema } from '../domain/payload.ts';
import { DAY } from '../domain/time.ts';
import { type Actor, acknowledge, resolveByHand } from '../ledger/actions.ts';
import { eachIncident } from '../ledger/incidents.ts';
import { listMessages, retryDead } from '../ledger/messages.ts';
import { Ledger } from '../ledger/update.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Story } from '../store/incidents.ts';
import { findIncident, incidentView } from './read-routes.ts';
import { defineRoute, Refusal } from './route.ts';
import { messageSchema, messageView, muteSchema, muteView } from './views.ts';

const LONGEST_MUTE = 366 * DAY;

const name = z.string().trim().min(1).max(LIMITS.nameLength);
const note = z.string().trim().max(LIMITS.noteLength);
const actor = {
  by: name.default('api').describe('Who'),
  note: note.optional().describe('Why'),
  reason: note.optional().describe('Another name for `note`'),
};
const selector = { rule: name.optional(), job: name.optional().describe("A job's name covers its tenants") };

function actorOf({ by, note, reason }: Actor & { reason?: string }): Actor {
  return { by, note: note || reason || undefined };
}

/** Refuses a name that selects nothing: a mute with a typo in it would look as if it worked. */
function matchOf({ config }: Runtime, given: { rule?: string; job?: string; labels?: Record<string, string> }): Match {
  const match = { rules: given.rule ? [given.rule] : undefined, jobs: given.job ? [given.job] : undefined };
  for (const kind of ['rule', 'job'] as const) {
    const selects = ({ key }: { key: string }): boolean => matches(config, match, { owner: { kind, key }, labels: {} });
    if (given[kind] && !Object.values(config[`${kind}s`]).some(selects))
      throw new Refusal(404, `there is no ${kind} "${given[kind]}"`);
  }
  return { ...match, labels: given.labels };
}

export const postAck = defineRoute({
  method: 'POST',
  path: '/incidents/:id/ack',
  summary: 'Take an incident, and stop its reminders.',
  input: z.object({ id: z.string(), ...actor }),
  output: z.object({ incident: incidentViewSchema }),
  async handle(runtime, { id, ...given }) {
    const before = await findIncident(runtime, id);
    await acknowledge(new Ledger(runtime), before, actorOf(given));
    const after = await findIncident(runtime, id);
    if (before.state !== 'open' || !after.ack) throw new Refusal(409, `${id} has already been resolved`);
    return { incident: incidentView(runtime, after) };
  },
});

export const postResolve = defineRoute({
  method: 'POST',
  path: '/incidents/:id/resolve',
  summary: 'Close an incident by hand. If the trouble goes on, a new one opens.',
  input: z.object({ id: z.string(), ...actor }),
  output: z.object({ incident: incidentViewSchema }),
  async handle(runtime, { id, ...given }) {
    await resolveByHand(new Ledger(runtime), await findIncident(runtime, id), actorOf(given));
    return { incident: incidentView(runtime, await findIncident(runtime, id)) };
  },
});

export const postResolveAll = defineRoute({
  method: 'POST',
  path: '/incidents/resolve',
  summary: 'Close all the open incidents of a rule or job by hand.',
  input: z.strictObject({ ...selector, ...actor }).refine(({ rule, job }) => rule || job, 'give a rule or a job'),
  output: z.object({ resolved: z.array(z.string()) }),
  async handle(runtime, given) {
    const match = matchOf(runtime, given);
    const open = new Map<string, Story>();
    for await (const story of eachIncident(runtime, { shelves: ['open'], limit: LIMITS.pageSize })) {
      if (matches(runtime.config, match, { owner: story.watch.owner, labels: story.labels })) open.set(story.id, story);
    }
    const ledger = new Ledger(runtime);
    await pMap(open.values(), (story) => resolveByHand(ledger, story, actorOf(given)), { concurrency: 64 });
    return { resolved: [...open.keys()] };
  },
});

export const postMute = defineRoute({
  method: 'POST',
  path: '/mutes',
  summary: 'Hold the messages of a rule, a job or whatever has some labels, until a time. Evaluation goes on.',
  // Strict, since a misspelt key would widen the mute.
  input: z
    .strictObject({
      ...selector,
      labels: z.record(name, z.string().max(LIMITS.labelCharacters)).optional(),
      until: instant.optional().describe('When it ends'),
      for: duration.optional().describe('How long it lasts, like `2h`, in place of `until`'),
      ...actor,
    })
    .refine(
      ({ rule, job, labels = {} }) => rule || job || Object.keys(labels).length > 0,
      'give a rule, a job or labels',
    )
    .refine(
      (given) => (given.until === undefined) !== (given.for === undefined),
      'a mute needs one end: give "until" or "for"',
    ),
  output: z.object({ mute: muteSchema }),
  async handle(runtime, given) {
    const from = runtime.clock.now();
    const until = given.until ?? from + (given.for ?? 0);
    if (until <= from || until > from + LONGEST_MUTE)
      throw new Refusal(400, 'a mute must end in the future, and within a year');
    const { by, note = '' } = actorOf(given);
    const mute = {
      id: `mute_${randomBytes(6).toString('hex')}`,
      match: matchOf(runtime, given),
      from,
      until,
      by,
      note,
    };
    await runtime.store.mutes.add(mute);
    return { mute: muteView(mute) };
  },
});

export const deleteMute = defineRoute({
  method: 'DELETE',
  path: '/mutes/:id',
  summary: 'Lift a mute. What is still open is announced at the next tick.',
  input: z.object({ id: name, ...actor }),
  output: z.object({ mute: muteSchema }),
  async handle({ store, clock }, { id, ...given }) {
    const { by, note } = actorOf(given);
    const mute = await store.mutes.lift(id, by, clock.now(), note);
    if (!mute) throw new Refusal(404, `no mute ${id} is in force`);
    return { mute: muteView(mute) };
  },
});

/** `id` is that of an incident, or of one of its messages. */
async function messagesAbout(runtime: Runtime, id: string): Promise<Message[]> {
  const stored = await runtime.store.outbox.about(await findIncident(runtime, id.replace(/:.*/, '')));
  return stored.map(({ value }) => value);
}

async function deadMessages(runtime: Runtime): Promise<Message[]> {
  const all: Message[] = [];
  let cursor: string | undefined;
  do {
    const { messages, next } = await listMessages(runtime, ['dead'], LIMITS.pageSize, cursor);
    all.push(...messages);
    cursor = next ?? undefined;
  } while (cursor);
  return all;
}

export const postRetry = defineRoute({
  method: 'POST',
  path: '/outbox/retry',
  summary: 'Queue dead messages again: the one named, those of a destination, or all.',
  // Strict, since a misspelt key would send every dead message again.
  input: z.strictObject({ id: name.optional(), destination: name.optional(), ...actor }),
  output: z.object({
    retried: z.array(messageSchema),
    refused: z.array(z.object({ message: messageSchema, why: z.string() })),
  }),
  async handle(runtime, { id, destination, ...given }) {
    const dead = (await (id ? messagesAbout(runtime, id) : deadMessages(runtime))).filter(
      (each) =>
        each.state === 'dead' &&
        [each.id, each.incident, undefined].includes(id) &&
        each.destination === (destination ?? each.destination),
    );
    if (id && dead.length === 0) throw new Refusal(404, `${id} has no dead message`);
    const { retried, refused } = await retryDead(runtime, dead, actorOf(given));
    return {
      retried: retried.map(messageView),
      refused: refused.map(({ message, why }) => ({ message: messageView(message), why })),
    };
  },
});
