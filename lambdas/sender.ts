import middy from '@middy/core';
import type { Context, DynamoDBStreamEvent } from 'aws-lambda';
import { SECOND } from '../lib/domain/time.ts';
import { emitMetrics, onFirstUse, timeLeft } from '../lib/runtime/lambda.ts';
import type { TestRequest } from '../lib/sender/doctor.ts';
import { Sender } from '../lib/sender/sender.ts';
import { destinationOf } from '../lib/store/outbox.ts';

/** From the stream, the schedule, `tocsin doctor --aws` or `tocsin send-test --aws`. */
type SenderEvent = Partial<DynamoDBStreamEvent & { doctor: object; test: TestRequest }>;

/** An invocation holds its shard of the stream, so it leaves the rest to the sweep. */
const FROM_STREAM = { budget: 10 * SECOND, linger: 4 * SECOND };

const parts = onFirstUse(import.meta.dirname, (runtime) => ({ runtime, sender: new Sender(runtime) }));

export const handler = middy(async (event: SenderEvent, context: Context): Promise<unknown> => {
  const { runtime, sender } = await parts();
  if (event?.doctor || event?.test) {
    const { examineSender, sendTest } = await import('../lib/sender/doctor.ts');
    return event.test ? sendTest(runtime, event.test) : examineSender(runtime);
  }
  if (event?.Records) {
    const destinations = event.Records.flatMap(({ dynamodb }) => destinationOf(dynamodb?.Keys?.pk?.S) ?? []);
    return sender.wakeFromStream(destinations, FROM_STREAM);
  }
  const budget = timeLeft(context, 20 * SECOND);
  const { paused, oldest, problems } = await sender.sweep({ budget, linger: budget });
  // A metric is billed only for the hours in which it is sent.
  emitMetrics(runtime, { OldestMessageSeconds: Math.round(oldest / SECOND), ...(paused && { Paused: 1 }) });
  if (problems.length > 0) throw new Error(problems.join('\n'));
});
