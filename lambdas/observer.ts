import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { SECOND } from '../lib/domain/time.ts';
import type { Examination } from '../lib/observer/doctor.ts';
import { Observer, type TickReport } from '../lib/observer/observer.ts';
import { emitMetrics, onFirstUse, timeLeft } from '../lib/runtime/lambda.ts';

/** From the schedule, or from `tocsin doctor --aws`. */
interface ObserverEvent {
  shard?: number;
  shards?: number;
  doctor?: { from?: number };
}

const parts = onFirstUse(import.meta.dirname, (runtime) => ({
  runtime,
  observer: new Observer(runtime, { probes: true }),
}));

export const handler = middy(async (event: ObserverEvent, context: Context): Promise<TickReport | Examination> => {
  const { runtime, observer } = await parts();
  if (event?.doctor) {
    const { examineObserver } = await import('../lib/observer/doctor.ts');
    return examineObserver(runtime, event.doctor.from, timeLeft(context, 25 * SECOND));
  }
  const report = await observer.tick({
    shard: event?.shard,
    shards: event?.shards,
    budget: timeLeft(context, 8 * SECOND),
  });
  emitMetrics(runtime, { Ticks: report.complete ? 1 : 0 });
  // All that could be done is done. Failing now raises the alarm on this function's errors.
  if (report.problems.length > 0) throw new Error(report.problems.join('\n'));
  return report;
});
