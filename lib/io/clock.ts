import { setTimeout } from 'node:timers/promises';

export interface Clock {
  now(): number;
  /** Resolves early, and never rejects, when `signal` aborts. */
  sleep(duration: number, signal?: AbortSignal): Promise<void>;
}

export const systemClock: Clock = {
  now: Date.now,
  sleep: (duration, signal) => setTimeout(duration, undefined, { signal }).catch(() => undefined),
};
