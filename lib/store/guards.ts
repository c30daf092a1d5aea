import * as z from 'zod';

/** What must hold of each record for this release to work on it. Any other field, reason or status passes. */

const [number, text] = [z.number(), z.string()];
const map = z.object({});
const owner = z.object({ kind: text, key: text });

const incident = z.object({
  id: text,
  watch: z.object({ owner, id: text }),
  slot: text,
  name: text,
  labels: z.record(text, text),
  state: text,
  reason: text,
  severity: text,
  version: number,
  observations: number,
  firstSeen: number,
  lastSeen: number,
  updatedAt: number,
  evidence: map,
  told: z.array(text),
});

export const events = z.array(z.object({ type: text, at: number }));
export const story = incident.extend({ events });

export const run = z.object({
  expectedAt: number,
  deadline: number,
  status: text,
  events: z.array(z.object({ kind: text, at: number })),
});

const seriesState = z.object({
  key: text,
  seen: number,
  judged: number,
  silent: number,
  counted: number,
  bad: z.array(number),
  worse: z.array(number),
  good: number,
});
const jobState = z.object({
  schedule: text,
  timezone: text,
  runs: z.array(run),
  outcomes: z.array(z.array(z.unknown())),
});

export const watch = z
  .object({ owner, id: text, seq: number, at: number, open: z.record(text, incident), state: z.unknown() })
  .refine(({ owner, id, state }) => {
    const guard = owner.kind === 'job' ? jobState : id.startsWith('series:') ? seriesState : map;
    return guard.safeParse(state).success;
  }, 'its state is damaged');

const cursor = z.object({
  window: number,
  seen: number,
  since: number,
  started: number,
  at: number,
  series: number,
  history: text,
});
export const cursors = z.object({ rules: z.record(text, cursor) });

export const message = z.object({
  id: text,
  type: text,
  incident: text,
  owner,
  destination: text,
  queue: text,
  seq: number,
  createdAt: number,
  payload: z.object({ data: z.object({ incident: z.object({ labels: map }) }) }),
  state: text,
  notBefore: number,
  attempts: z.array(z.object({ at: number })),
  tries: number,
  waited: number,
});

export const mute = z.object({ id: text, match: map, until: number });
