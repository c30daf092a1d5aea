import { setMaxListeners } from 'node:events';
import { ProviderError } from './provider.ts';

/** Stops waiting for `work` when the reader gives up. The work itself goes on. */
export function waitFor<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(new ProviderError('unavailable', 'timed out'));
    // Hundreds of reads may wait on one tick's signal, which Node would report as a leak.
    setMaxListeners(0, signal);
    if (signal.aborted) giveUp();
    else signal.addEventListener('abort', giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}

/** The readers of one shared request. Each leaves at its own deadline, and `signal` aborts when the last has left. */
export class Readers {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  #waiting = 0;

  async wait<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
    this.#waiting++;
    try {
      return await waitFor(work, signal);
    } finally {
      if (--this.#waiting === 0) this.#controller.abort();
    }
  }
}

/** Makes a value on first use and keeps it, until making it fails or `forget` is called. */
export function lazily<T>(make: () => Promise<T>): { get(): Promise<T>; forget(): void } {
  let kept: Promise<T> | undefined;
  const forget = (): void => {
    kept = undefined;
  };
  return {
    forget,
    get() {
      kept ??= make().catch((error: unknown) => {
        forget();
        throw error;
      });
      return kept;
    },
  };
}
