import { beforeAll, expect, test, vi } from 'vitest';
import { startMetrics } from '../../bench/support/remotes.ts';
import { scoped } from '../../bench/support/scope.ts';
import { bundledHandlers, startStack } from '../../bench/support/stack.ts';
import { jobName, LIMIT, MINUTE, named, range, rules, serviceName, T0 } from '../../bench/support/workload.ts';
import { bundlesFolder } from '../../lib/cdk/bundles.ts';

vi.setConfig({ testTimeout: 300_000, hookTimeout: 300_000 });

const [RULES, JOBS, MINUTES] = [32, 24, 26];
const handlers = bundledHandlers(bundlesFolder());
const OUTAGE = { from: 14, to: 19 };
const NUMBER_OF = new Map(range(RULES).map((n) => [serviceName(n), n]));

/** Each rule has a time of its own to breach. Every fourth then falls silent for a while. */
function valueAt(rule, series, minute) {
  const since = minute - 2 - (rule % 15) - series;
  if (rule % 4 === 0 && since >= 5 && since < 9) return undefined;
  return since >= 0 && since < 3 ? LIMIT + 1 : 1;
}

/** Jobs run every five minutes. Each misses one run or fails it. */
function checkInOf(job, minute) {
  if (minute === 0 || minute % 5 !== 0) return undefined;
  if (minute / 5 !== 1 + (job % 3)) return jobName(job);
  return job % 2 === 0 ? `${jobName(job)}/fail` : undefined;
}

/** `shardsAt(minute)` lists the numbers of shards that tick in that minute: two while a change is being deployed. */
function play(shardsAt) {
  return scoped(async (scope) => {
    let minute = 0;
    const sample = (service, series, at) => {
      if (minute >= OUTAGE.from && minute < OUTAGE.to) throw new Error('down');
      return valueAt(NUMBER_OF.get(service), series, (at - T0) / MINUTE);
    };
    const stack = await startStack(scope, handlers, {
      metrics: await scope.own(startMetrics({ series: 2, sample })),
      rules: rules(RULES),
      jobs: named(JOBS, jobName, () => ({ schedule: '*/5 * * * *', grace: '2m' })),
      start: T0 + 1000,
    });
    const asked = [];
    for (; minute < MINUTES; minute++) {
      const [shards, ...others] = shardsAt(minute);
      const [ticks] = await Promise.all([stack.minute(minute, shards), ...others.map((count) => stack.tick(count))]);
      asked.push(ticks.map(({ result }) => result.rules));
      for (const path of range(JOBS).flatMap((job) => checkInOf(job, minute) ?? [])) await stack.ping(path);
    }
    const told = stack.receiver.received.map(({ body: { timestamp, data } }) => {
      const { rule, job, labels, reason, resolution, first_seen, resolved_at } = data.incident;
      // To the minute: the clock moves on during an invocation that a busy machine holds up.
      const at = timestamp.slice(0, 16);
      return { id: data.message_id, at, rule, job, labels, reason, resolution, first_seen, resolved_at };
    });
    return { told: told.sort((a, b) => a.id.localeCompare(b.id)), asked };
  });
}

let alone = [];
beforeAll(async () => {
  alone = (await play(() => [1])).told;
});

/** A shard that ends first still sees the others' failures, so a provider's recovery can come one tick later. */
function expectSame(told) {
  const upToATickLater = (time) => {
    const next = new Date(Date.parse(`${time.slice(0, 16)}Z`) + MINUTE).toISOString().slice(0, time.length);
    return expect.toBeOneOf([time, next]);
  };
  const expected = alone.map((each) =>
    each.reason === 'provider_down' && each.resolution
      ? { ...each, at: upToATickLater(each.at), resolved_at: upToATickLater(each.resolved_at) }
      : each,
  );
  expect(told).toEqual(expected);
}

test('one shard tells of every kind of trouble in the timeline, each once', () => {
  const opened = Object.groupBy(
    alone.filter(({ id }) => id.includes(':opened:')),
    ({ reason }) => reason,
  );
  expect(Object.keys(opened).sort()).toEqual(['breach', 'failed', 'missing', 'no_data', 'provider_down']);
  expect(opened.breach).toHaveLength(2 * RULES);
  expect(opened.failed).toHaveLength(JOBS / 2);
  expect(opened.missing).toHaveLength(JOBS / 2);
  expect(opened.provider_down).toHaveLength(1);
  expect(new Set(alone.map(({ id }) => id)).size).toBe(alone.length);
});

test('four shards divide the rules, and tell what one tells', async () => {
  const { told, asked } = await play(() => [4]);
  expect(Math.min(...asked[1])).toBeGreaterThan(0);
  expect(asked[1].reduce((sum, count) => sum + count)).toBe(RULES);
  expectSame(told);
});

test('so they do while their number changes, in an outage too, with old and new ticking at once', async () => {
  const counts = [1, 4, 2, 3, 4, 1, 4];
  const countAt = (minute) => counts[Math.floor(Math.max(0, minute) / 4)];
  const { told } = await play((minute) => [countAt(minute), ...(minute % 8 === 4 ? [countAt(minute - 1)] : [])]);
  expectSame(told);
});
