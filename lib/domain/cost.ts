import type { Config, Job, Rule } from './config.ts';
import { ASSUMED, PRICES } from './cost-prices.ts';
import { sumUsage, type Units, type Usage, usageAt } from './cost-usage.ts';
import { groupBy } from './group.ts';
import { ownersOf } from './policy.ts';
import { parseSchedule } from './schedule.ts';
import { DAY, MINUTE, SECOND } from './time.ts';

export const MONTH = 30 * DAY;
const MINUTES = MONTH / MINUTE;
/** A handler that uses a secret reads it again after this long. */
const SECRET_KEPT = 4 * MINUTE;

/** A cron schedule's runs are counted over this long, or until there are this many. */
const SAMPLE = { length: 364 * DAY, runs: 2000 };

export interface CostLine {
  item: string;
  quantity: number;
  unit: string;
  dollars: number;
}

/** What the bill depends on that the configuration does not say. */
export interface Circumstances {
  /** Where the counting of runs begins. */
  now: number;
  /** In a month. */
  incidents: number;
  /** How many secrets are in SSM, and how many in Secrets Manager. */
  secrets: { parameters: number; managed: number };
  /** Rules in one bucket share the item that holds their cursors. */
  bucketOf(rule: Rule): number;
  /** How many queries a provider is asked at once. */
  concurrencyOf(provider: string): number;
}

/** What the stack holds whatever its use. A third metric is sent, and so billed, only during a pause. */
export function standingParts(config: Config): Record<'alarms' | 'metrics' | 'schedules' | 'megabytes', number> {
  const watched = Object.keys(config.rules).length + Object.keys(config.jobs).length;
  return { alarms: 6, metrics: 2, schedules: (config.aws?.shards ?? 1) + 1, megabytes: watched > 2000 ? 1024 : 512 };
}

export function readsPerMonth({ every }: Pick<Rule, 'every'>): number {
  return MONTH / Math.max(every, MINUTE);
}

export function runsPerMonth({ schedule, timezone }: Pick<Job, 'schedule' | 'timezone'>, now: number): number {
  const parsed = parseSchedule(schedule, timezone);
  if (parsed.kind !== 'cron') return MONTH / parsed.period;
  // Whole weeks, so that neither nights nor weekends weigh more than their share.
  let [runs, length, next] = [0, 0, parsed.next(now)];
  while (length < SAMPLE.length && runs < SAMPLE.runs) {
    length += 7 * DAY;
    for (; next !== undefined && next <= now + length; next = parsed.next(next)) runs++;
  }
  return (runs * MONTH) / length;
}

function totalRuns(jobs: Job[], now: number): number {
  // Counted in UTC: a zone moves runs and hardly changes their number.
  const counted = new Map(jobs.map(({ schedule }) => [schedule, 0]));
  for (const schedule of counted.keys()) counted.set(schedule, runsPerMonth({ schedule, timezone: 'UTC' }, now));
  return jobs.reduce((sum, { schedule }) => sum + (counted.get(schedule) ?? 0), 0);
}

/** Slower rules are taken to fall due together with all faster ones, as those on round intervals do. */
function usageOfRules(rules: Rule[], units: Units, bucketOf: Circumstances['bucketOf']): Usage {
  const rates = ratesOf(rules);
  const judged = rates.flatMap((rate, n): [minutes: number, used: Usage][] =>
    rate === rates[n + 1] ? [] : [[rate - (rates[n + 1] ?? 0), usageAt(units.rules, n + 1)]],
  );
  // Every cursor is read each minute, due or not, and is rewritten whenever one in its bucket is.
  const { reads, writes } = usageAt(units.rules, rules.length);
  const rewrites = [...groupBy(rules, bucketOf).values()].reduce(
    (sum, own) => sum + ((ratesOf(own)[0] ?? 0) * own.length) / rules.length,
    0,
  );
  return { ...sumUsage(...judged), reads: MINUTES * reads, writes: rewrites * writes };
}

/** Fastest first. */
function ratesOf(rules: Rule[]): number[] {
  return rules.map(readsPerMonth).sort((a, b) => b - a);
}

