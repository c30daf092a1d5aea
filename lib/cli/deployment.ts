import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import type { Config } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { systemClock } from '../io/clock.ts';
import { type Address, DEFAULT_FOLDER, Folder } from '../local/folder.ts';
import { isServing } from '../local/presence.ts';
import { Keys } from '../runtime/keys.ts';
import type { Parameters } from '../runtime/parameters.ts';
import { printError } from './output.ts';
import { inProcess, overHttp, type Transport } from './transport.ts';

const FIND_IT = 'run "tocsin serve", or name the deployment with --data DIR or --aws';

/** Where to look when the API knows no such thing. */
const LISTINGS: [about: RegExp, command: string][] = [
  [/^there is no incident/, 'incidents --state all'],
  [/^there is no (rule|job)/, 'status --all'],
  [/^no mute/, 'mute list'],
  [/no dead message$/, 'outbox --state dead'],
];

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

type Remote = { url?: string; token?: string };
type Method = 'GET' | 'POST' | 'DELETE';

export async function connect(target: Target): Promise<Deployment> {
  if (target.aws && target.data !== undefined) throw new InputError('give --aws or --data, not both');
  // An unset shell variable must not stand for the current folder.
  if (target.data === '') throw new InputError('--data is empty; give the data folder of "tocsin serve"');
  if (target.aws) {
    const [{ loadConfig }, { SsmParameters }] = await Promise.all([
      import('../config/load.ts'),
      import('../runtime/ssm.ts'),
    ]);
    const { name, aws } = await loadConfig(target.config);
    return new Deployment(new SsmParameters(name, { region: aws?.region }), aws?.region);
  }
  return new Deployment(target.data || !process.env.TOCSIN_URL ? new Folder(target.data ?? DEFAULT_FOLDER) : undefined);
}

/** A deployment as seen from outside: its parameters, where those can be reached, and its API. */
export class Deployment {
  /** Absent unless it is local. */
  readonly folder?: Folder;
  /** Absent unless the configuration names one. */
  readonly region?: string;
  /** Whether it is known only by `TOCSIN_URL`. */
  readonly remote: boolean;
  /** Whether its answers come from the folder of a `serve` that is not running. Known after the first call. */
  stopped = false;
  private readonly place?: Parameters;
  private readonly given: Remote;
  private ring?: Keys;
  private transport?: Promise<Transport>;

  /** Without parameters, it is the one at `given.url`. */
  constructor(
    place: Parameters | undefined,
    region?: string,
    given: Remote = { url: process.env.TOCSIN_URL, token: process.env.TOCSIN_TOKEN },
  ) {
    this.given = given;
    this.place = place;
    this.folder = place instanceof Folder ? place : undefined;
    this.region = region;
    this.remote = !place;
  }

  get parameters(): Parameters {
    const { place, folder } = this;
    if (!place) throw new InputError('this cannot be done through TOCSIN_URL; pass --data DIR or --aws');
    if (folder && !folder.exists()) throw new InputError(`there is no data folder ${folder.path}; ${FIND_IT}`);
    return place;
  }

  get keys(): Keys {
    this.ring ??= new Keys(this.parameters, systemClock);
    return this.ring;
  }

  /** For what may be set up ahead of the first start. It says when that is so, since a typo looks just the same. */
  async prepare({ create }: { create: boolean }): Promise<Parameters> {
    const { folder } = this;
    if (create) folder?.create();
    const { parameters } = this;
    if (folder && !(await folder.address()))
      printError(`Note: nothing has been served from ${resolve(folder.path)} yet. This is for when it is.`);
    // Someone who may flip the kill switch need not be allowed to read anything else.
    if (!folder && !(await parameters.get('stack').catch(() => true)))
      printError('Note: this configuration is not deployed in this account and region yet. This is for when it is.');
    return parameters;
  }

  /** The file's configuration, unless the folder is served with another deployment's or there is no file. */
  async config(file: string): Promise<Config> {
    const served = this.folder?.exists() ? await this.folder.servedConfig() : undefined;
    if (served && !existsSync(file)) return served;
    const loaded = await (await import('../config/load.ts')).loadConfig(file);
    return served && served.name !== loaded.name ? served : loaded;
  }

