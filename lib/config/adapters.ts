import { pathToFileURL } from 'node:url';
import * as z from 'zod';
import type { Channel } from '../channels/channel.ts';
import { CHANNELS } from '../channels/index.ts';
import { InputError, messageOf } from '../domain/errors.ts';
import { PROVIDERS } from '../providers/index.ts';
import type { Provider } from '../providers/provider.ts';

/** Providers and channels by their `type`, in lower case. */
export interface Adapters {
  providers: Map<string, Provider>;
  channels: Map<string, Channel>;
}

/** The default export of a plugin. It is handed what it needs, so that it is one file with no imports to bundle. */
export type Plugin = (tools: typeof import('./plugin-tools.ts')) => { providers?: Provider[]; channels?: Channel[] };

export function builtInAdapters(): Adapters {
  return { providers: register(new Map(), PROVIDERS, 'connect'), channels: register(new Map(), CHANNELS, 'send') };
}

/** The built-in adapters, and those of the plugins at these absolute paths. */
export async function loadAdapters(plugins: string[]): Promise<Adapters> {
  const adapters = builtInAdapters();
  for (const path of plugins) await addPlugin(adapters, path);
  return adapters;
}

export async function addPlugin(adapters: Adapters, path: string): Promise<void> {
  try {
    const { default: plugin } = (await import(pathToFileURL(path).href)) as { default?: Plugin };
    if (typeof plugin !== 'function') {
      throw new Error('its default export must be a function that returns { providers, channels }');
    }
    const { providers = [], channels = [] } = await plugin({ ...(await import('./plugin-tools.ts')) });
    register(adapters.providers, providers, 'connect');
    register(adapters.channels, channels, 'send');
  } catch (error) {
    throw new InputError(`the plugin ${path} cannot be loaded: ${messageOf(error)}`);
  }
}

function register<A extends Provider | Channel>(
  known: Map<string, A>,
  adapters: readonly A[],
  method: keyof A & string,
): Map<string, A> {
  for (const adapter of adapters) {
    const { type, schema } = adapter;
    if (typeof type !== 'string' || !(schema instanceof z.ZodType) || typeof adapter[method] !== 'function') {
      throw new Error(`an adapter needs a type, a zod schema and a ${method} function`);
    }
    if (type !== type.toLowerCase()) throw new Error(`the type "${type}" must be in lower case`);
    if (known.has(type)) throw new Error(`the type "${type}" is taken; choose another`);
    known.set(type, adapter);
  }
  return known;
}
