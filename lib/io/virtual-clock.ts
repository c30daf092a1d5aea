import type { Clock } from './clock.ts';

/** Time that passes only when it is told to. */
export class VirtualClock implements Clock {
  private time: number;
  private readonly sleepers = new Map<() => void, number>();

  constructor(time: number) {
    this.time = time;
  }

  readonly now = (): number => this.time;

  readonly sleep = (duration: number, signal?: AbortSignal): Promise<void> =>
    new Promise((resolve) => {
      const wake = (): void => {
        this.sleepers.delete(wake);
        resolve();
      };
      if (signal?.aborted || duration <= 0) return wake();
      this.sleepers.set(wake, this.time + duration);
      signal?.addEventListener('abort', wake, { once: true });
    });

  set(time: number): void {
    this.time = time;
    for (const [wake, at] of this.sleepers) if (at <= time) wake();
  }
}
