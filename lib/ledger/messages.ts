import * as z from 'zod';
import { revive } from '../domain/delivery.ts';
import type { Message, MessageState } from '../domain/message.ts';
import { named } from '../domain/policy.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Actor } from './actions.ts';
import { decodeCursor, encodeCursor } from './page-cursor.ts';

const REVIVED_AT_ONCE = 40;

/** Which list a page ended in, and where in it. */
const placeSchema = z.tuple([z.string(), z.string().max(600).nullable()]);

/** One page of messages in these states: the waiting ones by destination, then the others, oldest first. */
export async function listMessages(
  runtime: Runtime,
  states: MessageState[],
  limit: number,
  cursor?: string,
): Promise<{ messages: Message[]; next: string | null }> {
  const { config, store, report } = runtime;
  const past = states.includes('pending') ? (await store.notes.get('destinations'))?.names : [];
  const destinations = [...new Set([...Object.keys(config.destinations), ...(past ?? [])])].sort();
  const lists = states.flatMap((state) =>
    state === 'pending' ? destinations.map((name) => `pending ${name}`) : state,
  );
  const [current, from] = cursor ? decodeCursor(placeSchema, cursor) : [lists[0], null];

  const messages: Message[] = [];
  for (const list of lists.slice(Math.max(0, lists.indexOf(current ?? '')))) {
    const [state, destination = ''] = list.split(' ') as [MessageState, string?];
    const start = (list === current && from) || undefined;
    const room = limit - messages.length;
    const page = await (state === 'pending'
      ? store.outbox.waiting(destination, room, start, report)
      : store.outbox.finished(state, room, start, report));
    messages.push(...page.messages.map(({ value }) => value));
    if (page.next) return { messages, next: encodeCursor([list, page.next]) };
  }
  return { messages, next: null };
}

export interface Retried {
  retried: Message[];
  /** Dead messages that must stay so, each with the reason. */
  refused: { message: Message; why: string }[];
}

/**
 * Queues dead messages again, with the dead ones behind them. One that a later message has overtaken stays dead:
 * sending it now would leave the receiver with old news as the last word.
 */
export async function retryDead(runtime: Runtime, dead: Message[], actor: Actor): Promise<Retried> {
  const { config, store, clock, onCommit } = runtime;
  const result: Retried = { retried: [], refused: [] };
  const done = new Set<string>();
  for (const message of dead.toSorted((a, b) => a.seq - b.seq)) {
    const { destination, queue, seq, id } = message;
    if (done.has(`${id} ${destination}`)) continue;
    const since = (await store.outbox.history(queue, [destination], seq)).filter(
      ({ value }) => value.state !== 'suppressed',
    );
    const waiting = since.filter(({ value }) => value.state === 'pending');
    const again = since.filter(({ value }) => value.state === 'dead');
    const overtaken =
      since.some(({ value }) => value.state === 'delivered') || waiting.some(({ value }) => value.tries > 0);
    if (again[0]?.value.seq !== seq) continue;

    let why = named(config.destinations, destination) ? undefined : 'its destination is no longer in the configuration';
    if (overtaken) why = 'a later message has overtaken it';
    if (again.length > REVIVED_AT_ONCE)
      why = `more than ${REVIVED_AT_ONCE} dead messages are behind it; retry a later one`;
    const messages = again.map(({ value }, index) => ({
      ...revive(value),
      retried: { ...actor, at: clock.now() },
      after: again[index - 1]?.value.seq,
    }));
    // Rewriting the next waiting message makes a sender that has already read it lose its claim.
    const guard = waiting
      .slice(0, 1)
      .map((before) => store.outbox.put({ ...before.value, after: messages.at(-1)?.seq }, before));
    const writes = again.flatMap((before, index) => store.outbox.revive(messages[index] as Message, before));
    if (!why && !(await store.commit([...writes, ...guard]))) why = 'it changed meanwhile; try again';
    if (why) result.refused.push({ message, why });
    else result.retried.push(...messages);
    for (const each of why ? [] : messages) done.add(`${each.id} ${destination}`);
  }
  onCommit({ incidents: [], messages: result.retried });
  return result;
}
