import type { MetricDataQuery } from '@aws-sdk/client-cloudwatch';
import * as z from 'zod';
import type { Labels } from '../domain/config.ts';
import { SECOND } from '../domain/time.ts';
import { ProviderError } from './provider.ts';
import { quote } from './text.ts';

const STATS = ['Sum', 'Average', 'Minimum', 'Maximum', 'SampleCount', 'IQM'];
const EXTENDED_STAT = /^((p|tm|wm|tc|ts)\d+(\.\d+)?|(TM|WM|TC|TS|PR)\([\d.%]*:[\d.%]*\))$/;

/** CloudWatch takes only its own letter case. */
function usualStat(given: string): string {
  const cased = given.includes('(') ? given.toUpperCase() : given.toLowerCase();
  return STATS.find((stat) => stat.toLowerCase() === cased) ?? cased;
}

const metric = z.strictObject({
  namespace: z.string().min(1).max(255).describe('The namespace, like AWS/SQS'),
  metric: z.string().min(1).max(255).describe("The metric's name"),
  dimensions: z
    .record(z.string().min(1), z.string({ error: 'must be text: put it in quotes' }).min(1))
    .optional()
    .describe('Every dimension that the metric was published with'),
  stat: z
    .string()
    .overwrite(usualStat)
    .refine((stat) => STATS.includes(stat) || EXTENDED_STAT.test(stat), `must be ${STATS.join(', ')}, or like p99`)
    .describe('The statistic over each window, like Sum, Average or p99'),
});

/** A quoted text, which is passed over, or an id. Functions are in upper case. */
const TEXT_OR_ID = /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\$\{?window\}?|\b([a-z]\w*)/g;

