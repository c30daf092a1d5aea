import { randomUUID } from 'node:crypto';
import { sumUsage } from '../../lib/domain/cost-usage.ts';
import { startMetrics } from './remotes.ts';
import { scoped } from './scope.ts';
import { startStack } from './stack.ts';
import { jobs, LIMIT, MINUTE, named, range, rules, T0 } from './workload.ts';

const RULE_COUNTS = [5, 20, 60, 110, 200, 500, 1000, 4000];
const JOB_COUNTS = [1, 10, 100, 1000];
const NOT_SOON = () => '0 0 1 1 *';
/** A job's record holds its latest runs and their ids, so it takes some runs to reach its lasting size. */
const RUNS_TO_SETTLE = 6;
/** A run leaves work for ticks until its grace has passed. */
const BUSY_MINUTES = 8;
const INCIDENT_WINDOWS = 10;

async function minutes(stack, from, count) {
  for (const n of range(count)) await stack.minute(from + n);
}

/** The mean of some minutes in which nothing happens, once each rule has an hour of history. */
async function quietMinute(stack) {
  for (const minute of [0, 60, 61]) await stack.minute(minute);
  return { ...sumUsage([1 / 4, await stack.metered(() => minutes(stack, 62, 4))]), storedBytes: 0 };
}

/** Each job starts at this minute, and ends a minute and a half later. */
export async function runJobs(stack, minute) {
  const runs = Object.keys(stack.config.jobs).map((name) => [name, randomUUID()]);
  await stack.minute(minute);
  for (const [name, rid] of runs) await stack.at(minute + 0.1).ping(`${name}/start?rid=${rid}`);
  await stack.minute(minute + 1);
  for (const [name, rid] of runs) await stack.at(minute + 1.6).ping(`${name}/0?rid=${rid}`);
}

/** Leaves hourly jobs as they are after some good runs. Returns the minute at which their next run is due. */
export async function settleJobs(stack) {
  await stack.minute(-1);
  for (const hour of range(RUNS_TO_SETTLE)) await runJobs(stack, hour * 60);
  await stack.minute(RUNS_TO_SETTLE * 60 - 1);
  return RUNS_TO_SETTLE * 60;
}

async function oneRun(stack) {
  const from = await settleJobs(stack);
  const busy = await stack.metered(async () => {
    await runJobs(stack, from);
    await minutes(stack, from + 2, BUSY_MINUTES - 2);
  });
  const quiet = await stack.metered(() => minutes(stack, from + BUSY_MINUTES, 4));
  const count = Object.keys(stack.config.jobs).length;
  return sumUsage([1 / count, busy], [-BUSY_MINUTES / 4 / count, quiet]);
}

async function oneIncident(scope, handlers) {
  const [from, length] = [70, INCIDENT_WINDOWS + 4];
  const inBreach = (at) => at >= T0 + from * MINUTE && at < T0 + (from + INCIDENT_WINDOWS) * MINUTE;
  const metrics = await scope.own(startMetrics({ sample: (_, __, at) => (inBreach(at) ? LIMIT + 1 : 1) }));
  const stack = await startStack(scope, handlers, { metrics, rules: rules(1) });
  for (const minute of [0, from - 2, from - 1]) await stack.minute(minute);
  const used = await stack.metered(() => minutes(stack, from, length));
  const quiet = await stack.metered(() => minutes(stack, from + length, 4));
  if (stack.receiver.received.length !== 2) throw new Error('the incident was not told as opened and resolved');
  return sumUsage([1, used], [-length / 4, quiet]);
}

/** The difference of two times can come out below zero by chance. */
function tidy(usage) {
  const rounded = Object.fromEntries(Object.entries(usage).map(([unit, count]) => [unit, +count.toFixed(2) || 0]));
  return { ...rounded, cpuMs: Math.max(0, rounded.cpuMs) };
}

/** Runs the handlers behind the meter, and returns the `Units` of the cost model. */
export async function measureUnits(handlers, { ruleCounts = RULE_COUNTS, jobCounts = JOB_COUNTS, runners = 50 } = {}) {
  const on = (sections, work) => scoped(async (scope) => work(await startStack(scope, handlers, sections)));
  const minute = await on({}, quietMinute);
  const added = async (sections, count = 1) =>
    tidy(sumUsage([1 / count, await on(sections, quietMinute)], [-1 / count, minute]));
  const curve = async (counts, sectionsOf) => {
    const points = [];
    for (const count of counts) points.push([count, await added(sectionsOf(count))]);
    return points;
  };
  const webhook = () => ({ type: 'webhook', url: 'http://127.0.0.1/never-told' });
  return {
    minute: tidy(minute),
    shard: await added({ aws: { watched_accounts: [], shards: 2 } }),
    destination: await added({ destinations: named(5, (n) => (n ? `ops-${n}` : 'ops'), webhook) }, 4),
    rules: await curve(ruleCounts, (count) => ({ rules: rules(count) })),
    jobs: await curve(jobCounts, (count) => ({ jobs: jobs(count, NOT_SOON) })),
    run: tidy(await on({ jobs: jobs(runners) }, oneRun)),
    incident: tidy(await scoped((scope) => oneIncident(scope, handlers))),
  };
}
