import { createHash } from 'node:crypto';
import { setImmediate as settled } from 'node:timers/promises';
import { Random } from './random.ts';

export const SECOND = 1000;
export const MINUTE = 60_000;
export const T0 = Date.parse('2027-03-01T10:00:00Z');
export const minute = (count: number) => T0 + Math.round(count * MINUTE);
const clockTime = (time: number) => new Date(time).toISOString().slice(11, 23);

export class Violation extends Error {
  readonly invariant: number;

  constructor(invariant: number, message: string) {
    super(`invariant ${invariant}: ${message}`);
    this.invariant = invariant;
  }
}

/**
 * Virtual time. Everything that the product waits for is an event here, and one event runs at a time, with all that it
 * sets off. So the seed alone decides the order, and any order is possible.
 */
export class Timeline {
  now = T0;
  /** While false, `fault` injects nothing. */
  stormy = false;
  /** Scales the chance of every fault, so that seeds differ in how rough they are. */
  roughness = 1;
  violation: Violation | undefined;
  readonly random: Random;
  readonly faults: Record<string, number> = {};
  private readonly events = [];
  private readonly history = createHash('sha256');
  private readonly print: ((line: string) => void) | undefined;

  constructor(seed: number, print = undefined) {
    this.random = new Random(seed);
    this.print = print;
  }

  at(time: number, action: () => unknown) {
    const event = { time: Math.max(time, this.now), action };
    // Kept latest first, so that the next is popped from the end.
    this.events.splice(this.events.findLastIndex((other) => other.time > event.time) + 1, 0, event);
    return event;
  }

  after(delay: number, action: () => unknown) {
    return this.at(this.now + Math.ceil(delay), action);
  }

  cancel(event): void {
    if (event) event.action = undefined;
  }

  fault(name: string, probability: number): boolean {
    if (!this.stormy || !this.random.chance(probability * this.roughness)) return false;
    this.count(name);
    return true;
  }

  count(name: string): void {
    this.faults[name] = (this.faults[name] ?? 0) + 1;
    this.note(`! ${name}`);
  }

  note(line: string): void {
    // A mute's id is random, and decides nothing.
    const text = line.replace(/mute_\w+/g, 'mute');
    this.history.update(`${this.now} ${text}`);
    this.print?.(`${clockTime(this.now)} ${text}`);
  }

  /** Equal for two runs only if the same things happened at the same times. */
  digest(): string {
    return this.history.copy().digest('hex').slice(0, 16);
  }

  /** Does not throw, since the product would catch that. The run ends after the present event. */
  check(invariant: number, holds: unknown, message: string): void {
    if (!holds) this.violation ??= new Violation(invariant, `${message} (at ${clockTime(this.now)})`);
  }

  /** Runs events up to `time`. Meanwhile the product's own timeouts are events too. */
  async runUntil(time: number): Promise<void> {
    const real = { setTimeout, clearTimeout };
    Object.assign(globalThis, {
      setTimeout: (action, delay) => this.after(delay, action),
      clearTimeout: (event) => this.cancel(event),
    });
    try {
      await settled();
      while (!this.violation && this.events.at(-1)?.time <= time) {
        const event = this.events.pop();
        if (!event.action) continue;
        this.now = event.time;
        await event.action();
        // Twice, since the product may itself put something off by one turn.
        await settled();
        await settled();
      }
    } finally {
      Object.assign(globalThis, real);
    }
    if (this.violation) throw this.violation;
    this.now = time;
  }
}