  async pingKey(): Promise<string> {
    if (this.place) return (await this.keys.valid('ping_key'))[0];
    const key = process.env.TOCSIN_PING_KEY?.trim();
    if (!key) throw new InputError('set TOCSIN_PING_KEY as well as TOCSIN_URL; "tocsin keys" prints it');
    return key;
  }

  async stack(): Promise<StackInfo> {
    const stored = await this.parameters.get('stack');
    if (!stored) {
      throw new InputError(
        'this configuration is not deployed in this account and region; check AWS_PROFILE and AWS_REGION, or run "cdk deploy"',
      );
    }
    return stackSchema.parse(JSON.parse(stored.value));
  }

  async url(): Promise<string> {
    if (this.folder) return (await addressOf(this.folder)).url;
    const url = this.place ? (await this.stack()).url : (this.given.url ?? '').trim();
    if (!/^https?:\/\/./i.test(url))
      throw new InputError("Tocsin's URL must start with http:// or https://; check TOCSIN_URL");
    return url.replace(/\/+$/, '');
  }

  /** Calls a route of `/v1`. `input` goes in the query of a GET, and else in the body. */
  async call<Output>(method: Method, path: string, input: Record<string, unknown> = {}): Promise<Output> {
    this.transport ??= this.reach(method);
    const send = await this.transport;
    if (this.stopped && method !== 'GET') throw notRunning(this.folder);
    const token = this.place ? (await this.keys.valid('api_token'))[0] : this.given.token?.trim();
    if (!token) throw new InputError('set TOCSIN_TOKEN as well as TOCSIN_URL; "tocsin keys" prints the tokens');

    const given = Object.entries(input).filter(([, value]) => value !== undefined) as [string, string][];
    const { status, body } = await send(`/v1${path}${method === 'GET' ? `?${new URLSearchParams(given)}` : ''}`, {
      method,
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: method === 'GET' ? undefined : JSON.stringify(input),
    });
    if (status === 200 && body) return body as Output;
    const { error } = Object(body);
    if (typeof error !== 'string')
      throw new Error(
        `${await this.url()} answered HTTP ${status}, and not as Tocsin does; check the URL, or try again`,
      );
    if (status === 401 && this.remote)
      throw new InputError(`${await this.url()} refused the token; "tocsin keys" prints that deployment's tokens`);
    const listing = status === 404 && LISTINGS.find(([about]) => about.test(error))?.[1];
    throw new (status < 500 ? InputError : Error)(listing ? `${error}; "tocsin ${listing}" lists them` : error);
  }

  /** Follows a listing's pages to its end, or until it has `most` items. `input.limit` is the size of a page. */
  async list<Item>(
    path: string,
    field: string,
    input: Record<string, unknown> = {},
    most = Number.POSITIVE_INFINITY,
  ): Promise<{ items: Item[]; next: string | null }> {
    const items: Item[] = [];
    let next: string | null = null;
    do {
      const limit = Math.min(Number(input.limit ?? LIMITS.pageSize), most - items.length);
      const page: Record<string, unknown> = await this.call('GET', path, {
        ...input,
        limit,
        cursor: next ?? undefined,
      });
      items.push(...(page[field] as Item[]));
      next = page.next as string | null;
    } while (next && items.length < most);
    return { items, next };
  }

  private async reach(method: Method): Promise<Transport> {
    const { folder } = this;
    // Asking first also keeps the token from another program that has taken the port.
    if (!folder || (await isServing(await addressOf(folder)))) return overHttp(await this.url());
    const app = method === 'GET' && (await (await import('./stored.ts')).stoppedApp(folder));
    if (!app) throw notRunning(folder);
    this.stopped = true;
    printError(`Note: "tocsin serve" is not running. This is what it had recorded in ${folder.path}.`);
    return inProcess(app);
  }
}

export async function addressOf(folder: Folder): Promise<Address> {
  const address = folder.exists() && (await folder.address());
  if (!address) throw new InputError(`nothing has been served from ${folder.path}; ${FIND_IT}`);
  return address;
}

function notRunning(folder?: Folder): Error {
  return new Error(`Tocsin is not running; start it with "tocsin serve --data ${folder?.path}"`);
}
