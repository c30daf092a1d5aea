import { Argument, type Command } from 'commander';
import { loadAdapters } from '../config/adapters.ts';
import type { Config } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { formatDuration, iso, parseDuration } from '../domain/time.ts';
import { systemClock } from '../io/clock.ts';
import type { Deployment } from '../remote/deployment.ts';
import type { KeyName } from '../runtime/keys.ts';
import { addReadOptions, type ReadOptions } from './options.ts';
import { printError, printJson, printTable } from './output.ts';
import { connect } from './target.ts';

interface Options extends ReadOptions {
  overlap: string;
}

const EXAMPLES = `
  api_token             reads and acts through /v1, and signs in to the pages
  read_token            only reads: for pollers and /metrics
  ping_key              checks in for any job: <url>/ping/<ping key>/<job>
  signing_keys.<name>   verifies the webhooks of that destination
  link_key              signs the links in messages; it can be rotated, and is never printed

Examples:
  tocsin keys
  tocsin keys --aws --json | jq -r .signing_keys.ops
  tocsin keys rotate ping_key --overlap 7d
  tocsin keys rotate api_token --overlap 0s       it has leaked`;

const TOKENS = ['api_token', 'read_token', 'ping_key'] as const;

export function define(command: Command): void {
  command
    .addArgument(new Argument('[action]', 'leave it out to print the keys').choices(['rotate']))
    .argument('[name]', 'the key to rotate')
    .option('--overlap <duration>', 'how long the former value goes on working', '7d');
  addReadOptions(command, EXAMPLES).action(async (action: string | undefined, name = '', options: Options) => {
    const deployment = await connect(options);
    const signed = await signedDestinations(await deployment.config(options.config));
    const rotated = action && keyNamed(name, signed);
    const overlap = parseDuration(options.overlap);
    await deployment.prepare({ create: !rotated });
    if (rotated) await rotate(deployment, rotated, overlap);

    const read = async (key: KeyName): Promise<string> => (await deployment.keys.valid(key))[0];
    const tokens = await Promise.all(TOKENS.map(async (key) => [key, await read(key)] as const));
    const signing = await Promise.all(signed.map(async (key) => [key, await read(`signing_keys.${key}`)] as const));
    if (options.json) return printJson({ ...Object.fromEntries(tokens), signing_keys: Object.fromEntries(signing) });
    const rows = [...tokens.map((pair) => [...pair]), ...signing.map(([key, value]) => [`signing_keys.${key}`, value])];
    const shown = rows.filter(([key]) => !rotated || key === rotated);
    if (shown.length > 0) printTable([], shown);
  });
}

async function signedDestinations(config: Config): Promise<string[]> {
  const { channels } = await loadAdapters(config.plugins);
  return Object.entries(config.destinations)
    .filter(([, { type, settings }]) => channels.get(type)?.signed && !Object(settings).signing_key)
    .map(([name]) => name);
}

function keyNamed(given: string, signed: string[]): KeyName {
  const names: KeyName[] = [...TOKENS, 'link_key', ...signed.map((name) => `signing_keys.${name}` as const)];
  const spellings = [given, given.replaceAll('-', '_'), `signing_keys.${given}`];
  const found = names.find((name) => spellings.includes(name));
  if (found) return found;
  throw new InputError(
    `${given ? `there is no key "${given}"` : 'name the key to rotate'}; the keys are ${names.join(', ')}`,
  );
}

async function rotate({ keys, parameters }: Deployment, name: KeyName, overlap: number): Promise<void> {
  const overlapping = (await keys.valid(name)).length > 1;
  await keys.rotate(name, overlap);
  // A receiver that is given the new key must not meet a message that was signed without it.
  await systemClock.sleep(parameters.freshFor);
  const until =
    overlap > 0 ? `works for ${formatDuration(overlap)} more, until ${iso(Date.now() + overlap)}` : 'is revoked';
  printError(`Rotated ${name}. The former value ${until}.${overlapping ? ' The one before it is revoked.' : ''}`);
  if (name === 'ping_key') printError('Each job\'s own URL changes with it; "tocsin url JOB" prints the new one.');
}
