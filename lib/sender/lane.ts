import pMap from 'p-map';
import type { Channel } from '../channels/channel.ts';
import { type Circumstances, planQueue, sendable } from '../domain/delivery.ts';
import type { Message } from '../domain/message.ts';
import { silencer } from '../domain/mute.ts';
import { HOUR, SECOND } from '../domain/time.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Queue } from '../store/outbox.ts';
import { channelOf } from './attempt.ts';
import { type Delivery, deliver, leaseFor, MESSAGES_AT_ONCE, waitAfter, withdraw } from './courier.ts';

const AT_ONCE = 128;
const DIGEST = { above: 10, most: 1000 };
/** A service that allows more than this is not worth taking turns for. */
const PACED_FROM = 100;
const PAUSE_POLL = 5 * SECOND;
/** The sender may still have the old configuration when the observer has the new. */
const UNKNOWN_DESTINATION_GRACE = HOUR;

/** What a lane needs of the loop that runs it. */
export interface Pacer {
  /** Asks for another pass, no earlier than `at`. */
  again(at: number): void;
  /** Whether new attempts may still begin. */
  isOpen(): boolean;
  /** Keeps the loop alive until the work is done. */
  track(work: Promise<void>): void;
}

/** Delivers to one destination. Lanes share nothing, so a slow or broken destination delays no other. */
export class Lane {
  /** The messages that no pause or mute held at the last pass and that are still waiting, by id. */
  readonly waiting = new Map<string, Message>();
  /** Whether the last pass found nothing at all. */
  empty = true;
  private readonly runtime: Runtime;
  private readonly name: string;
  private readonly pacer: Pacer;
  private readonly inFlight = new Map<string, Promise<void>>();
  /** Queues that were in flight when the present pass began to read, and so may have changed under it. */
  private stale = new Set<string>();
  private resumeFrom?: string;
  private notBefore = 0;
  private troubled = false;
  private onFree = (): void => {};

  constructor(runtime: Runtime, name: string, pacer: Pacer) {
    this.runtime = runtime;
    this.name = name;
    this.pacer = pacer;
  }

  /** Reads what is waiting and begins what may go. */
  async pass(): Promise<void> {
    const { store, clock, report } = this.runtime;
    this.stale = new Set(this.inFlight.keys());
    const { queues, next } = await store.outbox.backlog(this.name, report, this.resumeFrom);
    if (!this.resumeFrom) this.waiting.clear();
    this.empty = !this.resumeFrom && queues.length === 0;
    this.resumeFrom = next;
    if (next) this.pacer.again(0);
    if (queues.length === 0) return;

    const channel = channelOf(this.runtime, this.name);
    if (!channel) return this.bury(queues);
    const [circumstances, state] = await Promise.all([
      this.circumstances(),
      store.outbox.state(this.name).catch(report),
    ]);
    this.notBefore = state?.value.notBefore ?? 0;
    this.troubled = state?.value.trouble !== undefined;
    if (circumstances.paused) this.pacer.again(clock.now() + PAUSE_POLL);

    const open = (await pMap(queues, (queue) => this.sift(queue, circumstances), { concurrency: AT_ONCE })).filter(
      (queue) => queue.length > 0,
    );
    for (const { value } of open.flat()) this.waiting.set(value.id, value);
    const ready = open.filter((queue) => this.isReady(queue)).sort((a, b) => placeOf(a) - placeOf(b));
    if (ready.length === 0) return;
    if ((channel.interval ?? 0) >= PACED_FROM || channel.sendDigest) return this.sendInTurn(channel, ready);
    return this.sendAll(channel, ready);
  }

  private async circumstances(): Promise<Circumstances> {
    const { config, store, clock, killSwitch, report } = this.runtime;
    const [{ paused, pause }, mutes] = await Promise.all([killSwitch.read(), store.mutes.after(clock.now(), report)]);
    const isMuted = ({ owner, payload }: Message): boolean =>
      silencer(config, mutes, { owner, labels: payload.data.incident.labels }, clock.now()) !== undefined;
    return { paused, pause, isMuted };
  }

  /** Suppresses what is no longer worth sending, and returns what no pause or mute holds. */
  private async sift(queue: Queue, circumstances: Circumstances): Promise<Queue> {
    const messages = queue.map(({ value }) => value);
    const plan = planQueue(messages, circumstances);
    if (plan.action !== 'suppress')
      return plan.action === 'send' ? queue.slice(0, sendable(messages, circumstances.isMuted)) : [];
    const gone = await withdraw(
      this.runtime,
      plan.places.flatMap((place) => queue[place] ?? []),
      'suppressed',
      plan.why,
    );
    if (gone.length === 0) this.pacer.again(this.runtime.clock.now() + SECOND);
    const left = queue.filter((each) => !gone.includes(each));
    return gone.length > 0 && left.length > 0 ? this.sift(left, circumstances) : [];
  }

  private isReady([head]: Queue): boolean {
    if (!head) return false;
    const { queue, notBefore } = head.value;
    if (this.stale.has(queue)) {
      // What has been added behind an attempt is looked at when that ends.
      this.pacer.track(Promise.resolve(this.inFlight.get(queue)).then(() => this.pacer.again(0)));
      return false;
    }
    const from = Math.max(notBefore, this.notBefore);
    if (from > this.runtime.clock.now()) this.pacer.again(from);
    return from <= this.runtime.clock.now();
  }

