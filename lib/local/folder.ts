import { randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Parameter, Parameters } from '../runtime/parameters.ts';

export const DEFAULT_FOLDER = '.tocsin';

/** What a running `serve` leaves in its folder for other commands to find it by. */
export interface Address {
  url: string;
  pid: number;
  /** Its `/healthz` carries this, which tells it from another program that has taken its port or its pid. */
  instance: string;
  /** Its DynamoDB engine. */
  endpoint: string;
  enginePid?: number;
}

export const INSTANCE_HEADER = 'x-tocsin-instance';
const ADDRESS = 'serve.json';

/** A local deployment's data folder. Each parameter is a file in it, which only its owner can read. */
export class Folder implements Parameters {
  readonly freshFor = 0;
  readonly keptFor = 250;
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  async get(name: string): Promise<Parameter | undefined> {
    const file = join(this.path, name);
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats && { value: new TextDecoder().decode(readFileSync(file)), changedAt: Math.floor(stats.mtimeMs) };
  }

  /** The file appears whole or not at all. */
  async put(name: string, value: string, { overwrite }: { overwrite: boolean }): Promise<void> {
    const file = join(this.path, name);
    const draft = `${file}.${randomUUID()}`;
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, value, { mode: 0o600, flush: true });
    try {
      (overwrite ? renameSync : linkSync)(draft, file);
    } catch (error) {
      if (overwrite || !existsSync(file)) throw error;
    } finally {
      rmSync(draft, { force: true });
    }
  }

  /** The variable `TOCSIN_SECRET_<NAME>`, or else what `tocsin secret set` stored here. */
  readonly secret = async (name: string): Promise<string> => {
    const variable = `TOCSIN_SECRET_${name.toUpperCase().replace(/[^A-Z0-9]/g, '_')}`;
    const value = process.env[variable] || (await this.get(`secrets/${encodeURIComponent(name)}`))?.value;
    if (!value) throw new Error(`the secret "${name}" is not set; set ${variable}, or run "tocsin secret set ${name}"`);
    return value;
  };

  /** Where this folder was last served, whether or not it still is. */
  async address(): Promise<Address | undefined> {
    const stored = await this.get(ADDRESS);
    return stored && JSON.parse(stored.value);
  }

  publish(address: Address): Promise<void> {
    return this.put(ADDRESS, JSON.stringify(address), { overwrite: true });
  }
}
