import { messageOf } from '../domain/errors.ts';
import { floorTo, SECOND } from '../domain/time.ts';
import { Ledger } from '../ledger/update.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { READ_TIMEOUT, type Reader } from './reader.ts';

const PROBLEMS_KEPT = 20;
const DEFAULT_BUDGET = 50 * SECOND;

export interface TickOptions {
  shard?: number;
  shards?: number;
  /** How long it may work. Recording how far it got comes after that. */
  budget?: number;
  /** The time to judge as of, if not the present: a tick that is delivered again, or late. */
  now?: number;
}

/** What the parts of one tick share. */
export class Tick {
  readonly runtime: Runtime;
  readonly reader: Reader;
  readonly ledger: Ledger;
  readonly now: number;
  /** `now`, rounded down to the time between ticks. A tick that is delivered twice has one slot. */
  readonly slot: number;
  readonly shard: number;
  readonly shards: number;
  readonly problems = new Set<string>();
  /** Whether it left work undone, for lack of time or through an error other than a damaged record. */
  incomplete = false;
  private readonly budget: number;
  private readonly deadline: number;

  constructor(runtime: Runtime, reader: Reader, { shard = 0, shards = 1, budget = DEFAULT_BUDGET, now }: TickOptions) {
    this.runtime = runtime;
    this.reader = reader;
    this.ledger = new Ledger(runtime);
    this.now = now ?? runtime.clock.now();
    this.slot = floorTo(this.now, runtime.tick);
    this.shard = shard;
    this.shards = shards;
    this.budget = budget;
    this.deadline = runtime.clock.now() + budget;
  }

  owns(bucket: number): boolean {
    return bucket % this.shards === this.shard;
  }

  isOver(): boolean {
    return this.runtime.clock.now() >= this.deadline;
  }

  /** A call cut short by the deadline would be blamed on the other side, so none begins without time to end. */
  get timeout(): number {
    return Math.min(READ_TIMEOUT, this.budget / 4);
  }

  mayCall(): boolean {
    return this.runtime.clock.now() + 2 * this.timeout <= this.deadline;
  }

  readonly report = (error: unknown): void => {
    const message = messageOf(error);
    if (this.problems.size >= PROBLEMS_KEPT || this.problems.has(message)) return;
    this.problems.add(message);
    this.runtime.report(error);
  };

  /** Runs one piece of work. If it fails, the others go on. */
  async attempt<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if ((error as Error).name !== 'UnreadableRecord') this.incomplete = true;
      this.report(error);
      return undefined;
    }
  }
}
