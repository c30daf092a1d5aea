import type { Command } from 'commander';
import { InputError } from '../domain/errors.ts';
import { DEFAULT_FOLDER, Folder } from '../local/folder.ts';
import { Deployment, type Whereabouts } from '../remote/deployment.ts';
import { printError } from './output.ts';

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

export async function connect({ config, data, aws }: Target): Promise<Deployment> {
  if (aws && data !== undefined) throw new InputError('give --aws or --data, not both');
  // An unset shell variable must not stand for the current folder.
  if (data === '') throw new InputError('--data is empty; give the data folder of "tocsin serve"');
  if (aws) return connectTo(await stackOf(config));
  const { TOCSIN_URL: url, TOCSIN_TOKEN: token, TOCSIN_PING_KEY: pingKey } = process.env;
  return connectTo(data || !url ? { place: new Folder(data ?? DEFAULT_FOLDER) } : { url, token, pingKey });
}

export function connectTo(whereabouts: Whereabouts): Deployment {
  return new Deployment(whereabouts, (text) => printError(`Note: ${text}`));
}

async function stackOf(file: string): Promise<Whereabouts> {
  const [{ loadConfig }, { SsmParameters }] = await Promise.all([
    import('../config/load.ts'),
    import('../runtime/ssm.ts'),
  ]);
  const { name, aws } = await loadConfig(file);
  return { place: new SsmParameters(name, { region: aws?.region }), region: aws?.region };
}
