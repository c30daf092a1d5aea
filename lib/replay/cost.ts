import type { Adapters } from '../config/adapters.ts';
import type { Config, Rule } from '../domain/config.ts';
import { type CostLine, costLine, monthlyCost, readsPerMonth, totalOf } from '../domain/cost.ts';
import { PRICES } from '../domain/cost-prices.ts';
import type { Units } from '../domain/cost-usage.ts';
import { ownersOf } from '../domain/policy.ts';
import { type CloudWatchQuery, planQuery } from '../providers/cloudwatch-query.ts';
import { secretsOf } from '../runtime/secrets.ts';
import { bucketOf } from '../store/watches.ts';

export const USUAL_INCIDENTS = 100;

export interface Estimate {
  /** US dollars for 30 days. */
  total: number;
  tocsin: CostLine[];
  providers: CostLine[];
  notes: string[];
}

export const dollars = (amount: number): string => `$${amount.toFixed(2)}`;

export function estimate(config: Config, adapters: Adapters, units: Units, incidents = USUAL_INCIDENTS): Estimate {
  const sources = config.providers;
  const names = new Set(Object.values(secretsOf(config)).flat());
  const managed = [...names].filter((name) => name.startsWith('arn:')).length;
  const tocsin = monthlyCost(config, units, {
    now: Date.now(),
    incidents,
    bucketOf,
    secrets: { parameters: names.size - managed, managed },
    concurrencyOf: (name) => adapters.providers.get(sources[name]?.type ?? '')?.concurrency ?? 1,
  });
  const polls = [...ownersOf(config).rules.values()]
    .filter(({ provider }) => sources[provider]?.type === 'cloudwatch')
    .map(pollOf);
  const polled = polls.reduce((sum, { monthly }) => sum + monthly, 0);
  const providers = polled > 0 ? [costLine('CloudWatch GetMetricData', polled, 'metrics', PRICES.polledMetric)] : [];
  const notes = [...cloudWatchNotes(polls, totalOf(providers)), ...leftOut(config)];
  return { total: totalOf([...tocsin, ...providers]), tocsin, providers, notes };
}

interface Poll {
  /** How many metrics the rule reads, and how many it asks for in a month. */
  metrics: number;
  monthly: number;
  /** It finds its own metrics, so there may be more. */
  open: boolean;
}

function pollOf(rule: Rule): Poll {
  const plans = Object.values(rule.queries).flatMap(([first]) =>
    first ? planQuery(first as CloudWatchQuery, rule.window) : [],
  );
  const counts = plans.map((plan) => Math.max(1, plan.entries('id').filter((entry) => entry.MetricStat).length));
  const metrics = counts.reduce((sum, count) => sum + count, 0);
  // A read covers the newest window and `no_data_after` before it. Those that overlap need a call each.
  let calls = 1;
  while (calls <= rule.noDataAfter && (calls * rule.every) % rule.window !== 0) calls++;
  const open = plans.some(({ kind }) => kind === 'search' || kind === 'insights');
  return { metrics, monthly: metrics * calls * readsPerMonth(rule), open };
}

function cloudWatchNotes(polls: Poll[], fee: number): string[] {
  if (polls.length === 0) return [];
  const alarms = polls.reduce((sum, { metrics }) => sum + metrics, 0) * PRICES.alarm;
  const minutely = readsPerMonth({ every: 0 }) * PRICES.polledMetric;
  const open = polls.filter((poll) => poll.open).length;
  return [
    `Polling a CloudWatch metric each minute costs more than a CloudWatch alarm on it: ${dollars(minutely)} a month ` +
      `against ${dollars(PRICES.alarm)}. Your rules poll for ${dollars(fee)}, where alarms on the same metrics would ` +
      `cost ${dollars(alarms)}. A longer "every" costs less.`,
    ...(open > 0
      ? [
          `SEARCH and Metrics Insights, in ${open} of your rules, count as one metric here. AWS bills each that they match.`,
        ]
      : []),
  ];
}

function leftOut({ providers, destinations, feeds, aws }: Config): string[] {
  const types = new Set(Object.values(destinations).map(({ type }) => type));
  const others = Object.keys(providers).filter((name) => providers[name]?.type !== 'cloudwatch');
  const items = [
    others.length > 0 && `whatever your providers charge for queries (${others.join(', ')})`,
    (types.has('sns') || types.has('email')) && 'the fee for each message through SNS or SES',
    Object.keys(feeds).length > 0 && 'polling feeds',
    aws?.vpc && "the VPC's NAT gateway or endpoints",
    "the bodies of check-ins, people's use of the pages and API, and data transfer",
  ];
  return [`Not included: ${items.filter(Boolean).join('; ')}.`];
}
