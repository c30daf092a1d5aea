import * as z from 'zod';
import { LIMITS } from '../domain/limits.ts';
import { alertingShape } from './alerting.ts';
import { count, duration, labels, name, names, period } from './values.ts';

const oneQuery = z.union([z.string().max(LIMITS.queryLength), z.record(z.string(), z.unknown())]);
const query = z.union([oneQuery, z.array(oneQuery).min(1)]);
const ratio = z.number().positive().max(1, 'must be at most 1: write 5% as 0.05');

const criticalSchema = z
  .strictObject({
    min_failures: z.number().positive().describe("A higher `min_failures`. Default: the rule's."),
    min_ratio: ratio.describe("A higher `min_ratio`. Default: the rule's."),
    min_attempts: z.number().min(0).describe("A higher `min_attempts`. Default: the rule's."),
    above: z.number().describe("A higher `above`. Default: the rule's."),
    below: z.number().describe("A lower `below`. Default: the rule's."),
    fire_after: count.describe('How many windows must meet these values. Default 1.'),
    notify: names.describe('Destinations that are told as well, once the incident is critical.'),
  })
  .partial();

/** The keys that decide verdicts, which a candidate may change. */
const decidingShape = {
  kind: z
    .enum(['failures', 'threshold', 'expression'])
    .describe('`failures` counts failed attempts, `threshold` compares a value, `expression` fires on any series.'),
  provider: z.string().describe('The name of the provider to read from.'),
  window: period.describe('How much time one verdict covers; `$window` in a query. For `expression`, default 1m.'),
  every: period.describe('The time between windows; at least 1m on AWS. Default: `window`.'),
  settle: duration.describe("How old a window must be before it is judged. Default: the provider's."),
  by: z
    .array(z.string().regex(/^[^,]+$/, 'must be one label; write several as a list, like [region, channel]'))
    .describe('The labels that tell series apart. Default: all but `__name__`.'),
  max_series: z.int().min(1).max(LIMITS.seriesPerRule).describe('More series are a query error. Default 1000.'),
  query: query.describe('What to read, or a list of alternatives of which the first with data wins.'),
  attempted: query.describe('The query for attempts in a window, or a list of alternatives.'),
  failed: query.describe('The query for failures in a window, or a list of alternatives.'),
  counts: z
    .enum(['final-outcomes', 'attempts'])
    .describe('Whether the numbers are `final-outcomes` or `attempts`, retries included. Shown in every message.'),
  absent_failures: z
    .enum(['zero', 'no_data'])
    .describe('What attempts with no failure series mean: `zero` or `no_data`. Required with queries.'),
  min_attempts: z.number().min(0).describe('A window with fewer attempts cannot breach. Default 1.'),
  min_failures: z.number().positive().describe('Breach at this many failures. Give this, `min_ratio` or both.'),
  min_ratio: ratio.describe('Breach when this share of attempts fail, up to 1.'),
  above: z.number().describe('Breach when the value is strictly higher. Give this or `below`.'),
  below: z.number().describe('Breach when the value is strictly lower.'),
  clear_at: z.number().describe('An open incident stays open until the value is back to this. Default: the threshold.'),
  fire_after: count.describe('Open once this many of the last `within` windows breach. Default 1.'),
  within: count.describe('How many windows `fire_after` looks at. Default: `fire_after`.'),
  recover_after: count.describe('Resolve after this many healthy windows in a row. Default 1.'),
  critical: criticalSchema.describe('Stricter values at which the incident becomes critical.'),
  no_data: z.enum(['alert', 'ignore', 'healthy']).describe('What missing data means. Default `alert`.'),
  no_data_after: count.describe('How many silent windows count as missing data. Default 2.'),
  forget_after: period.describe("When a vanished series' incidents close as expired. Default 24h."),
  expect: z.array(labels).describe('The labels of series that must report, even if they never have.'),
  error_after: count.describe('Open an incident after this many ticks in a row with a bad reply. Default 3.'),
};

export const candidateSchema = z.strictObject({ version: alertingShape.version, ...decidingShape }).partial();

/** Every key is optional here, since it may come from `defaults` or a base file. The loader asks for what is needed. */
export const ruleSchema = z
  .strictObject({
    ...decidingShape,
    ...alertingShape,
    renamed_from: name.describe('Its former name, so that it keeps its open incidents and history.'),
    candidate: candidateSchema.describe(
      'A `version` of its own and any keys that decide verdicts. It is judged beside the rule and notifies nobody.',
    ),
  })
  .partial();
export type RuleFields = z.output<typeof ruleSchema>;

export const ruleDefaultsSchema = ruleSchema.omit({ renamed_from: true, candidate: true });

const NO_DATA_KEYS = ['no_data', 'no_data_after', 'forget_after', 'expect'];

/** The keys that only some kinds take. */
export const KIND_KEYS = {
  failures: [
    'attempted',
    'failed',
    'counts',
    'absent_failures',
    'min_attempts',
    'min_failures',
    'min_ratio',
    ...NO_DATA_KEYS,
  ],
  threshold: ['query', 'above', 'below', 'clear_at', ...NO_DATA_KEYS],
  expression: ['query'],
};
