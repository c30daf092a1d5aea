import { existsSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import type { Config } from '../domain/config.ts';
import { messageOf } from '../domain/errors.ts';
import { type Adapters, addPlugin, builtInAdapters } from './adapters.ts';
import { ConfigError, inFileOrder, type Problem } from './problems.ts';
import { resolveDocument } from './resolve.ts';
import type { ConfigInput } from './schema.ts';
import { Findings, Setting } from './setting.ts';
import { readYaml } from './yaml.ts';
import { isMapping } from './yaml-values.ts';

export { ConfigError } from './problems.ts';
export type { ConfigInput } from './schema.ts';

/** Reads a configuration file. Throws `ConfigError` with everything that is wrong. */
export async function loadConfig(file: string): Promise<Config> {
  return (await inspectConfig(file)).config;
}

/** `loadConfig`, along with what is allowed but probably not meant. */
export async function inspectConfig(file: string): Promise<{ config: Config; warnings: Problem[] }> {
  const root = openFile(file);
  const config = finish(root, await adaptersOf(root));
  const beside = resolve(dirname(file), 'fixtures');
  if (!root.holds('fixtures') && existsSync(beside)) config.fixtures = [beside];
  return { config, warnings: inFileOrder(root.findings.warnings.values()) };
}

/** Reads an object in the shape of `tocsin.yaml`. Its paths start from `baseDir`. */
export function parseConfig(value: unknown, baseDir = '.'): Promise<Config> {
  return readConfig(Setting.fromValue(value, baseDir));
}

/** Reads a configuration that is part of another file. */
export async function readConfig(setting: Setting): Promise<Config> {
  const root = extend(setting, []);
  return finish(root, await adaptersOf(root));
}

/** For callers that cannot wait. It imports no plugin: pass what `loadAdapters` gave for them. */
export function resolveConfig(input: ConfigInput, adapters: Adapters = builtInAdapters()): Config {
  return finish(extend(Setting.fromValue(input, '.'), []), adapters);
}

/** The adapters that a file can use, whatever else is wrong with it. */
export function loadAdaptersFor(file: string): Promise<Adapters> {
  return adaptersOf(openFile(file));
}

function openFile(file: string): Setting {
  if (!existsSync(file)) {
    throw new ConfigError([
      { file, message: 'there is no such file; name yours with -c, or start one with "tocsin init"' },
    ]);
  }
  return extend(Setting.fromDocument(readYaml(file), new Findings()), [realpathSync(file)]);
}

function finish(root: Setting, adapters: Adapters): Config {
  const config = resolveDocument(root, adapters);
  root.findings.throwIfAny();
  return config;
}

/** Lays a document over the files that it extends. Without them, nothing else about it can be judged. */
function extend(document: Setting, visited: string[]): Setting {
  if (!isMapping(document.value)) stop(document, 'must be a map of keys, starting with name and mode');
  if (!document.holds('extends')) return document;
  const setting = document.at('extends');
  if (typeof setting.value !== 'string') stop(setting, 'must be the path of one file');
  const path = setting.path();
  if (!existsSync(path)) stop(setting, 'there is no such file; give its path from this file');
  const real = realpathSync(path);
  if (visited.includes(real)) stop(setting, 'these files extend each other in a circle; remove one extends');
  const base = Setting.fromDocument(readYaml(shortPath(path)), document.findings);
  return document.over(extend(base, [...visited, real]));
}

function stop(setting: Setting, message: string): never {
  setting.error(message);
  throw new ConfigError(inFileOrder(setting.findings.errors.values()));
}

/** How a message names a file: from the current folder, if it lies within it. */
export function shortPath(path: string): string {
  const near = relative('.', path);
  return near === '' || near.startsWith('..') || isAbsolute(near) ? path : near;
}

async function adaptersOf(root: Setting): Promise<Adapters> {
  const adapters = builtInAdapters();
  const items = root
    .at('plugins')
    .items()
    .filter(({ value }) => typeof value === 'string');
  for (const [path, item] of new Map(items.map((item) => [item.path(), item]))) {
    if (existsSync(path)) await addPlugin(adapters, path).catch((error: unknown) => item.error(messageOf(error)));
  }
  return adapters;
}
