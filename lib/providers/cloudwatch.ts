import * as z from 'zod';
import { iso, MINUTE } from '../domain/time.ts';
import { type AwsAccess, awsAccess, checkAwsAccess, grantsFor } from '../io/assume-role.ts';
import { batching, type Range } from './cloudwatch-batch.ts';
import { cloudwatchClient } from './cloudwatch-client.ts';
import { type CloudWatchQuery, cloudwatchQuery, planQuery, requirePeriod } from './cloudwatch-query.ts';
import { toSeries } from './cloudwatch-reply.ts';
import { defineProvider, type Provider, ProviderError, type Source, type Windows } from './provider.ts';
import { countWindows } from './reply.ts';
import { shellCommand } from './text.ts';

/**
 * CloudWatch lays its periods end to end from the start of the range, so windows that overlap cannot share one.
 * Five-minute windows a minute apart need five ranges, each with every fifth window.
 */
function rangesOf(windows: Windows): Range[] {
  const { first, step, window } = windows;
  const count = countWindows(windows);
  let stride = 1;
  while ((stride * step) % window !== 0) stride++;
  return Array.from({ length: Math.min(stride, count) }, (_, index) => {
    const lastIndex = index + Math.floor((count - 1 - index) / stride) * stride;
    return { start: first + index * step - window, end: first + lastIndex * step, period: window };
  });
}

function inWords(query: CloudWatchQuery): string {
  if (typeof query === 'string') return query;
  if ('sql' in query) return query.sql;
  if ('expression' in query) {
    const inputs = Object.entries(query.metrics ?? {}).map(([id, metric]) => `${id} = ${inWords(metric)}`);
    return [query.expression, ...inputs].join('; ');
  }
  const dimensions = Object.entries(query.dimensions ?? {}).map(([name, value]) => ` ${name}=${value}`);
  return `${query.stat}(${query.namespace} ${query.metric}${dimensions.join('')})`;
}

function connect(settings: AwsAccess): Source<CloudWatchQuery> {
  const ask = batching(cloudwatchClient(settings));
  return {
    async read(request) {
      if (!request.query) throw new ProviderError('query', 'a CloudWatch rule needs a query');
      const plan = planQuery(request.query, request.window);
      requirePeriod(request.query, request.window);
      const asking = rangesOf(request).map(async (range) => ({
        range,
        answer: await ask(plan, range, request.signal),
      }));
      return { series: toSeries(plan, await Promise.all(asking), request) };
    },
    explain(query, { last, window }) {
      if (!query) return {};
      const recipe = shellCommand([
        ...['aws', 'cloudwatch', 'get-metric-data', ...(settings.region ? ['--region', settings.region] : [])],
        ...['--start-time', iso(last - window), '--end-time', iso(last)],
        ...['--metric-data-queries', JSON.stringify(planQuery(query, window).entries('result'))],
      ]);
      return { query: inWords(query), recipe };
    },
  };
}

export const cloudwatch: Provider = defineProvider({
  type: 'cloudwatch',
  schema: z.strictObject(awsAccess).superRefine(checkAwsAccess),
  query: cloudwatchQuery,
  settle: MINUTE,
  resolution: MINUTE,
  // Enough to fill two calls. The calls themselves are paced.
  concurrency: 1000,
  grants: (settings) => grantsFor(settings, { actions: ['cloudwatch:GetMetricData'], resources: ['*'] }),
  connect,
});
