import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod';
import type { Config } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { systemClock } from '../io/clock.ts';
import { type Address, DEFAULT_FOLDER, Folder } from '../local/folder.ts';
import { isServing } from '../local/presence.ts';
import { Keys } from '../runtime/keys.ts';
import type { Parameters } from '../runtime/parameters.ts';
import { Secrets } from '../runtime/secrets.ts';
import { inProcess, originOf, overHttp, type Transport } from './transport.ts';

const NOT_BY_URL = 'this cannot be done through TOCSIN_URL; pass --data DIR or --aws';
const FIND_IT = 'run "tocsin serve", or name the deployment with --data DIR or --aws';

/** Where to look when the API knows no such thing. */
const LISTINGS: [about: RegExp, command: string][] = [
  [/^there is no incident/, 'incidents --state all'],
  [/^there is no (rule|job)/, 'status --all'],
  [/^no mute/, 'mute list'],
  [/no dead message$/, 'outbox --state dead'],
];

/** What the stack records of itself in SSM. */
const stackSchema = z.object({ url: z.string(), table: z.string(), observer: z.string(), sender: z.string() });
type StackInfo = z.infer<typeof stackSchema>;

type Method = 'GET' | 'POST' | 'DELETE';

/** Its parameters, in a data folder or in SSM, or else only its URL and whichever of its keys were given. */
export interface Whereabouts {
  place?: Parameters;
  region?: string;
  url?: string;
  token?: string;
  pingKey?: string;
}

/** A deployment as seen from outside: its parameters, where those can be reached, and its API. */
export class Deployment {
  /** Absent unless it is local. */
  readonly folder?: Folder;
  /** Absent unless the configuration names one. */
  readonly region?: string;
  /** Whether its answers come from the folder of a `serve` that is not running. Known after the first call. */
  stopped = false;
  private readonly place?: Parameters;
  private readonly given: Whereabouts;
  private readonly note: (text: string) => void;
  private ring?: Keys;
  private transport?: Promise<Transport>;

  /** `note` is told whatever a person should know that is no failure. */
  constructor(given: Whereabouts, note: (text: string) => void) {
    this.given = given;
    this.note = note;
    this.place = given.place;
    this.folder = given.place instanceof Folder ? given.place : undefined;
    this.region = given.region;
  }

  get parameters(): Parameters {
    const { place, folder } = this;
    if (!place) throw new InputError(NOT_BY_URL);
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
      this.note(`nothing has been served from ${resolve(folder.path)} yet. This is for when it is.`);
    // Someone who may flip the kill switch need not be allowed to read anything else.
    if (!folder && !(await parameters.get('stack').catch(() => true)))
      this.note('this configuration is not deployed in this account and region yet. This is for when it is.');
    return parameters;
  }

  /** The file's configuration, unless the folder is served with another deployment's or there is no file. */
  async config(file: string): Promise<Config> {
    if (!this.place) throw new InputError(NOT_BY_URL);
    const served = this.folder?.exists() ? await this.folder.servedConfig() : undefined;
    if (served && !existsSync(file)) return served;
    const loaded = await (await import('../config/load.ts')).loadConfig(file);
    return served && served.name !== loaded.name ? served : loaded;
  }

  /** Whether the file has been edited since `serve` took up the configuration of that name. */
  async isBehind(file: string): Promise<boolean> {
    // Reading a long file takes seconds, so its age is asked first.
    const editedAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (!this.folder || editedAt <= (await this.folder.servedSince())) return false;
    const edited = await this.config(file).catch(() => undefined);
    return JSON.stringify(edited) !== JSON.stringify(await this.folder.servedConfig());
  }

  /** Reads its secrets as its handlers would. One known only by its URL has those of this shell. */
  async secrets(): Promise<Secrets> {
    const { place, folder = new Folder(DEFAULT_FOLDER) } = this;
    if (!place || place === folder) return new Secrets(systemClock, folder.secret);
    const { awsSecret } = await import('../runtime/ssm.ts');
    return new Secrets(systemClock, (name) => awsSecret(place, name));
  }

  async pingKey(): Promise<string> {
    if (this.place) return (await this.keys.valid('ping_key'))[0];
    const key = this.given.pingKey?.trim();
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
    if (this.folder) return (await this.address(this.folder)).url;
    const url = this.place ? (await this.stack()).url : (this.given.url ?? '').trim();
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
      throw new InputError("Tocsin's URL must start with http:// or https://; check TOCSIN_URL");
    return url.replace(/\/+$/, '');
  }

  /** Calls a route of `/v1`. `input` goes in the query of a GET, and else in the body. */
  async call<Output>(method: Method, path: string, input: object = {}): Promise<Output> {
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
        `${originOf(await this.url())} answered HTTP ${status}, and not as Tocsin does; check the URL, or try again`,
      );
    if (status === 401 && !this.place)
      throw new InputError(
        `${originOf(await this.url())} refused the token; "tocsin keys" prints that deployment's tokens`,
      );
    if (error === 'there is no such route' && !this.place)
      throw new InputError(
        `${originOf(await this.url())} has no such route; TOCSIN_URL is its address with no /v1 or /ping`,
      );
    const listing = status === 404 && LISTINGS.find(([about]) => about.test(error))?.[1];
    throw new (status < 500 ? InputError : Error)(listing ? `${error}; "tocsin ${listing}" lists them` : error);
  }

  private async address(folder: Folder): Promise<Address> {
    const address = folder.exists() && (await folder.address());
    if (!address) throw new InputError(`nothing has been served from ${folder.path}; ${FIND_IT}`);
    return address;
  }

  private async reach(method: Method): Promise<Transport> {
    const { folder } = this;
    if (!folder) return overHttp(await this.url());
    const address = await this.address(folder);
    // Asking first also keeps the token from another program that has taken the port.
    if (await isServing(address)) return overHttp(address.url);
    const app = method === 'GET' && (await (await import('../local/snapshot.ts')).stoppedApp(folder, address));
    if (!app) throw notRunning(folder);
    this.stopped = true;
    this.note(`"tocsin serve" is not running. This is what it had recorded in ${folder.path}.`);
    return inProcess(app);
  }
}

function notRunning(folder?: Folder): Error {
  return new Error(`Tocsin is not running; start it with "tocsin serve --data ${folder?.path}"`);
}
