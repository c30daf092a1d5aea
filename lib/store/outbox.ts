import * as z from 'zod';
import type { Incident } from '../domain/incident.ts';
import { type Message, type MessageState, queueOf } from '../domain/message.ts';
import * as guards from './guards.ts';
import { expiring, type Put, RecordType, remove, type Stored } from './record.ts';
import {
  type Item,
  type Key,
  type Page,
  readRange,
  sortable,
  startingWith,
  TABLE,
  type Table,
  type Write,
} from './table.ts';

/**
 * A message waits in its destination's partition, and moves to its queue's when it is done with. So what a sender
 * reads follows what is waiting, not what has ever been sent.
 */

export interface Trouble {
  error: string;
  stuck: string[];
  total: number;
}

export interface DestinationState {
  /** No request before this: the service's rate, or its `Retry-After`. */
  notBefore?: number;
  /** The end of the latest hold that a sender put on it for one request. */
  turn?: number;
  /** Set when it is found failing, and cleared by a delivery. */
  trouble?: Trouble;
  /** The stuck message that showed the trouble. */
  witness?: Pick<Message, 'queue' | 'seq'>;
  /** A loss that has no incident yet. A delivery does not clear it. */
  unreported?: Trouble;
}

/** One subject's waiting messages, oldest first. */
export type Queue = Stored<Message>[];

export interface Backlog {
  queues: Queue[];
  /** Where to go on from, if there is more than one read holds. */
  next?: string;
}

const MESSAGE = new RecordType<Message>('message', guards.message);
const STATE = new RecordType<DestinationState>('destination', z.object({}));

const BACKLOG = 5000;
const WAITING = TABLE.waiting;

type Place = Pick<Message, 'destination' | 'queue' | 'seq'>;
const waitingKey = ({ destination, queue, seq }: Place): Key => ({
  pk: WAITING + destination,
  sk: `${queue}#${sortable(seq)}`,
});
const receiptKey = ({ destination, queue, seq }: Place): Key => ({
  pk: `sent#${queue}`,
  sk: `${sortable(seq)}#${destination}`,
});
const stateKey = (destination: string): Key => ({ pk: `destination#${destination}`, sk: 'state' });
const queueIn = ({ sk }: Item): string => sk.slice(0, sk.indexOf('#') + 1);

/** The destination that has a new message, if that is what this partition key means. */
export function destinationOf(pk: string | undefined): string | undefined {
  return pk?.startsWith(WAITING) ? pk.slice(WAITING.length) : undefined;
}

export class Outbox {
  private readonly table: Table;
  private readonly retention: number;

  constructor(table: Table, retention: number) {
    this.table = table;
    this.retention = retention;
  }

  /**
   * Reads newest first. A read is no snapshot, but in this order a message that it shows has all its predecessors
   * shown too. A queue that holds an unreadable message is left out whole.
   */
  async backlog(destination: string, report: (error: unknown) => void, from?: string): Promise<Backlog> {
    const groups = new Map<string, Item[]>();
    let [count, after, next]: [number, Page['next'], string | undefined] = [0, undefined, undefined];
    do {
      const page = await this.table.query({ partition: WAITING + destination, to: from, descending: true }, after);
      for (const item of page.items.filter(({ type }) => type === MESSAGE.type)) {
        const group = groups.get(queueIn(item));
        if (!group && count >= BACKLOG) next ??= item.sk;
        else if (group) group.push(item);
        else groups.set(queueIn(item), [item]);
        count++;
      }
      after = page.next;
    } while (after && !next);

    const queues = [...groups.values()].flatMap((items) => {
      const queue = MESSAGE.readAll(items.reverse(), report);
      return queue.length === items.length ? [queue] : [];
    });
    return { queues, next };
  }

  put(message: Message, before?: Stored<Message>): Put {
    return MESSAGE.put(waitingKey(message), message, before);
  }

  /** Holds only if `read` missed no waiting message that was written together with one of these, and before it. */
  noneUnseen(messages: Queue, read: Queue): Write[] {
    const seen = new Set(read.map(({ value }) => value.seq));
    return messages.flatMap(({ value }) =>
      value.after && !seen.has(value.after)
        ? { kind: 'check', item: waitingKey({ ...value, seq: value.after }), expect: null }
        : [],
    );
  }

