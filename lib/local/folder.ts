import { randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Config } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import type { Parameter, Parameters } from '../runtime/parameters.ts';

export const DEFAULT_FOLDER = '.tocsin';

export interface Presence {
  url: string;
  pid: number;
  /** Tells this server from another program that has taken its port or its pid. */
  instance: string;
}

/** What `serve` leaves in its folder for other commands to find it by. */
export interface Address extends Presence {
  tick: number;
  /** Its DynamoDB server and table. */
  endpoint: string;
  table: string;
  /** Absent if that server is not the embedded engine. */
  enginePid?: number;
}

const ADDRESS = 'serve.json';
const CONFIG = 'served-config.json';

export function secretVariable(name: string): string {
  return `TOCSIN_SECRET_${name.toUpperCase().replace(/[^A-Z0-9]/g, '_')}`;
}

/** A local deployment's data folder. Each parameter is a file in it, which only its owner can read. */
export class Folder implements Parameters {
  readonly freshFor = 0;
  readonly keptFor = 250;
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  get tableFile(): string {
    return join(this.path, 'table.db');
  }

  exists(): boolean {
    return existsSync(this.path) && statSync(this.path).isDirectory();
  }

  create(): void {
    try {
      if (!mkdirSync(this.path, { recursive: true, mode: 0o700 })) return;
      // It holds the keys, and by default it lies in the project.
      writeFileSync(join(this.path, '.gitignore'), '*\n');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw new InputError(`${this.path} cannot be the data folder (${code}); pass another --data`);
    }
  }

  async get(name: string): Promise<Parameter | undefined> {
    const file = join(this.path, name);
    try {
      return { value: new TextDecoder().decode(readFileSync(file)), changedAt: Math.floor(statSync(file).mtimeMs) };
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === 'ENOENT') return undefined;
      throw new Error(`the file ${file} cannot be read (${code})`);
    }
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
    const variable = secretVariable(name);
    const value = process.env[variable] || (await this.get(`secrets/${encodeURIComponent(name)}`))?.value;
    if (!value) throw new Error(`the secret "${name}" is not set; set ${variable}, or run "tocsin secret set ${name}"`);
    return value;
  };

  /** Where this folder was last served, whether or not it still is. */
  address(): Promise<Address | undefined> {
    return this.json(ADDRESS);
  }

  publish(address: Address): Promise<void> {
    return this.put(ADDRESS, JSON.stringify(address), { overwrite: true });
  }

  /** The configuration that it was last served with. */
  servedConfig(): Promise<Config | undefined> {
    return this.json(CONFIG);
  }

  async servedSince(): Promise<number> {
    return (await this.get(CONFIG))?.changedAt ?? 0;
  }

  /** Refuses another deployment's folder: all that one's incidents would close as removed. */
  async adopt(config: Config): Promise<void> {
    const { name } = (await this.servedConfig()) ?? config;
    if (name !== config.name) {
      throw new InputError(
        `${this.path} holds the deployment "${name}", not "${config.name}"; pass another --data, ` +
          `or delete ${join(this.path, CONFIG)} if it is the same one renamed`,
      );
    }
    await this.put(CONFIG, JSON.stringify(config), { overwrite: true });
  }

  async json<T>(name: string): Promise<T | undefined> {
    const stored = await this.get(name);
    try {
      return stored && JSON.parse(stored.value);
    } catch {
      throw new InputError(`${join(this.path, name)} is damaged; delete it, and start "tocsin serve" again`);
    }
  }
}
