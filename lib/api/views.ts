import * as z from 'zod';
import type { IncidentEvent } from '../domain/incident.ts';
import type { Message } from '../domain/message.ts';
import type { Mute } from '../domain/mute.ts';
import { evidenceSchema, payloadSchema } from '../domain/payload.ts';
import { durationOf, evidenceOf, type Run, runKey } from '../domain/run.ts';
import { iso, isoOrNull } from '../domain/time.ts';

/** The public forms of what `/v1` returns, besides the incident itself. */

export const time = z.string().meta({ format: 'date-time' });
const text = z.string().nullable();
const number = z.number().nullable();

export const transitionSchema = z.object({
  type: z.string().describe('opened, changed, resolved'),
  at: time,
  version: z.number(),
  reason: z.string(),
  severity: z.string(),
  resolution: text,
  late: z.boolean(),
  rule_version: z.string(),
  rule_hash: z.string(),
  summary: text,
  evidence: evidenceSchema,
  by: text,
  note: text,
});
export type TransitionView = z.infer<typeof transitionSchema>;

export function transitionView(event: IncidentEvent): TransitionView {
  const { type, version, reason, severity, resolution = null, late = false, summary = null, evidence = {} } = event;
  const rule = { rule_version: event.ruleVersion, rule_hash: event.ruleHash };
  const actor = { by: event.by ?? null, note: event.note ?? null };
  return { type, at: iso(event.at), version, reason, severity, resolution, late, ...rule, summary, evidence, ...actor };
}

export const messageSchema = z.object({
  id: z.string(),
  type: z.string(),
  incident: z.string(),
  destination: z.string(),
  state: z.enum(['pending', 'delivered', 'dead', 'suppressed']),
  why: text.describe('Why it is dead or suppressed'),
  created_at: time,
  next_attempt_at: time.nullable(),
  finished_at: time.nullable(),
  retried_by: text,
  retried_note: text,
  tries: z.number(),
  attempts: z
    .array(z.object({ at: time, result: text, status: number, error: text, receipt: text, digest: number }))
    .describe('The first 5 and the last 20. One with no result was cut short, and may have arrived'),
  payload: payloadSchema,
});
export type MessageView = z.infer<typeof messageSchema>;

export function messageView(message: Message): MessageView {
  const { id, type, incident, destination, state, why = null, tries, payload } = message;
  const attempts = message.attempts.map(
    ({ at, result = null, status = null, error = null, receipt = null, digest = null }) => {
      return { at: iso(at), result, status, error, receipt, digest };
    },
  );
  const times = {
    created_at: iso(message.createdAt),
    next_attempt_at: state === 'pending' ? iso(Math.max(message.notBefore, message.createdAt)) : null,
    finished_at: isoOrNull(message.finishedAt),
  };
  // The link would let the holder of the read token hand out access that outlasts the token.
  const url = payload.data.incident.url.replace(/\?.*/, '');
  const shown = { ...payload, data: { ...payload.data, incident: { ...payload.data.incident, url } } };
  return {
    id,
    type,
    incident,
    destination,
    state,
    why,
    ...times,
    retried_by: message.retried?.by ?? null,
    retried_note: message.retried?.note ?? null,
    tries,
    attempts,
    payload: shown,
  };
}

export const runSchema = z.object({
  key: z.string().describe('<job>@<expected_at>'),
  job: z.string(),
  status: z.string().describe('expected, running, succeeded, failed, empty, missing, timed_out, unknown, excused'),
  expected_at: time,
  deadline: time,
  started_at: time.nullable(),
  finished_at: time.nullable(),
  duration_ms: number,
  count: number,
  exit_status: number,
  correlation_id: text,
  excused_by: text.describe('The calendar or maintenance window that keeps it from counting'),
  events: z.array(
    z.object({
      kind: z.string().describe('start, success, fail, log, or the status that a deadline gave it'),
      at: time,
      attempt: number,
      rid: text,
      count: number,
      exit_status: number,
      correlation_id: text,
      log: text.describe("The check-in's body"),
    }),
  ),
  events_dropped: z.number(),
});
export type RunView = z.infer<typeof runSchema>;

export function runView(job: string, run: Run, logs: Map<string, string> = new Map()): RunView {
  const {
    started_at = null,
    finished_at = null,
    count = null,
    exit_status = null,
    correlation_id = null,
  } = evidenceOf(job, run);
  return {
    key: runKey(job, run.expectedAt),
    job,
    status: run.status,
    expected_at: iso(run.expectedAt),
    deadline: iso(run.deadline),
    started_at,
    finished_at,
    duration_ms: durationOf(run) ?? null,
    count,
    exit_status,
    correlation_id,
    excused_by: run.excuse ?? null,
    events: run.events.map((event) => ({
      kind: event.kind,
      at: iso(event.at),
      attempt: event.attempt ?? null,
      rid: event.rid ?? null,
      count: event.count ?? null,
      exit_status: event.exitStatus ?? null,
      correlation_id: event.correlationId ?? null,
      log: logs.get(event.log ?? '') ?? null,
    })),
    events_dropped: run.dropped ?? 0,
  };
}

export const muteSchema = z.object({
  id: z.string(),
  rules: z.array(z.string()).nullable(),
  jobs: z.array(z.string()).nullable(),
  labels: z.record(z.string(), z.string()),
  from: time,
  until: time,
  by: z.string(),
  note: z.string(),
  lifted_by: text,
  lifted_note: text,
});
export type MuteView = z.infer<typeof muteSchema>;

export function muteView({ id, match, from, until, by, note, liftedBy, liftedNote }: Mute): MuteView {
  const { rules = null, jobs = null, labels = {} } = match;
  const lifting = { lifted_by: liftedBy ?? null, lifted_note: liftedNote ?? null };
  return { id, rules, jobs, labels, from: iso(from), until: iso(until), by, note, ...lifting };
}
