import { Argument, type Command, Option } from 'commander';
import type { postRetry } from '../api/action-routes.ts';
import type { ReplyOf } from '../api/route.ts';
import type { MessageView } from '../api/views.ts';
import { count } from '../config/words.ts';
import { readList } from '../remote/reads.ts';
import { printMessages } from './cells.ts';
import { type ActionOptions, actorOf, addActionOptions } from './options.ts';
import { paint, print, printJson } from './output.ts';
import { connect } from './target.ts';

interface Options extends ActionOptions {
  state?: string;
  destination?: string;
}

const EXAMPLES = `
A pending message is retried by itself for 72 hours. "retry" is for the dead ones, and exits with 1 if any must stay dead.

Examples:
  tocsin outbox
  tocsin outbox --state suppressed
  tocsin outbox retry --destination ops --note 'the receiver is back'
  tocsin outbox retry inc_4k9x2m:opened:1`;

const STATES = ['pending', 'dead', 'delivered', 'suppressed', 'all'];

export function define(command: Command): void {
  command
    .addArgument(new Argument('[action]', 'what to do').choices(['list', 'retry']).default('list'))
    .argument('[id]', "only this message, or this incident's")
    .addOption(new Option('--state <state>', 'which to list (default: pending and dead)').choices(STATES))
    .option('--destination <name>', "only this destination's");
  addActionOptions(command, EXAMPLES).action((action: string, id: string | undefined, options: Options) =>
    action === 'retry' ? retry(id, options) : list(id, options),
  );
}

async function list(id: string | undefined, options: Options): Promise<void> {
  const { state, destination } = options;
  const query = { state, limit: 200, explain: !options.json };
  const { items } = await readList<MessageView>(await connect(options), '/outbox', 'messages', query);
  const messages = items.filter(
    (each) => [each.id, each.incident, undefined].includes(id) && [each.destination, undefined].includes(destination),
  );
  if (options.json) return printJson({ messages, next: null });
  if (messages.length === 0)
    return print(state || id || destination ? 'No messages match.' : 'Nothing is waiting or dead.');
  printMessages(messages);
  if (messages.some((each) => each.state === 'dead'))
    print(paint('dim', '"tocsin outbox retry" queues the dead ones again.'));
}

async function retry(id: string | undefined, options: Options): Promise<void> {
  const input = { id, destination: options.destination, ...actorOf(options) };
  const result = await (await connect(options)).call<ReplyOf<typeof postRetry>>('POST', '/outbox/retry', input);
  const { retried, refused } = result;
  if (refused.length > 0) process.exitCode = 1;
  if (options.json) return printJson(result);
  print(
    retried.length + refused.length > 0
      ? `Queued ${count(retried.length, 'message')} again.`
      : 'There is no dead message to retry.',
  );
  for (const { message, why } of refused)
    print(paint('yellow', 'Still dead:'), `${message.id} to ${message.destination}: ${why}`);
}
