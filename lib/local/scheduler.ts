import { floorTo, HOUR, MINUTE, SECOND } from '../domain/time.ts';
import { Observer } from '../observer/observer.ts';
import { noteOutage } from '../observer/self-watch.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Sender } from '../sender/sender.ts';
import type { DynamoTable } from '../store/dynamo.ts';
import { deleteExpired } from './table.ts';

const SWEEP = 2 * SECOND;
/** Sweeps fall this far off the second, so as not to be in the way of a tick and its messages. */
const BETWEEN_TICKS = 0.7 * SECOND;
const DRAIN = { budget: 20 * SECOND, linger: 2 * SWEEP };
/** A slow provider holds up its own tick, and the next goes ahead without it. */
const MOST_OVERLAPPING = 30;
/** How long a stop waits for work under way. Whatever it cuts short is taken up again after a restart. */
const PATIENCE = 3 * SECOND;

/** What EventBridge, the stream and TTL do on AWS. */
export class Scheduler {
  private readonly runtime: Runtime;
  private readonly table: DynamoTable;
  private readonly observer: Observer;
  private readonly sender: Sender;
  private readonly stopped = new AbortController();
  private readonly working = new Set<Promise<unknown>>();
  private interrupted = false;

  constructor(runtime: Runtime, table: DynamoTable) {
    this.runtime = runtime;
    this.table = table;
    this.observer = new Observer(runtime);
    this.sender = new Sender(runtime);
  }

  /** Resolves once the first tick is done, or has had a fair time. */
  async start(): Promise<void> {
    const { store, clock, tick, report } = this.runtime;
    const [pulse] = (await store.notes.pulses().catch(report)) ?? [];
    let awake = pulse?.at ?? clock.now();
    this.interrupted = pulse !== undefined;
    const tickOnce = async (): Promise<void> => {
      const [from, to] = [awake, clock.now()];
      // The process or its engine was down, or the machine asleep.
      if (this.interrupted || to - from > tick + MINUTE) await noteOutage(this.runtime, { from, to });
      [awake, this.interrupted] = [to, false];
      await this.observer.tick();
    };
    const first = new AbortController();
    await Promise.race([this.track(tickOnce()), clock.sleep(2 * SECOND, first.signal)]);
    first.abort();
    void this.repeat(tick, MOST_OVERLAPPING, tickOnce);
    void this.track(this.sender.sweep(DRAIN));
    void this.repeat(SWEEP, MOST_OVERLAPPING, () => this.sender.sweep(DRAIN), BETWEEN_TICKS);
    // Also at the start, or a process that never lasts until the next time would never delete anything.
    const prune = (): Promise<void> => deleteExpired(this.table, clock.now(), this.stopped.signal);
    void this.track(prune());
    void this.repeat(Math.min(6 * HOUR, Math.max(SECOND, this.runtime.config.retention / 4)), 1, prune);
  }

  /** Check-ins cannot be taken from now until the next tick that can write, so runs due meanwhile are not missing. */
  interrupt(): void {
    this.interrupted = true;
  }

  wake(destinations: string[]): void {
    if (destinations.length > 0 && !this.stopped.signal.aborted) void this.sender.wake(destinations, DRAIN);
  }

  async stop(): Promise<void> {
    this.stopped.abort();
    const done = new AbortController();
    await Promise.race([
      Promise.all([this.sender.stop(), ...this.working]),
      this.runtime.clock.sleep(PATIENCE, done.signal),
    ]);
    done.abort();
  }

  /** Runs `work` on the grid of `interval`, so that a window is judged as soon as it has settled. */
  private async repeat(interval: number, most: number, work: () => Promise<unknown>, offset = 0): Promise<void> {
    const { clock } = this.runtime;
    const { signal } = this.stopped;
    let running = 0;
    while (!signal.aborted) {
      const next = floorTo(clock.now() - offset, interval) + interval + offset;
      // A timer can fire a millisecond before the clock says that it should.
      while (clock.now() < next && next - clock.now() <= interval && !signal.aborted)
        await clock.sleep(next - clock.now(), signal);
      if (signal.aborted || running >= most) continue;
      running++;
      void this.track(work()).then(() => running--);
    }
  }

  private async track(work: Promise<unknown>): Promise<void> {
    const settled = work.catch(this.runtime.report);
    this.working.add(settled);
    await settled;
    this.working.delete(settled);
  }
}
