import type { Command } from 'commander';
import * as z from 'zod';
import { InputError, messageOf } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { SECOND } from '../domain/time.ts';
import { systemClock } from '../io/clock.ts';
import { request } from '../io/http.ts';
import { DEFAULT_FOLDER, Folder } from '../local/folder.ts';
import { Keys } from '../runtime/keys.ts';
import type { Parameters } from '../runtime/parameters.ts';

/** How a command is told which deployment to act on. */
export interface Target {
  config: string;
  data?: string;
  aws?: boolean;
}

export function addTargetOptions(command: Command): Command {
  return command
    .option('--data <dir>', `a local deployment's data folder (default: TOCSIN_URL if set, else ${DEFAULT_FOLDER})`)
    .option('--aws', 'the deployed stack of the configuration, with your AWS credentials');
}

/** What the stack records of itself in SSM. */
const stackSchema = z.object({ url: z.string(), table: z.string(), observer: z.string(), sender: z.string() });
export type StackInfo = z.infer<typeof stackSchema>;

export async function connect(target: Target): Promise<Deployment> {
  if (target.aws && target.data) throw new InputError('give --aws or --data, not both');
  if (target.aws) {
    const [{ loadConfig }, { SsmParameters }] = await Promise.all([
      import('../config/load.ts'),
      import('../runtime/ssm.ts'),
    ]);
    const { name, aws } = await loadConfig(target.config);
    return new Deployment(new SsmParameters(name, { region: aws?.region }));
  }
  return new Deployment(target.data || !process.env.TOCSIN_URL ? new Folder(target.data ?? DEFAULT_FOLDER) : undefined);
}

/** A deployment as seen from outside: its parameters, where those can be reached, and its API. */
export class Deployment {
  private readonly place?: Parameters;
  private ring?: Keys;

  /** Without parameters, it is the one at `TOCSIN_URL`. */
  constructor(place: Parameters | undefined) {
    this.place = place;
  }

  get parameters(): Parameters {
    if (!this.place) throw new InputError('this cannot be done through TOCSIN_URL; pass --data DIR or --aws');
    return this.place;
  }

  get keys(): Keys {
    this.ring ??= new Keys(this.parameters, systemClock);
    return this.ring;
  }

  async pingKey(): Promise<string> {
    if (!this.place) throw new InputError('set TOCSIN_PING_KEY as well as TOCSIN_URL; "tocsin keys" prints it');
    return (await this.keys.valid('ping_key'))[0];
  }

  async stack(): Promise<StackInfo> {
    const stored = await this.parameters.get('stack');
    if (!stored)
      throw new InputError('this configuration is not deployed in this account and region; run "cdk deploy"');
    return stackSchema.parse(JSON.parse(stored.value));
  }

  async url(): Promise<string> {
    const { place } = this;
    if (!place) return (process.env.TOCSIN_URL ?? '').replace(/\/+$/, '');
    if (!(place instanceof Folder)) return (await this.stack()).url.replace(/\/+$/, '');
    const address = await place.address();
    if (!address)
      throw new InputError(
        `nothing has been served from ${place.path}; run "tocsin serve", or pass --data DIR or --aws`,
      );
    return address.url;
  }

  /** Calls a route of `/v1`. `input` goes in the query of a GET, and else in the body. */
  async call<Output>(
    method: 'GET' | 'POST' | 'DELETE',
    path: string,
    input: Record<string, unknown> = {},
  ): Promise<Output> {
    const base = await this.url();
    const token = this.place ? (await this.keys.valid('api_token'))[0] : process.env.TOCSIN_TOKEN?.trim();
    if (!token) throw new InputError('set TOCSIN_TOKEN as well as TOCSIN_URL; "tocsin keys" prints the tokens');
    const given = Object.entries(input).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, String(value)]],
    );
    const reply = await request({
      url: `${base}/v1${path}${method === 'GET' ? `?${new URLSearchParams(given as [string, string][])}` : ''}`,
      method,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: method === 'GET' ? undefined : JSON.stringify(input),
      signal: AbortSignal.timeout(35 * SECOND),
      maxBytes: LIMITS.replyBytes,
    }).catch((error: unknown) => {
      const next =
        this.place instanceof Folder ? `start it with "tocsin serve --data ${this.place.path}"` : 'check the URL';
      throw new Error(`Tocsin does not answer at ${base}: ${messageOf(error)}; ${next}`);
    });
    if (!String(reply.headers['content-type']).includes('json'))
      throw new Error(`${base} answered HTTP ${reply.status}, and not as Tocsin does; check the URL`);
    const body = JSON.parse(reply.text);
    if (reply.status === 200) return body;
    throw new (reply.status < 500 ? InputError : Error)(body?.error ?? `${base} answered HTTP ${reply.status}`);
  }
}
