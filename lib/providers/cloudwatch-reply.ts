import type { MessageData, MetricDataResult } from '@aws-sdk/client-cloudwatch';
import type { Labels } from '../domain/config.ts';
import type { Answer, Range } from './cloudwatch-batch.ts';
import type { Plan } from './cloudwatch-query.ts';
import { ProviderError, type Series, type Windows } from './provider.ts';
import { noSamples } from './reply.ts';
import { quote } from './text.ts';

/** Metrics Insights and SEARCH stop here, and do not say that they have. */
const MOST_SERIES = 500;

const wrong = (message: string): ProviderError => new ProviderError('query', message);

/** Joins the answers for each of a read's ranges. */
export function toSeries(plan: Plan, answers: { range: Range; answer: Answer }[], windows: Windows): Series[] {
  const series = new Map<string, Series>();
  for (const { range, answer } of answers) {
    requireComplete(plan, answer);
    for (const result of answer.results) {
      if (!result.Timestamps?.length && !result.Values?.length) continue;
      const labels: Labels = plan.readLabels?.(result.Label ?? '') ?? {};
      const key = JSON.stringify(labels);
      const found = series.get(key) ?? { labels, values: noSamples(windows) };
      placePoints(result, range, windows, found.values);
      series.set(key, found);
    }
  }
  return [...series.values()];
}

function requireComplete(plan: Plan, { results, messages }: Answer): void {
  const findsSeries = plan.kind === 'insights' || plan.kind === 'search';
  // A series is `PartialData` on each page but its last.
  const statuses = new Map(results.map(({ Label, StatusCode }) => [Label, StatusCode]));
  if (results.some(({ StatusCode }) => StatusCode === 'Forbidden')) {
    throw wrong('CloudWatch answered Forbidden: the role may not read this metric');
  }
  if (findsSeries && statuses.size >= MOST_SERIES) {
    throw wrong(
      `CloudWatch stops at ${MOST_SERIES} series, so some may be missing; narrow the query, or split the rule`,
    );
  }
  const [message] = [...messages, ...results.flatMap(({ Messages }) => Messages ?? [])];
  if (message) throw new ProviderError('partial', `CloudWatch said: ${wording(message)}`);
  const seen = [
    ...statuses.values(),
    ...results.map(({ StatusCode }) => StatusCode).filter((s) => s !== 'PartialData'),
  ];
  for (const status of seen) {
    if (status !== 'Complete')
      throw new ProviderError('partial', `CloudWatch answered ${quote(status ?? 'no status')}`);
  }
  if (!findsSeries && results.length === 0) throw wrong('the reply holds no result for this query');
  if (!plan.readLabels && statuses.size > 1) throw wrong(AMBIGUOUS);
}

const AMBIGUOUS = 'the query returns series that cannot be told apart; name their dimensions in labels, or aggregate';

function wording({ Code, Value }: MessageData): string {
  return quote([Code, Value].filter(Boolean).join(': '));
}

function placePoints(result: MetricDataResult, range: Range, windows: Windows, values: Series['values']): void {
  const { Timestamps = [], Values = [] } = result;
  if (Timestamps.length !== Values.length) throw wrong('the reply has more times than values, or fewer');
  for (const [position, stamp] of Timestamps.entries()) {
    // A point is stamped with the start of its period.
    const end = Number(stamp) + range.period;
    if ((end - range.start) % range.period !== 0 || end <= range.start || end > range.end) {
      throw wrong('the reply has periods other than those asked for; past 15 days, CloudWatch keeps only longer ones');
    }
    const index = (end - windows.first) / windows.step;
    // A period between two windows, when `every` is longer than `window`.
    if (!Number.isInteger(index)) continue;
    if (typeof Values[position] !== 'number') throw wrong('the reply has a value that is not a number');
    if (values[index] !== undefined) throw wrong(AMBIGUOUS);
    values[index] = Values[position];
  }
}
