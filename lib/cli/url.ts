import type { Command } from 'commander';
import { InputError } from '../domain/errors.ts';
import { named } from '../domain/policy.ts';
import { pingUrlOf } from '../remote/ping-url.ts';
import { addReadOptions, type ReadOptions } from './options.ts';
import { print, printJson } from './output.ts';
import { connect } from './target.ts';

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
      const url = await pingUrlOf(deployment, config, name);
      if (options.json) printJson({ job: name, url });
      else print(url);
    },
  );
}
