import * as z from 'zod';

/** The public forms of an incident and a message: what webhooks carry and `/v1` returns. */

const time = z.string().meta({ format: 'date-time' });
/** JSON has no infinity, so those values travel as Prometheus spells them: `+Inf`, `-Inf`, `NaN`. */
const measure = z.union([z.number(), z.string()]);

export const evidenceSchema = z
  .object({
    window_start: time,
    window_end: time,
    verdict: z.string(),
    value: measure,
    above: z.number(),
    below: z.number(),
    attempted: measure,
    failed: measure,
    counts: z.string(),
    query: z.string(),
    link: z.string().describe('The query at that window, as a URL'),
    recipe: z.string().describe('The query at that window, as a command, where there is no page to link to'),
    silent_windows: z.number(),
    error: z.string(),
    rules: z.array(z.string()).describe('The rules that a provider is failing; the first 50'),
    run: z.string().describe('<job>@<expected_at>'),
    status: z.string(),
    expected_at: time,
    deadline: time,
    started_at: time.nullable(),
    finished_at: time.nullable(),
    count: z.number().nullable(),
    exit_status: z.number().nullable(),
    correlation_id: z.string().nullable(),
    runs: z.array(z.string()).describe('The runs that could not be observed; the first 100'),
    stuck: z.array(z.string()).describe('The ids of undelivered messages; the first 20'),
    total: z.number().describe('The whole length of rules, runs or stuck'),
    remote_id: z.string(),
    remote_version: z.number(),
  })
  .partial();
export type Evidence = z.infer<typeof evidenceSchema>;

export const incidentViewSchema = z.object({
  id: z.string(),
  rule: z.string().nullable(),
  job: z.string().nullable(),
  feed: z.string().optional(),
  provider: z.string().optional(),
  destination: z.string().optional(),
  labels: z.record(z.string(), z.string()),
  state: z.enum(['open', 'resolved']),
  reason: z
    .string()
    .describe(
      'breach, no_data, query_error, provider_down, missing, failed, empty, timed_out, destination_failing, blind',
    ),
  severity: z.enum(['warning', 'critical']),
  version: z.number(),
  observations: z.number(),
  first_seen: time,
  last_seen: time,
  updated_at: time,
  mode: z.enum(['live', 'shadow']),
  resolved_at: time.nullable(),
  resolution: z.string().nullable().describe('recovered, manual, removed, expired'),
  resolved_by: z.string().nullable(),
  acked_at: time.nullable(),
  acked_by: z.string().nullable(),
  recover_after: z.number(),
  rule_version: z.string(),
  rule_hash: z.string(),
  summary: z.string().describe('One sentence on the latest transition, or the latest repeat'),
  url: z.string(),
  runbook: z.string().nullable(),
  link: z.string().nullable().describe("The rule's or job's own link, filled in"),
});
export type IncidentView = z.infer<typeof incidentViewSchema>;

export const payloadSchema = z.object({
  type: z.enum(['incident.opened', 'incident.changed', 'incident.resolved', 'incident.reminder']),
  timestamp: time,
  data: z.object({
    schema: z.number(),
    message_id: z.string(),
    deployment: z.string(),
    late: z.boolean(),
    test: z.boolean().optional().describe('Set on what `tocsin send-test` sends'),
    incident: incidentViewSchema,
    evidence: evidenceSchema,
  }),
});
export type Payload = z.infer<typeof payloadSchema>;