  async wasDelivered(place: Place): Promise<boolean> {
    return (await MESSAGE.get(this.table, receiptKey(place)))?.value.state === 'delivered';
  }

  /** Moves a message that is no longer `pending` out of its queue. A dead one is kept for good. */
  finish(message: Message, before: Stored<Message>): Write[] {
    const { state, finishedAt = 0, id, destination } = message;
    const { item } = MESSAGE.put(receiptKey(message), message, before, {
      list_pk: `messages#${state}`,
      list_sk: `${sortable(finishedAt)}#${id}#${destination}`,
      ttl: state === 'dead' ? undefined : expiring(finishedAt + this.retention),
    });
    return [remove(before), { kind: 'put', item }];
  }

  /** Moves a dead message back into its queue. */
  revive(message: Message, before: Stored<Message>): Write[] {
    return [remove(before), { ...this.put(message, before), expect: null }];
  }

  /** Finished messages from the index, which lags, each with its place in it. */
  async finished(
    state: Exclude<MessageState, 'pending'>,
    limit: number,
    from: string | undefined,
    report: (error: unknown) => void,
  ): Promise<{ messages: Stored<Message>[]; next?: string }> {
    const keys = await readRange(this.table, { index: 'list', partition: `messages#${state}`, from, limit: limit + 1 });
    const messages = MESSAGE.readAll(await this.table.get(keys.slice(0, limit)), report);
    return { messages: messages.filter(({ value }) => value.state === state), next: keys[limit]?.list_sk };
  }

  /** Waiting messages in the order of their keys, for listing. */
  async waiting(
    destination: string,
    limit: number,
    from: string | undefined,
    report: (error: unknown) => void,
  ): Promise<{ messages: Stored<Message>[]; next?: string }> {
    const items = await readRange(this.table, { partition: WAITING + destination, from, limit: limit + 1 });
    const known = items.slice(0, limit).filter(({ type }) => type === MESSAGE.type);
    return { messages: MESSAGE.readAll(known, report), next: items[limit]?.sk };
  }

  /** A queue's messages for these destinations, from one sequence number to another, waiting or not, in order. */
  async history(queue: string, destinations: string[], first: number, last?: number): Promise<Stored<Message>[]> {
    // Waiting ones first, so that one which moves between the reads is seen twice, never missed.
    const waiting = await Promise.all(
      destinations.map((name) => readRange(this.table, { partition: WAITING + name, ...startingWith(`${queue}#`) })),
    );
    const range = { partition: `sent#${queue}`, from: sortable(first), to: last && sortable(last + 1) };
    const found = [...waiting.flat(), ...(await readRange(this.table, range))]
      .filter(({ type }) => type === MESSAGE.type)
      .map((item) => MESSAGE.read(item))
      .filter(
        ({ value }) =>
          destinations.includes(value.destination) && value.seq >= first && value.seq <= (last ?? value.seq),
      );
    const unique = new Map(found.map((stored) => [receiptKey(stored.value).sk, stored]));
    return [...unique.keys()].sort().flatMap((key) => unique.get(key) ?? []);
  }

  async about(incident: Incident): Promise<Stored<Message>[]> {
    if (!incident.messages) return [];
    const messages = await this.history(queueOf(incident), incident.told, ...incident.messages);
    return messages.filter(({ value }) => value.incident === incident.id);
  }

  state(destination: string): Promise<Stored<DestinationState> | undefined> {
    return STATE.get(this.table, stateKey(destination));
  }

  /** For a transaction that ends a destination's trouble. It holds only if the state is still as it was read. */
  withoutTrouble(destination: string, before: Stored<DestinationState>): Write {
    const cleared = { trouble: undefined, witness: undefined, unreported: undefined };
    return STATE.put(stateKey(destination), { ...before.value, ...cleared }, before);
  }

  updateState(
    destination: string,
    change: (state?: DestinationState) => DestinationState | undefined,
  ): Promise<DestinationState | undefined> {
    return STATE.update(this.table, stateKey(destination), change);
  }
}
