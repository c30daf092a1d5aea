import { expect, test, vi } from 'vitest';
import { scoped } from '../../bench/support/scope.ts';
import { bundledHandlers, startStack } from '../../bench/support/stack.ts';
import { measureUnits, runJobs, settleJobs } from '../../bench/support/units.ts';
import { jobs, rules } from '../../bench/support/workload.ts';
import { bundlesFolder } from '../../lib/cdk/bundles.ts';
import { MONTH, monthlyUsage } from '../../lib/domain/cost.ts';
import { UNITS } from '../../lib/domain/cost-units.ts';
import { sumUsage, usageAt } from '../../lib/domain/cost-usage.ts';
import { HOUR } from '../../lib/domain/time.ts';
import { bucketOf } from '../../lib/store/watches.ts';

vi.setConfig({ testTimeout: 300_000 });

const handlers = bundledHandlers(bundlesFolder());
const REMEDY = 'the handlers use more or less than the cost model says; run "npm run bench -- cost --write"';

/** How reads share requests, and so how many there are, depends on the order in which replies come. */
const SLACK = { calls: 2, reads: 1, decrypts: 1 };

/** Time is left out, since it depends on the machine. */
function drift(name, modelled, metered, share) {
  return Object.keys(modelled)
    .filter((unit) => unit !== 'cpuMs')
    .filter(
      (unit) =>
        Math.abs(modelled[unit] - metered[unit]) > Math.max(SLACK[unit] ?? 0.5, share * Math.abs(metered[unit])),
    )
    .map((unit) => `${name}: ${unit} are ${modelled[unit]} in the model, and ${metered[unit]} on the meter`);
}

test("the model's units are what the handlers use", async () => {
  const { rules, jobs, ...units } = await measureUnits(handlers, { ruleCounts: [5, 500], jobCounts: [10], runners: 6 });
  const ofCurves = Object.entries({ rules, jobs }).flatMap(([name, curve]) =>
    curve.flatMap(([count, used]) => drift(`${count} ${name}`, usageAt(UNITS[name], count), used, 0.1)),
  );
  const ofOthers = Object.entries(units).flatMap(([name, used]) => drift(name, UNITS[name], used, 0.1));
  expect([...ofCurves, ...ofOthers], REMEDY).toEqual([]);
});

test('the model predicts an hour of a configuration that it was not measured on', () =>
  scoped(async (scope) => {
    const mixed = { ...rules(40, { window: '5m' }), ...rules(12) };
    const aws = { watched_accounts: [], shards: 2 };
    const stack = await startStack(scope, handlers, { rules: mixed, jobs: jobs(7), aws });
    const from = await settleJobs(stack);
    const metered = await stack.metered(async () => {
      await runJobs(stack, from);
      for (let minute = 2; minute < 60; minute++) await stack.minute(from + minute);
    });
    const modelled = sumUsage([
      HOUR / MONTH,
      monthlyUsage(stack.config, UNITS, { now: stack.now, incidents: 0, bucketOf }),
    ]);
    expect(stack.receiver.received).toEqual([]);
    const { decrypts: worstCase, ...exact } = modelled;
    expect(drift('an hour', exact, metered, 0.15), REMEDY).toEqual([]);
    expect(metered.decrypts).toBeLessThanOrEqual(worstCase);
  }));
