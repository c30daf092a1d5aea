import { SECOND } from '../domain/time.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Lane, type Pacer } from './lane.ts';

/** Retries that fall due close together share one read of the outbox. */
const LEAST_GAP = SECOND / 4;

export interface Allowance {
  /** No attempt begins after this. */
  until: number;
  /** It waits for a retry that is due before this, and otherwise ends when nothing is under way. */
  linger: number;
}

/** Runs a lane's passes one at a time, however many wake it. */
export class LaneLoop implements Pacer {
  readonly lane: Lane;
  /** How many passes and attempts have ended in an error of Tocsin's own. */
  errors = 0;
  private readonly runtime: Runtime;
  private allowance: Allowance = { until: 0, linger: 0 };
  private running?: Promise<void>;
  private nextPass = Number.POSITIVE_INFINITY;
  private lastPass = 0;
  private busy = 0;
  private alarm?: AbortController;

  constructor(runtime: Runtime, destination: string) {
    this.runtime = runtime;
    this.lane = new Lane(runtime, destination, this);
  }

  /** Looks now, and resolves when the loop has ended. */
  wake(allowance: Allowance): Promise<void> {
    const { until, linger } = this.running ? this.allowance : allowance;
    this.allowance = { until: Math.max(until, allowance.until), linger: Math.max(linger, allowance.linger) };
    this.again(0);
    this.running ??= this.run();
    return this.running;
  }

  /** Begins nothing more, and resolves when what is under way has ended. */
  async stop(): Promise<void> {
    this.allowance = { until: 0, linger: 0 };
    this.alarm?.abort();
    await this.running;
  }

  again(at: number): void {
    this.nextPass = Math.min(this.nextPass, at === 0 ? 0 : Math.max(at, this.lastPass + LEAST_GAP));
    this.alarm?.abort();
  }

  isOpen(): boolean {
    return this.runtime.clock.now() < this.allowance.until;
  }

  track(work: Promise<void>): void {
    this.busy++;
    void work
      .catch((error: unknown) => this.fail(error))
      .then(() => {
        if (--this.busy === 0) this.alarm?.abort();
      });
  }

  private async run(): Promise<void> {
    const { clock } = this.runtime;
    await undefined;
    for (;;) {
      const now = clock.now();
      const next = this.isOpen() ? this.nextPass : Number.POSITIVE_INFINITY;
      if (next <= now) {
        [this.nextPass, this.lastPass] = [Number.POSITIVE_INFINITY, now];
        await this.lane.pass().catch((error: unknown) => this.fail(error));
      } else if (this.busy > 0 || next < Math.min(this.allowance.linger, this.allowance.until)) {
        this.alarm = new AbortController();
        await clock.sleep(Math.min(next - now, 60 * SECOND), this.alarm.signal);
        this.alarm = undefined;
      } else break;
    }
    this.running = undefined;
  }

  private fail(error: unknown): void {
    this.errors++;
    this.runtime.report(error);
    this.again(this.runtime.clock.now() + 2 * SECOND);
  }
}
