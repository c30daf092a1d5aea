import type { Outcome } from '../channels/channel.ts';
import { begin, conclude, finish, LONGEST_WAIT } from '../domain/delivery.ts';
import type { Message } from '../domain/message.ts';
import { SECOND } from '../domain/time.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Queue } from '../store/outbox.ts';
import type { Stored } from '../store/record.ts';
import { ATTEMPT_TIMEOUT, attempt } from './attempt.ts';

/** A lease outlasts the attempt by this on either side: for the claim to commit, and for clocks that differ. */
const MARGIN = 4 * SECOND;
const MARGIN_PER_QUEUE = 20;

/** Each takes up to two writes and a check, and a transaction holds 100. */
export const MESSAGES_AT_ONCE = 33;

export interface Delivery {
  /** Absent if no request was made, because another sender had the messages. */
  outcome?: Outcome;
  /** The messages as they now are, in the table. */
  messages: Message[];
}

export function leaseFor(queues: number): number {
  return 2 * MARGIN + ATTEMPT_TIMEOUT + queues * MARGIN_PER_QUEUE;
}

export function waitAfter(outcome: Outcome | undefined): number {
  return Math.min((outcome && 'retryAfter' in outcome && outcome.retryAfter) || 0, LONGEST_WAIT);
}

/**
 * Claims the leading messages of some queues, sends them as one request, and records what came of it. `onDead` ends
 * before a message is recorded as dead, so that no crash can leave a loss untold.
 */
export async function deliver(
  runtime: Runtime,
  destination: string,
  queues: Queue[],
  onDead: (messages: Message[]) => Promise<void>,
): Promise<Delivery> {
  const { store, clock, log } = runtime;
  const size = queues.flat().length;
  const leaseUntil = clock.now() + leaseFor(queues.length);
  const claims = await mostOf(
    runtime,
    queues.map((queue) => claim(runtime, queue, size > 1 ? size : undefined, leaseUntil)),
  );
  const claimed = claims.filter((queue) => queue.length > 0);
  // Past this, the lease could end during the request, and a later message could overtake it.
  if (claimed.length === 0 || clock.now() > leaseUntil - ATTEMPT_TIMEOUT - MARGIN) return { messages: [] };

  const messages = claimed.flat().map(({ value }) => value);
  const payloads = messages.sort((a, b) => a.seq - b.seq).map(({ payload }) => payload);
  const outcome = await attempt(runtime, destination, payloads);
  const { result, status } = outcome;
  const detail = outcome.result === 'delivered' ? { receipt: outcome.receipt } : { error: outcome.error };
  const about = size > 1 ? { messages: size } : { message_id: messages[0]?.id };
  log(result === 'delivered' ? 'info' : 'warn', result === 'delivered' ? 'delivered' : 'not delivered', {
    destination,
    ...about,
    status,
    ...detail,
  });

  const recorded = claimed.map(async (queue) => {
    const now = clock.now();
    const after = queue.map(({ value }) => conclude(value, { result, status, ...detail }, waitAfter(outcome), now));
    await onDead(after.filter(({ state }) => state === 'dead'));
    const writes = after.flatMap((message, index) => {
      const before = queue[index] as Stored<Message>;
      return message.state === 'pending' ? store.outbox.put(message, before) : store.outbox.finish(message, before);
    });
    return (await store.commit(writes)) ? after : [];
  });
  return { outcome, messages: (await mostOf(runtime, recorded)).flat() };
}

/** The results of those that worked, unless none did. One throttled write must not hold up a digest of a thousand. */
async function mostOf<T>({ report }: Runtime, work: Promise<T>[]): Promise<T[]> {
  const settled = await Promise.allSettled(work);
  const results = settled.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
  const failure = settled.find((each) => each.status === 'rejected');
  if (failure && results.length === 0) throw failure.reason;
  if (failure) report(failure.reason);
  return results;
}

/** The messages under our lease, or none if another sender changed them or the first is not the head after all. */
async function claim(
  { store, clock }: Runtime,
  queue: Queue,
  digest: number | undefined,
  leaseUntil: number,
): Promise<Queue> {
  const claimed = queue.map((before) => {
    const value = begin(before.value, { at: clock.now(), digest }, leaseUntil);
    return { value, put: store.outbox.put(value, before) };
  });
  const won = await store.commit([...claimed.map(({ put }) => put), ...store.outbox.noneUnseen(queue, queue)]);
  return won ? claimed.map(({ value, put }) => ({ value, item: put.item })) : [];
}

/** Takes `messages` out of their queue unsent. Of too many for one transaction, the first and the last go last. */
export async function withdraw(
  { store, clock }: Runtime,
  queue: Queue,
  messages: Queue,
  state: 'dead' | 'suppressed',
  why: string,
): Promise<Queue> {
  const some = messages.length > MESSAGES_AT_ONCE ? messages.slice(1, MESSAGES_AT_ONCE) : messages;
  const writes = some.flatMap((before) => store.outbox.finish(finish(before.value, state, why, clock.now()), before));
  return (await store.commit([...writes, ...store.outbox.noneUnseen(some, queue)])) ? some : [];
}
