import type { Outcome } from '../channels/channel.ts';
import type { Message } from '../domain/message.ts';
import { SECOND } from '../domain/time.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { DestinationState } from '../store/outbox.ts';
import { UnreadableRecord } from '../store/record.ts';
import { waitAfter } from './courier.ts';
import { withLosses } from './destination-health.ts';

/** What all senders share about one destination: when it may next be asked, and whether it is failing. */
export class Standing {
  /** No request before this. */
  notBefore = 0;
  private readonly runtime: Runtime;
  private readonly name: string;
  private troubled = false;
  private inTurn = false;
  private losses?: { messages: Message[]; written: Promise<unknown> };
  private lastWrite: Promise<unknown> = Promise.resolve();

  constructor(runtime: Runtime, name: string) {
    this.runtime = runtime;
    this.name = name;
  }

  async refresh(): Promise<void> {
    const { store, report } = this.runtime;
    const stored = await store.outbox.state(this.name).catch(report);
    if (stored) this.adopt(stored.value);
  }

  /** Another sender's turn usually ends long before its hold on the destination would. */
  nextLook(): number {
    return this.inTurn ? Math.min(this.notBefore, this.runtime.clock.now() + SECOND) : this.notBefore;
  }

  /** Keeps other senders off the destination for `length`. Returns the end of that hold, unless another has one. */
  async takeTurn(length: number): Promise<number | undefined> {
    const { clock } = this.runtime;
    let turn: number | undefined;
    await this.update((state) => {
      turn = (state.notBefore ?? 0) <= clock.now() ? clock.now() + length : undefined;
      return turn === undefined ? undefined : { ...state, notBefore: turn, turn };
    });
    return turn;
  }

  /** Notes what a request says of the destination as a whole, and ends `turn`. */
  async learn(outcome: Outcome | undefined, interval = 0, turn?: number): Promise<void> {
    const wait = Math.max(waitAfter(outcome), interval);
    const recovered = outcome?.result === 'delivered' && this.troubled;
    const notBefore = wait > 0 ? this.runtime.clock.now() + wait : 0;
    if (turn === undefined && notBefore <= this.notBefore && !recovered) return;
    // Before the write, so that the other queues stop at once, and many deliveries make one write.
    this.notBefore = Math.max(notBefore, this.notBefore);
    this.troubled &&= !recovered;
    await this.update((state) => ({
      ...state,
      notBefore: Math.max(notBefore, state.notBefore === turn ? 0 : (state.notBefore ?? 0)),
      trouble: recovered ? undefined : state.trouble,
    }));
  }

  /** Those that come while one write is under way share the next, since they would only collide in the table. */
  async noteLosses(dead: Message[]): Promise<void> {
    // A message about a failing destination must not make another one fail, or two could take turns for ever.
    const lost = dead.filter(({ owner }) => owner.kind !== 'destination');
    if (lost.length === 0) return;
    if (!this.losses) {
      const messages: Message[] = [];
      const written = this.lastWrite.then(() => {
        this.losses = undefined;
        return this.update((state) => withLosses(state, messages));
      });
      this.losses = { messages, written };
      this.lastWrite = written.catch(() => {});
    }
    this.losses.messages.push(...lost);
    await this.losses.written;
  }

  private async update(change: (state: DestinationState) => DestinationState | undefined): Promise<void> {
    const { store, report } = this.runtime;
    const state = await store.outbox
      .updateState(this.name, (before = {}) => change(before))
      .catch((error: unknown) => {
        // Damaged bookkeeping must not silence the destination. This sender then keeps the pace by itself.
        if (!(error instanceof UnreadableRecord)) throw error;
        report(error);
        return change({ notBefore: this.notBefore });
      });
    if (state) this.adopt(state);
  }

  private adopt({ notBefore = 0, turn, trouble }: DestinationState): void {
    this.notBefore = notBefore;
    this.inTurn = turn === notBefore;
    this.troubled = trouble !== undefined;
  }
}
