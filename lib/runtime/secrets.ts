import type { Config, SecretRef } from '../domain/config.ts';
import { MINUTE, SECOND } from '../domain/time.ts';
import type { Clock } from '../io/clock.ts';
import { secretRef } from '../io/settings.ts';
import { Cached } from './cached.ts';

const KEPT = 4 * MINUTE;
/** A storm of refusals, or an outage of the secret's store, must not become a storm of reads. */
const DOUBTED = SECOND / 2;
const UNREACHABLE = 15 * SECOND;

interface Entry {
  cached: Cached<string>;
  maxAge: number;
}

/** Secrets by name, each fetched again within five minutes. */
export class Secrets {
  private readonly clock: Clock;
  private readonly fetch: (name: string) => Promise<string>;
  private readonly known = new Map<string, Entry>();

  constructor(clock: Clock, fetch: (name: string) => Promise<string>) {
    this.clock = clock;
    this.fetch = fetch;
  }

  readonly read = async (value: string | SecretRef): Promise<string> => {
    if (typeof value === 'string') return value;
    const entry = this.known.get(value.secret) ?? this.add(value.secret);
    return entry.cached.get(entry.maxAge);
  };

  /** After a 401 or 403: each secret is asked for afresh. */
  readonly forget = (): void => {
    for (const entry of this.known.values()) entry.maxAge = DOUBTED;
  };

  /** Throws unless the secret can be read now, whatever is remembered of it. */
  async check(name: string): Promise<void> {
    this.known.get(name)?.cached.drop();
    if (!(await this.fetch(name)).trim()) throw new Error(`the secret "${name}" is empty; set it again`);
  }

  private add(name: string): Entry {
    let last: string | undefined;
    const load = async (): Promise<string> => {
      entry.maxAge = KEPT;
      try {
        last = await this.fetch(name);
      } catch (error) {
        // An outage of the secret's store must not stop a page that the last value can send.
        if (last === undefined) throw error;
        entry.maxAge = UNREACHABLE;
      }
      return last;
    };
    const entry: Entry = { cached: new Cached(this.clock, load), maxAge: KEPT };
    this.known.set(name, entry);
    return entry;
  }
}

function secretsIn(settings: unknown): string[] {
  if (typeof settings !== 'object' || settings === null) return [];
  const reference = 'secret' in settings && secretRef.safeParse(settings).data;
  return reference ? [reference.secret] : Object.values(settings).flatMap(secretsIn);
}

/** The names of the secrets that each handler reads. */
export function secretsOf({
  providers,
  feeds,
  heartbeat,
  destinations,
}: Config): Record<'observer' | 'sender', string[]> {
  const feedSettings = Object.values(feeds).map(({ url, bearer }) => [url, bearer]);
  return {
    observer: [...new Set(secretsIn([providers, feedSettings, heartbeat]))],
    sender: [...new Set(secretsIn(destinations))],
  };
}