const math = z
  .strictObject({
    expression: z
      .string()
      .trim()
      .min(1)
      .max(2048)
      .describe("Metric math or a SEARCH. $window is the rule's window in seconds"),
    metrics: z
      .record(z.string().regex(/^[a-z]\w*$/, 'an id must start with a lower-case letter'), metric)
      .optional()
      .describe('The metrics that the expression names, by id'),
    labels: z
      .array(z.string().regex(/^[^'{}]+$/, 'must be the name of a dimension'))
      .max(5)
      .optional()
      .describe('The dimensions that tell its series apart. Default: those in the braces of a bare SEARCH'),
  })
  .superRefine(({ expression, metrics = {} }, context) => {
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: ['expression'], message });
    if (/^select\s/i.test(expression)) return refuse('is a Metrics Insights query: write it under sql');
    for (const [, id] of expression.matchAll(TEXT_OR_ID)) {
      if (id && !Object.hasOwn(metrics, id)) refuse(`names "${id}", which is not in metrics; functions are upper case`);
    }
  });

const sql = z
  .string()
  .trim()
  .max(2048)
  .regex(/^select\s/i, 'must start with SELECT; for one metric write { namespace, metric, stat }')
  .describe('A Metrics Insights query. Its GROUP BY keys become labels');

export const cloudwatchQuery = z.union([sql, metric, math, z.strictObject({ sql })], {
  error: 'must be { namespace, metric, dimensions, stat }, { expression, metrics } or a SELECT query',
});

export type CloudWatchQuery = z.infer<typeof cloudwatchQuery>;

/** How one rule's query is asked for, and how its results are named. */
export interface Plan {
  /** `insights` and `search` find their own series, and so may return none, or too many. */
  kind: 'metric' | 'math' | 'search' | 'insights';
  /** It must have a call to itself. */
  alone: boolean;
  /** The entries of a call in which its results come back as `id`. */
  entries(id: string): MetricDataQuery[];
  /** Results carry no dimensions, only a text. Absent if the query must give one series, which has no labels. */
  readLabels?(text: string): Labels;
}

export function planQuery(query: CloudWatchQuery, window: number): Plan {
  const period = window / SECOND;
  if (typeof query === 'string') return planInsights(query, period);
  if ('sql' in query) return planInsights(query.sql, period);
  if ('expression' in query) return planMath(query, period);
  return { kind: 'metric', alone: false, entries: (id) => [metricEntry(id, query, period)] };
}

function metricEntry(id: string, query: z.infer<typeof metric>, period: number): MetricDataQuery {
  const Dimensions = Object.entries(query.dimensions ?? {}).map(([Name, Value]) => ({ Name, Value }));
  const Metric = { Namespace: query.namespace, MetricName: query.metric, Dimensions };
  return { Id: id, MetricStat: { Metric, Period: period, Stat: query.stat } };
}

/** Dimension values are ASCII, so none can hold this. */
const SEPARATOR = '¦';

function planMath({ expression: template, metrics = {}, labels }: z.infer<typeof math>, period: number): Plan {
  const expression = template.replace(/\$window\b|\$\{window\}/g, String(period));
  const searches = /\bSEARCH\s*\(/.test(expression);
  // METRICS() means every metric in the call, whoever asked for it. A SEARCH can use up the call's limits.
  const alone = searches || /\bMETRICS\s*\(/.test(expression);
  const keys = labels ?? searchDimensions(expression);
  const Label = keys.map((key) => `\${PROP('Dim.${key}')}`).join(SEPARATOR) || undefined;
  return {
    kind: searches ? 'search' : 'math',
    alone,
    entries(id) {
      const rename = (name: string): string => (alone ? name : `${id}_${name}`);
      const Expression = expression.replace(TEXT_OR_ID, (text, name?: string) => (name ? rename(name) : text));
      const inputs = Object.entries(metrics).map(([name, input]) => metricEntry(rename(name), input, period));
      const own = { Id: id, Expression, Label, Period: searches ? period : undefined };
      return [own, ...inputs.map((input) => ({ ...input, ReturnData: false }))];
    },
    readLabels: Label ? (text) => nameValues(keys, text, SEPARATOR) : undefined,
  };
}

/** A SEARCH with a longer period would put its points on the rule's grid too, where they would pass for windows. */
export function requirePeriod(query: CloudWatchQuery, window: number): void {
  if (typeof query === 'string' || !('expression' in query)) return;
  const period = window / SECOND;
  for (const [, given] of query.expression.matchAll(/['"]\s*,\s*(\d+)\s*\)/g)) {
    if (Number(given) === period) continue;
    throw new ProviderError('query', `the SEARCH has a period of ${given}, not the rule's ${period}; write $window`);
  }
}

function names(list: string): string[] {
  return (list.match(/("[^"]*"|[^,"])+/g) ?? []).map((name) => name.trim().replaceAll('"', ''));
}

function searchDimensions(expression: string): string[] {
  return names(/^SEARCH\s*\(\s*'\s*\{([^}]*)\}/.exec(expression)?.[1] ?? '').slice(1);
}

function planInsights(statement: string, period: number): Plan {
  const clauses = statement.replace(/'(?:\\.|[^'\\])*'/g, "''");
  const keys = names(/\bGROUP\s+BY\s(.*?)(\sORDER\s+BY\s|\sLIMIT\s+\d|$)/is.exec(clauses)?.[1] ?? '');
  // An ordered result's text starts with its rank, which changes from one window to the next.
  const unranked = (text: string): string => (/\sORDER\s+BY\s/i.test(clauses) ? text.replace(/^\d+ - /, '') : text);
  return {
    kind: 'insights',
    alone: true,
    entries: (id) => [{ Id: id, Expression: statement, Period: period }],
    readLabels: keys.length > 0 ? (text) => nameValues(keys, unranked(text), ' ') : undefined,
  };
}

function nameValues(keys: string[], text: string, separator: string): Labels {
  const values = keys.length === 1 ? [text] : text.split(separator);
  if (values.length !== keys.length) {
    throw new ProviderError('query', `cannot split "${quote(text)}" into ${keys.join(', ')}; group by fewer keys`);
  }
  return Object.fromEntries(keys.map((key, index) => [key, values[index] ?? '']));
}
