import { once } from 'node:events';
import { type Command, Option } from 'commander';
import { pMapIterable } from 'p-map';
import type { MessageView, TransitionView } from '../api/views.ts';
import type { IncidentView } from '../domain/payload.ts';
import { addTargetOptions, connect, type Target } from './deployment.ts';
import { parseSince } from './options.ts';
import { inert, print, printError } from './output.ts';
import { type Api, eachRun, pagesOf, readDeployed } from './plan-deployed.ts';

interface Options extends Target {
  since?: string;
  fixture?: string;
}

interface Told {
  incident: IncidentView;
  transitions: TransitionView[];
  actions: TransitionView[];
  messages: MessageView[];
}

const STORIES_AT_ONCE = 8;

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
      if (options.fixture !== undefined) return printFixture(api, options.fixture);
      for await (const record of recordsOf(api, since)) {
        if (!process.stdout.write(`${inert(JSON.stringify(record))}\n`)) await once(process.stdout, 'drain');
      }
    });
}

async function printFixture(api: Api, id: string): Promise<void> {
  const { yaml, faithful } = await (await import('./export-fixture.ts')).exportFixture(api, id);
  print(yaml.trimEnd());
  if (!faithful) printError('The replay differs from what was recorded; see the comments at the top of the fixture.');
}

/** Each incident followed by its story, then each job's runs. */
export async function* recordsOf(api: Api, since?: string): AsyncGenerator<object> {
  const read = (id: string): Promise<Told> => api.call('GET', `/incidents/${id}`);
  for await (const told of pMapIterable(incidentIds(api, since), read, { concurrency: STORIES_AT_ONCE })) {
    const incident = told.incident.id;
    yield { record: 'incident', ...told.incident };
    for (const transition of told.transitions) yield { record: 'transition', incident, ...transition };
    for (const action of told.actions) yield { record: 'action', incident, ...action };
    for (const { attempts, payload: _, ...message } of told.messages) {
      yield { record: 'message', ...message };
      const { id, destination } = message;
      for (const attempt of attempts) yield { record: 'attempt', incident, message: id, destination, ...attempt };
    }
  }
  for (const job of Object.keys((await readDeployed(api)).jobs)) {
    for await (const run of eachRun(api, job)) {
      if (since && run.expected_at < since) break;
      yield { record: 'run', ...run };
    }
  }
}

/** Open ones first, so that one which resolves meanwhile is not missed. */
async function* incidentIds(api: Api, since: string | undefined): AsyncGenerator<string> {
  const given = new Set<string>();
  for (const query of [{ state: 'open' }, { state: 'resolved', since }]) {
    for await (const { incidents } of pagesOf<{ incidents: IncidentView[] }>(api, '/incidents', query)) {
      for (const { id } of incidents) {
        if (!given.has(id)) yield id;
        given.add(id);
      }
    }
  }
}