  /** For machines: every message by itself, queues side by side, each queue in order. */
  private async sendAll(channel: Channel, ready: Queue[]): Promise<void> {
    for (const queue of ready) {
      while (this.inFlight.size >= (channel.interval ? 4 : AT_ONCE)) {
        await new Promise<void>((resolve) => {
          this.onFree = resolve;
        });
      }
      if (!this.pacer.isOpen()) return;
      const name = queue[0]?.value.queue ?? '';
      const work = this.sendQueue(queue).finally(() => {
        this.inFlight.delete(name);
        this.onFree();
      });
      this.inFlight.set(
        name,
        work.catch(() => {}),
      );
      this.pacer.track(work);
    }
  }

  private async sendQueue(queue: Queue): Promise<void> {
    const { clock, killSwitch } = this.runtime;
    for (const message of queue) {
      const from = Math.max(message.value.notBefore, this.notBefore);
      if (from > clock.now()) return this.pacer.again(from);
      if (!this.pacer.isOpen()) return;
      if ((await killSwitch.read()).paused) return this.pacer.again(0);
      const delivery = await deliver(this.runtime, this.name, [[message]]);
      await this.learn(delivery, 0);
      if (delivery.messages[0]?.state !== 'delivered') return;
    }
  }

  /** For people and for services with a rate: one request at a time, across all senders. */
  private async sendInTurn(channel: Channel, ready: Queue[]): Promise<void> {
    const { store, clock } = this.runtime;
    const digest = channel.sendDigest !== undefined && ready.flat().length > DIGEST.above;
    let room = digest ? DIGEST.most : 1;
    const chosen = ready.flatMap((queue) => {
      const part = queue.slice(0, Math.min(room, MESSAGES_AT_ONCE));
      room -= part.length;
      return part.length > 0 ? [part] : [];
    });
    if (!this.pacer.isOpen()) return;

    let ours = false;
    const state = await store.outbox.updateState(this.name, (before) => {
      ours = (before?.notBefore ?? 0) <= clock.now();
      return ours ? { ...before, notBefore: clock.now() + leaseFor(chosen.length) } : undefined;
    });
    if (!ours) return this.pacer.again(Math.min(state?.notBefore ?? 0, clock.now() + SECOND));
    const delivery = await deliver(this.runtime, this.name, chosen);
    await this.learn(delivery, channel.interval ?? 1, state?.notBefore);
    if (ready.flat().length > delivery.messages.length) this.pacer.again(this.notBefore);
  }

  /** Notes what an attempt says of the destination as a whole. `turn` is the hold that we put on it, if any. */
  private async learn({ outcome, messages }: Delivery, interval: number, turn?: number): Promise<void> {
    const { store, clock } = this.runtime;
    const [first] = messages;
    for (const message of messages) {
      if (message.state === 'pending') this.waiting.set(message.id, message);
      else this.waiting.delete(message.id);
    }
    if (first?.state === 'pending') this.pacer.again(first.notBefore);
    else if (first?.state !== 'delivered') this.pacer.again(first ? 0 : clock.now() + SECOND);

    const wait = Math.max(waitAfter(outcome), interval);
    // A message about a failing destination must not make another one fail, or two could take turns for ever.
    const lost = messages.filter(({ state, owner }) => state === 'dead' && owner.kind !== 'destination');
    const recovered = outcome?.result === 'delivered' && this.troubled;
    if (wait === 0 && lost.length === 0 && !recovered) return;
    const notBefore = clock.now() + wait;
    this.notBefore = wait > 0 ? Math.max(notBefore, turn ? 0 : this.notBefore) : this.notBefore;
    this.troubled = lost.length > 0 || (this.troubled && !recovered);
    await store.outbox.updateState(this.name, (state = {}) => {
      const stuck = [...lost.map(({ id }) => id), ...(state.trouble?.stuck ?? [])].slice(0, 20);
      const loss = lost[0] && { error: lost[0].why ?? '', stuck, total: lost.length + (state.trouble?.total ?? 0) };
      const held = state.notBefore === turn ? 0 : (state.notBefore ?? 0);
      return {
        ...state,
        notBefore: Math.max(notBefore, held),
        trouble: loss ?? (recovered ? undefined : state.trouble),
      };
    });
  }

  /** The messages of a destination that has left the configuration are kept as dead, in case it comes back. */
  private async bury(queues: Queue[]): Promise<void> {
    const old = queues.filter((queue) =>
      queue.every(({ value }) => value.createdAt + UNKNOWN_DESTINATION_GRACE < this.runtime.clock.now()),
    );
    const why = 'its destination is no longer in the configuration';
    await pMap(old, (queue) => withdraw(this.runtime, queue, 'dead', why), { concurrency: AT_ONCE });
  }
}

/** Longest waiting first. */
function placeOf([head]: Queue): number {
  return Math.max(head?.value.notBefore ?? 0, head?.value.createdAt ?? 0);
}
