import { once } from 'node:events';
import { type Command, Option } from 'commander';
import type { Api } from '../remote/reads.ts';
import { recordsOf } from '../remote/records.ts';
import { incidentId, parseSince } from './options.ts';
import { inert, print, printError } from './output.ts';
import { addTargetOptions, connect, type Target } from './target.ts';

interface Options extends Target {
  since?: string;
  fixture?: string;
}

const EXAMPLES = `
Each line is one JSON object, whose "record" is incident, transition, action, message, attempt or run.

Examples:
  tocsin export > history.jsonl
  tocsin export --since 30d --aws | jq 'select(.record == "attempt" and .result != "delivered")'
  tocsin export --fixture inc_4k9x2m > fixtures/black-friday.yaml`;

export function define(command: Command): void {
  addTargetOptions(command)
    .option('--since <when>', 'leave out what had ended by then: a duration like 30d, or a time')
    .option('--fixture <id>', 'write this incident as a fixture for "tocsin test"')
    .addOption(new Option('--json').hideHelp())
    .addHelpText('after', EXAMPLES)
    .action(async (options: Options) => {
      const since = options.since === undefined ? undefined : parseSince(options.since);
      const api = await connect(options);
      if (options.fixture !== undefined) return printFixture(api, incidentId(options.fixture));
      for await (const record of recordsOf(api, since)) {
        if (!process.stdout.write(`${inert(JSON.stringify(record))}\n`)) await once(process.stdout, 'drain');
      }
    });
}

async function printFixture(api: Api, id: string): Promise<void> {
  const { yaml, faithful } = await (await import('../replay/export-fixture.ts')).exportFixture(api, id);
  print(yaml.trimEnd());
  if (!faithful) printError('The replay differs from what was recorded; see the comments at the top of the fixture.');
}
