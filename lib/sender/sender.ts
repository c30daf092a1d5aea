import { named } from '../domain/policy.ts';
import { SECOND } from '../domain/time.ts';
import { Ledger } from '../ledger/update.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { leaseFor } from './courier.ts';
import { judgeDestination } from './destination-health.ts';
import { LaneLoop } from './lane-loop.ts';

export interface DrainOptions {
  /** How long attempts may go on beginning. One that has begun takes up to ten seconds more. */
  budget?: number;
  /** How long to wait for retries that are not yet due. Default: not at all. */
  linger?: number;
}

export interface SweepReport {
  paused: boolean;
  /** The age of the oldest message that nothing holds, in milliseconds. */
  oldest: number;
  problems: string[];
}

const DEFAULT_BUDGET = 50 * SECOND;

/** Drains the outbox. A wake-up makes delivery prompt; the sweep makes it certain. */
export class Sender {
  private readonly runtime: Runtime;
  private readonly loops = new Map<string, LaneLoop>();

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  /** Sends what is waiting for these destinations. Resolves when nothing more can go within the options. */
  async wake(
    destinations: Iterable<string>,
    { budget = DEFAULT_BUDGET, linger = 0 }: DrainOptions = {},
  ): Promise<void> {
    const now = this.runtime.clock.now();
    const allowance = { until: now + budget, linger: now + linger };
    await Promise.all([...new Set(destinations)].map((name) => this.loopOf(name).wake(allowance)));
  }

  /** As `wake`. While it is held up, it looks after the other destinations, whose wake-ups may be queued behind it. */
  async wakeFromStream(destinations: string[], options: DrainOptions): Promise<void> {
    const { clock, config } = this.runtime;
    const others = Object.keys(config.destinations).filter((name) => !destinations.includes(name));
    const ended = new AbortController();
    const work = [this.wake(destinations, options).finally(() => ended.abort())];
    for (;;) {
      await clock.sleep(SECOND, ended.signal);
      if (ended.signal.aborted) break;
      work.push(this.wake(others, { budget: 2 * SECOND }));
    }
    await Promise.all(work);
  }

  /** Looks at every destination, past ones too, and judges the health of each. */
  async sweep(options: DrainOptions = {}): Promise<SweepReport> {
    const { config, store, clock, killSwitch } = this.runtime;
    const errorsBefore = this.errors();
    const configured = Object.keys(config.destinations);
    const known = await store.notes.get('destinations').catch(this.runtime.report);
    const names = [...new Set([...configured, ...(known?.names ?? []), ...this.loops.keys()])];

    const ledger = new Ledger(this.runtime);
    const ended = new AbortController();
    const overdue = clock.sleep((options.budget ?? DEFAULT_BUDGET) + leaseFor(0), ended.signal);
    const judged = names.map(async (name) => {
      // Later wake-ups can keep a lane going for as long as its destination fails.
      await Promise.race([this.wake([name], options), overdue]);
      if (named(config.destinations, name))
        await judgeDestination(ledger, name, [...this.loopOf(name).lane.waiting.values()]);
    });
    const failures = (await Promise.allSettled(judged)).flatMap((each) =>
      each.status === 'rejected' ? [each.reason] : [],
    );
    ended.abort();
    for (const failure of failures) this.runtime.report(failure);

    const kept = names.filter((name) => configured.includes(name) || !this.loopOf(name).lane.empty).sort();
    if (String(kept) !== String(known?.names))
      await store.notes.update('destinations', (note) => ({ ...note, names: kept }));

    const { paused, error } = await killSwitch.read();
    let earliest = clock.now();
    for (const { lane } of this.loops.values())
      for (const { createdAt } of lane.waiting.values()) earliest = Math.min(earliest, createdAt);
    const failed = failures.length + this.errors() - errorsBefore;
    const problems = [error, failed > 0 && `the sweep met ${failed} errors`].filter((each) => typeof each === 'string');
    return { paused, oldest: clock.now() - earliest, problems };
  }

  async stop(): Promise<void> {
    await Promise.all([...this.loops.values()].map((loop) => loop.stop()));
  }

  private errors(): number {
    return [...this.loops.values()].reduce((sum, { errors }) => sum + errors, 0);
  }

  private loopOf(name: string): LaneLoop {
    const loop = this.loops.get(name) ?? new LaneLoop(this.runtime, name);
    this.loops.set(name, loop);
    return loop;
  }
}
