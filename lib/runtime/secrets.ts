import type { SecretRef } from '../domain/config.ts';
import { MINUTE, SECOND } from '../domain/time.ts';
import type { Clock } from '../io/clock.ts';
import { Cached } from './cached.ts';

const KEPT = 4 * MINUTE;

/** Secrets by name, each fetched again within five minutes. */
export class Secrets {
  private readonly clock: Clock;
  private readonly fetch: (name: string) => Promise<string>;
  private readonly known = new Map<string, { cached: Cached<string>; doubted: boolean; last?: string }>();

  constructor(clock: Clock, fetch: (name: string) => Promise<string>) {
    this.clock = clock;
    this.fetch = fetch;
  }

  readonly read = async (value: string | SecretRef): Promise<string> => {
    if (typeof value === 'string') return value;
    const { secret } = value;
    const entry = this.known.get(secret) ?? {
      cached: new Cached(this.clock, () => this.fetch(secret)),
      doubted: false,
    };
    this.known.set(secret, entry);
    // A storm of refusals must not become a storm of reads.
    const result = entry.cached.get(entry.doubted ? SECOND / 2 : KEPT);
    entry.doubted = false;
    try {
      entry.last = await result;
    } catch (error) {
      // An outage of the secret's store must not stop a page that the last value can send.
      if (entry.last === undefined) throw error;
    }
    return entry.last;
  };

  /** After a 401 or 403: the next read of each secret asks for it afresh. */
  readonly forget = (): void => {
    for (const entry of this.known.values()) entry.doubted = true;
  };
}