export function monthlyUsage(
  config: Config,
  units: Units,
  { now, incidents, bucketOf }: Pick<Circumstances, 'now' | 'incidents' | 'bucketOf'>,
): Usage {
  const jobs = Object.values(config.jobs);
  const runs = totalRuns(jobs, now);
  return sumUsage(
    [MINUTES, units.minute],
    [MINUTES * ((config.aws?.shards ?? 1) - 1), units.shard],
    [MINUTES * (Object.keys(config.destinations).length - 1), units.destination],
    [1, usageOfRules([...ownersOf(config).rules.values()], units, bucketOf)],
    [MINUTES, usageAt(units.jobs, jobs.length)],
    [runs, { ...units.run, decrypts: 0 }],
    // The keys are read once in each minute that has a check-in. At worst, no two check-ins share one.
    [Math.min(2 * runs, MINUTES), { ...sumUsage(), decrypts: 1 }],
    [incidents, units.incident],
  );
}

function gbSeconds(config: Config, usage: Usage, { concurrencyOf }: Circumstances): number {
  const { megabytes } = standingParts(config);
  const rules = [...ownersOf(config).rules.values()];
  // Providers are asked side by side, so a tick waits for the slowest.
  const waits = [...groupBy(rules, ({ provider }) => provider)].map(([provider, own]) => {
    const rounds = ratesOf(own).filter((_, n) => n % concurrencyOf(provider) === 0);
    return rounds.reduce((sum, rate) => sum + rate * ASSUMED.queryMs, 0);
  });
  const working = (usage.cpuMs * ASSUMED.megabytesPerCore) / megabytes;
  return ((working + usage.calls * ASSUMED.callMs + Math.max(0, ...waits)) / SECOND) * (megabytes / 1024);
}

export function costLine(item: string, quantity: number, unit: string, price: number): CostLine {
  return { item, quantity, unit, dollars: quantity * price };
}

/** A month of Tocsin's own stack, once its history has reached the length that it is kept for. */
export function monthlyCost(config: Config, units: Units, circumstances: Circumstances): CostLine[] {
  const usage = monthlyUsage(config, units, circumstances);
  const { alarms, metrics, schedules } = standingParts(config);
  const { parameters, managed } = circumstances.secrets;
  const readsOfSecret = MONTH / SECRET_KEPT;
  const logBytes = usage.logBytes + usage.invocations * ASSUMED.logBytesPerInvocation;
  const managedPrice = PRICES.managedSecret + readsOfSecret * PRICES.managedSecretRead;
  return [
    costLine('DynamoDB writes', usage.writes, 'units', PRICES.writeUnit),
    costLine('DynamoDB reads', usage.reads, 'units', PRICES.readUnit),
    costLine('DynamoDB storage and backup', (usage.storedBytes * config.retention) / MONTH, 'bytes', PRICES.tableByte),
    costLine('Lambda time', gbSeconds(config, usage, circumstances), 'GB-seconds', PRICES.gbSecond),
    costLine('Lambda invocations', usage.invocations, 'invocations', PRICES.invocation),
    costLine('HTTP API', usage.requests, 'requests', PRICES.apiRequest),
    costLine('Scheduler', schedules * MINUTES, 'invocations', PRICES.scheduledInvocation),
    costLine('Logs', logBytes, 'bytes', PRICES.logByte),
    costLine('Alarms on Tocsin', alarms, 'alarms', PRICES.alarm),
    costLine('Metrics of Tocsin', metrics, 'metrics', PRICES.metric),
    costLine('Dashboard', config.aws?.dashboard ? 1 : 0, 'dashboards', PRICES.dashboard),
    costLine('KMS, for keys and secrets', usage.decrypts + parameters * readsOfSecret, 'requests', PRICES.decrypt),
    costLine('Secrets Manager', managed, 'secrets', managedPrice),
  ].filter(({ quantity }) => quantity > 0);
}

export function totalOf(lines: CostLine[]): number {
  return lines.reduce((sum, { dollars }) => sum + dollars, 0);
}
