import { createHmac, hash, randomBytes, timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import type { Clock } from '../io/clock.ts';
import { Cached } from './cached.ts';
import type { Parameters } from './parameters.ts';

/** `signing_keys.<destination>` names a destination's key. `link_key` signs the links in messages. */
export type KeyName = 'api_token' | 'read_token' | 'ping_key' | 'link_key' | `signing_keys.${string}`;

/** Every key derives from one seed, so a new destination has a key with nothing to write. */
const ringSchema = z.looseObject({
  seed: z.string().min(32),
  rotated: z.record(z.string(), z.tuple([z.number(), z.number()])).describe('generation, and the end of the overlap'),
});
type Ring = z.infer<typeof ringSchema>;

const PARAMETER = 'keys';

export function sign(key: string, text: string): Buffer {
  return createHmac('sha256', key).update(text).digest();
}

/** Takes the same time wherever the two differ. */
export function isSame(given: string, wanted: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', wanted, 'buffer'));
}

function derive({ seed }: Ring, name: KeyName, generation: number): string {
  const bytes = sign(seed, `${name}:${generation}`);
  if (name.startsWith('signing_keys.')) return `whsec_${bytes.toString('base64')}`;
  return name === 'ping_key' ? bytes.toString('hex', 0, 16) : `tocsin_${bytes.toString('hex', 0, 24)}`;
}

export class Keys {
  private readonly parameters: Parameters;
  private readonly clock: Clock;
  private readonly ring: Cached<Ring>;
  private last?: Ring;

  constructor(parameters: Parameters, clock: Clock) {
    this.parameters = parameters;
    this.clock = clock;
    this.ring = new Cached(clock, async () => {
      // An outage of SSM must not refuse check-ins that the last keys can verify.
      const ring = await this.load().catch((error: unknown) => this.last ?? Promise.reject<Ring>(error));
      this.last = ring;
      return ring;
    });
  }

  /** The values that a key has now, newest first: two while a rotation overlaps. */
  async valid(name: KeyName, fresh = false): Promise<[string, ...string[]]> {
    const ring = await this.ring.get(fresh ? this.parameters.freshFor : this.parameters.keptFor);
    const [generation, until] = ring.rotated[name] ?? [0, 0];
    const current = derive(ring, name, generation);
    return until > this.clock.now() ? [current, derive(ring, name, generation - 1)] : [current];
  }

  /** Throws unless there are keys to verify with. Old ones will do, so once there are, it reads nothing. */
  async require(): Promise<void> {
    await this.ring.get(Number.POSITIVE_INFINITY);
  }

  /** What `test` makes of one of the key's values. Before giving up it looks for a rotation that has just been made. */
  async find<T>(name: KeyName, test: (key: string) => T | false | undefined): Promise<T | undefined> {
    const found = (await this.valid(name)).map(test).find(Boolean);
    if (found) return found;
    if (this.parameters.freshFor > 0) await this.clock.sleep(this.parameters.freshFor);
    return (await this.valid(name, true)).map(test).find(Boolean) || undefined;
  }

  /** The former value works for `overlap` longer. One before that stops at once. */
  async rotate(name: KeyName, overlap: number): Promise<void> {
    const ring = await this.load();
    const [generation = 0] = ring.rotated[name] ?? [];
    const rotated = { ...ring.rotated, [name]: [generation + 1, this.clock.now() + overlap] };
    await this.parameters.put(PARAMETER, JSON.stringify({ ...ring, rotated }), { secret: true, overwrite: true });
    await this.ring.get(0);
  }

  private async load(): Promise<Ring> {
    let stored = await this.parameters.get(PARAMETER);
    if (!stored) {
      const ring: Ring = { seed: randomBytes(32).toString('base64url'), rotated: {} };
      // Of several that start at once, one wins, and all read its seed.
      await this.parameters.put(PARAMETER, JSON.stringify(ring), { secret: true, overwrite: false });
      stored = await this.parameters.get(PARAMETER);
    }
    try {
      return ringSchema.parse(JSON.parse(stored?.value ?? ''));
    } catch {
      throw new Error("the deployment's keys are damaged; restore them, or delete them to have new ones made");
    }
  }
}

/** The UUID in a job's own check-in URL. It reveals nothing of the ping key. */
export function pingIdOf(pingKey: string, jobKey: string): string {
  return sign(pingKey, jobKey)
    .toString('hex', 0, 16)
    .replace(/^(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');
}
