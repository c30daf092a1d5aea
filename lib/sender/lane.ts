import pMap from 'p-map';
import type { Channel } from '../channels/channel.ts';
import { type Circumstances, planQueue } from '../domain/delivery.ts';
import type { Message } from '../domain/message.ts';
import { type Mute, silencer } from '../domain/mute.ts';
import { HOUR, SECOND } from '../domain/time.ts';
import { Cached } from '../runtime/cached.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Queue } from '../store/outbox.ts';
import { channelOf } from './attempt.ts';
import { type Delivery, deliver, leaseFor, MESSAGES_AT_ONCE, withdraw } from './courier.ts';
import { Standing } from './standing.ts';

const AT_ONCE = { unlimited: 128, withRate: 4 };
const DIGEST = { above: 10, most: 1000 };
/** A service that allows more than this is not worth taking turns for. */
const PACED_FROM = 100;
const PAUSE_POLL = 5 * SECOND;
/** A pass can last as long as its drain, so the mutes that it began with are read again after this. */
const MUTES_KEPT = 2 * SECOND;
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
  private readonly standing: Standing;
  private readonly mutes: Cached<Mute[]>;
  private readonly inFlight = new Map<string, Promise<void>>();
  private resumeFrom?: string;
  private onFree = (): void => {};

  constructor(runtime: Runtime, name: string, pacer: Pacer) {
    const { store, clock, report } = runtime;
    this.runtime = runtime;
    this.name = name;
    this.pacer = pacer;
    this.standing = new Standing(runtime, name);
    this.mutes = new Cached(clock, () => store.mutes.after(clock.now(), report));
  }

  /** Reads what is waiting and begins what may go. */
  async pass(): Promise<void> {
    const { store, clock, report } = this.runtime;
    const busy = new Map(this.inFlight);
    const { queues, next } = await store.outbox.backlog(this.name, report, this.resumeFrom);
    if (!this.resumeFrom) this.waiting.clear();
    this.empty = !this.resumeFrom && queues.length === 0;
    this.resumeFrom = next;
    if (next) this.pacer.again(0);
    if (queues.length === 0) return;

    const channel = channelOf(this.runtime, this.name);
    if (!channel) return this.bury(queues);
    const [circumstances] = await Promise.all([this.circumstances(0), this.standing.refresh()]);
    if (circumstances.paused) this.pacer.again(clock.now() + PAUSE_POLL);
    const open = await pMap(queues, (queue) => this.sift(queue, circumstances), { concurrency: AT_ONCE.unlimited });
    for (const { value } of open.flat()) this.waiting.set(value.id, value);

    const ready = open.filter((queue) => {
      // It may have changed under the read. What has been added behind its attempt is looked at when that ends.
      const attempt = busy.get(nameOf(queue));
      if (attempt) this.pacer.track(attempt.then(() => this.pacer.again(0)));
      return !attempt && this.isDue(queue);
    });
    if (ready.length === 0) return;
    ready.sort((a, b) => waitingSince(a) - waitingSince(b));
    const paced = (channel.interval ?? 0) >= PACED_FROM || channel.sendDigest;
    return paced ? this.sendInTurn(channel, ready) : this.sendAll(channel, ready);
  }

  private async circumstances(mutesKept: number): Promise<Circumstances> {
    const { config, clock, killSwitch } = this.runtime;
    const [{ paused, pause, knownUntil }, mutes] = await Promise.all([killSwitch.read(), this.mutes.get(mutesKept)]);
    const isMuted = ({ owner, payload }: Message, since?: number): boolean => {
      const target = { owner, labels: payload.data.incident.labels };
      if (!silencer(config, mutes, target, clock.now())) return false;
      const begun = mutes.filter(({ from }) => from <= (since ?? from));
      return since === undefined || silencer(config, begun, target, since) !== undefined;
    };
    return { paused, pause: pause && { from: pause.from, to: pause.to ?? knownUntil }, isMuted };
  }

  /** Suppresses what is no longer worth sending, and returns what no pause or mute holds. */
  private async sift(queue: Queue, circumstances: Circumstances): Promise<Queue> {
    const plan = planQueue(valuesOf(queue), circumstances);
    if (plan.action === 'send') return queue.slice(0, plan.count);
    const unwanted = queue.filter(({ value }) => plan.messages.includes(value));
    const gone = this.pacer.isOpen() ? await withdraw(this.runtime, queue, unwanted, 'suppressed', plan.why) : [];
    const left = queue.filter((each) => !gone.includes(each));
    if (gone.length > 0) return this.sift(left, circumstances);
    this.pacer.again(this.runtime.clock.now() + SECOND);
    return [];
  }

  /** If it is not, a pass is asked for at the time when it will be. */
  private isDue([head]: Queue): boolean {
    if (!head) return false;
    const from = Math.max(head.value.notBefore, this.standing.notBefore);
    const now = this.runtime.clock.now();
    if (from > now) this.pacer.again(Math.max(head.value.notBefore, this.standing.nextLook()));
    return from <= now;
  }

  /** For machines: every message by itself, queues side by side, each queue in order. */
  private async sendAll(channel: Channel, ready: Queue[]): Promise<void> {
    for (const queue of ready) {
      while (this.inFlight.size >= (channel.interval ? AT_ONCE.withRate : AT_ONCE.unlimited)) {
        await new Promise<void>((resolve) => {
          this.onFree = resolve;
        });
      }
      if (!this.pacer.isOpen()) return;
      const work = this.sendQueue(queue).finally(() => {
        this.inFlight.delete(nameOf(queue));
        this.onFree();
      });
      const ended = work.catch(() => {});
      this.inFlight.set(nameOf(queue), ended);
      this.pacer.track(work);
    }
  }

  private async sendQueue(queue: Queue): Promise<void> {
    for (let rest = queue; this.isDue(rest); rest = rest.slice(1)) {
      if (!(await this.mayGo([rest]))) return;
      const { outcome, messages } = await this.send([rest.slice(0, 1)]);
      await this.standing.learn(outcome);
      if (messages[0]?.state !== 'delivered') return;
    }
  }

  /** For people and for services with a rate: one request at a time, across all senders. */
  private async sendInTurn(channel: Channel, ready: Queue[]): Promise<void> {
    const count = ready.flat().length;
    let room = channel.sendDigest && count > DIGEST.above ? DIGEST.most : 1;
    const chosen = ready.flatMap((queue) => {
      const part = queue.slice(0, Math.min(room, MESSAGES_AT_ONCE));
      room -= part.length;
      return part.length > 0 ? [part] : [];
    });
    const turn = this.pacer.isOpen() ? await this.standing.takeTurn(leaseFor(chosen.length)) : undefined;
    if (turn === undefined) return this.pacer.again(this.standing.nextLook());
    let delivery: Delivery = { messages: [] };
    try {
      if (await this.mayGo(ready.slice(0, chosen.length))) delivery = await this.send(chosen);
    } finally {
      await this.standing.learn(delivery.outcome, channel.interval, turn);
    }
    if (count > delivery.messages.length) this.pacer.again(this.standing.notBefore);
  }

  /** Whether there is still time for a request, and no pause or mute has begun since the queues were sifted. */
  private async mayGo(queues: Queue[]): Promise<boolean> {
    const circumstances = await this.circumstances(MUTES_KEPT);
    const plans = queues.map((queue) => planQueue(valuesOf(queue), circumstances));
    if (plans.every((plan) => plan.action === 'send' && plan.count > 0)) return this.pacer.isOpen();
    this.pacer.again(0);
    return false;
  }

  private async send(queues: Queue[]): Promise<Delivery> {
    const delivery = await deliver(this.runtime, this.name, queues, (dead) => this.standing.noteLosses(dead));
    for (const message of delivery.messages) {
      if (message.state === 'pending') this.waiting.set(message.id, message);
      else this.waiting.delete(message.id);
    }
    const [first] = delivery.messages;
    if (!first) this.pacer.again(this.runtime.clock.now() + SECOND);
    else if (first.state !== 'delivered') this.pacer.again(first.state === 'pending' ? first.notBefore : 0);
    return delivery;
  }

  /** The messages of a destination that has left the configuration are kept as dead, in case it comes back. */
  private async bury(queues: Queue[]): Promise<void> {
    const before = this.runtime.clock.now() - UNKNOWN_DESTINATION_GRACE;
    const old = queues.filter((queue) => queue.every(({ value }) => value.createdAt < before));
    const why = 'its destination is no longer in the configuration';
    const bury = async (queue: Queue): Promise<unknown> =>
      this.pacer.isOpen() && withdraw(this.runtime, queue, queue, 'dead', why);
    await pMap(old, bury, { concurrency: AT_ONCE.unlimited });
  }
}

const valuesOf = (queue: Queue): Message[] => queue.map(({ value }) => value);
const nameOf = ([head]: Queue): string => head?.value.queue ?? '';
const waitingSince = ([head]: Queue): number => Math.max(head?.value.notBefore ?? 0, head?.value.createdAt ?? 0);
