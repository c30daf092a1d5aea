import type { Clock } from '../io/clock.ts';

/** The last result of `load`. Callers who ask at the same time share one load, and a failure is not kept. */
export class Cached<T> {
  private readonly clock: Clock;
  private readonly load: () => Promise<T>;
  private last?: { at: number; result: Promise<T> };

  constructor(clock: Clock, load: () => Promise<T>) {
    this.clock = clock;
    this.load = load;
  }

  /** A result whose load began less than `maxAge` ago. */
  get(maxAge: number): Promise<T> {
    const now = this.clock.now();
    if (this.last && Math.abs(now - this.last.at) < maxAge) return this.last.result;
    const last = { at: now, result: this.load() };
    this.last = last;
    last.result.catch(() => {
      if (this.last === last) this.last = undefined;
    });
    return last.result;
  }

  drop(): void {
    this.last = undefined;
  }
}
