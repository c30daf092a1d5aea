import * as z from 'zod';
import { instant, labels, mode, severity } from './values.ts';

const NOT_FINITE = { NaN: Number.NaN, Inf: Infinity, '+Inf': Infinity, '-Inf': -Infinity };

const measure = z.union([
  z.number(),
  z.enum(['NaN', 'Inf', '+Inf', '-Inf']).transform((word) => NOT_FINITE[word]),
  z.custom<number>((value) => typeof value === 'number').meta({ type: 'number' }),
]);

export const fixtureSchema = z.strictObject({
  config: z
    .unknown()
    .meta({ title: 'path, map' })
    .optional()
    .describe('The path of a configuration from this file, or the configuration itself.'),
  start: instant.describe('When the observer starts, like `2027-03-01T10:00:00Z`.'),
  until: instant.describe('When it stops.'),
  timeline: z
    .unknown()
    .meta({ title: 'list' })
    .optional()
    .describe('A list of what happens. A window left out has no data.'),
  expect: z
    .unknown()
    .meta({ title: 'list' })
    .optional()
    .describe('Every transition, in order. Each matches on the fields that it gives.'),
});

export const ruleEntrySchema = z.strictObject({
  at: instant.describe("The window's end."),
  rule: z.string().describe("The rule's name."),
  labels: labels.optional().describe("The series' labels. Default: none."),
  value: measure.optional().describe('The sample of a `threshold` or `expression` rule.'),
  attempted: measure.optional().describe('The attempts of a `failures` rule.'),
  failed: measure.optional().describe('The failures of a `failures` rule.'),
  error: z
    .string()
    .optional()
    .describe('The window cannot be read. Text about a query, parsing, syntax, series, 400 or 422 is a query error.'),
  partial: z.boolean().optional().describe('The reply for this window may be incomplete.'),
});

export const checkInSchema = z.strictObject({
  at: instant.describe('When the check-in arrives.'),
  job: z.string().describe("The job's name; `<job>-<tenant>` for a tenant."),
  event: z
    .enum(['start', 'success', 'fail', 'log'])
    .optional()
    .describe('Default: what `exit_status` means, else `success`.'),
  count: z.int().min(0).optional().describe('How many results the run had.'),
  rid: z.string().optional().describe('The id of the attempt.'),
  exit_status: z.int().min(0).max(255).optional().describe("The command's exit status."),
  expected_at: instant.optional().describe('The run that it belongs to.'),
  correlation_id: z.string().optional().describe('An id to find its logs by.'),
});

export const replaySchema = z.strictObject({
  at: instant.describe('When the tick is repeated.'),
  replay: instant.describe('The earlier tick to run again.'),
});

export const observerSchema = z.strictObject({
  at: instant.describe('When it happens.'),
  observer: z.enum(['up', 'down']).describe('Whether ticks happen from then on. Check-ins are still taken.'),
});

export const expectedSchema = z
  .strictObject({
    at: instant.describe('The tick or check-in that made it.'),
    type: z.enum(['opened', 'changed', 'resolved']).describe('The transition.'),
    rule: z.string().describe("The rule's name."),
    job: z.string().describe("The job's name."),
    provider: z.string().describe("The provider's name."),
    reason: z
      .enum([
        'breach',
        'no_data',
        'query_error',
        'provider_down',
        'missing',
        'failed',
        'empty',
        'timed_out',
        'destination_failing',
        'blind',
      ])
      .describe('What is wrong.'),
    severity: severity.describe('The severity after it.'),
    resolution: z.enum(['recovered', 'manual', 'removed', 'expired']).describe('How the incident ended.'),
    labels: labels.describe("The incident's labels."),
    id: z.string().describe("The incident's id."),
    late: z.boolean().describe('Whether it was judged late.'),
    version: z.int().min(1).describe("The incident's version after it."),
    mode: mode.describe("The incident's mode."),
  })
  .partial();
