import type { Command } from 'commander';
import type { Config } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { named } from '../domain/policy.ts';
import { pingIdOf } from '../runtime/keys.ts';
import { adoptNames } from '../runtime/names.ts';
import { MemoryTable } from '../store/memory.ts';
import { Notes } from '../store/notes.ts';
import { connect, type Deployment } from './deployment.ts';
import { addReadOptions, type ReadOptions } from './options.ts';
import { print, printJson } from './output.ts';
import { tableOf } from './stored.ts';

const EXAMPLES = `
The URL checks in for that job only, and can read nothing. It lasts through a rename with renamed_from.

Examples:
  tocsin url nightly-backup
  curl -fsS --retry 3 "$(tocsin url nightly-backup --aws)/start"`;

export function define(command: Command): void {
  addReadOptions(command.argument('<job>', "the job's name"), EXAMPLES).action(
    async (name: string, options: ReadOptions) => {
      const deployment = await connect(options);
      const config = await deployment.config(options.config);
      if (!named(config.jobs, name)) {
        const known = Object.keys(config.jobs).slice(0, 10).join(', ');
        throw new InputError(
          `there is no job "${name}"; ${known ? `the jobs include ${known}` : 'add it under "jobs"'}`,
        );
      }
      const base = (config.url ?? (await deployment.url())).replace(/\/+$/, '');
      const [pingKey] = await deployment.keys.valid('ping_key');
      const url = `${base}/ping/${pingIdOf(pingKey, await keyOf(deployment, config, name))}`;
      if (options.json) printJson({ job: name, url });
      else print(url);
    },
  );
}

/** Only the table remembers old renames. They are followed on a copy, since this file may not be deployed yet. */
async function keyOf(deployment: Deployment, config: Config, name: string): Promise<string> {
  const isNew = deployment.folder && !(await deployment.folder.address());
  const known = isNew ? undefined : await new Notes(await tableOf(deployment)).get('names');
  const copy = new Notes(new MemoryTable());
  await copy.update('names', () => known);
  return (await adoptNames(config, copy)).jobs[name]?.key ?? name;
}
