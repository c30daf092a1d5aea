import type { Command } from 'commander';
import type { MuteView } from '../api/views.ts';
import type { Labels } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { matchText, printMutes, when } from './cells.ts';
import { type ActionOptions, actorOf, addActionOptions } from './options.ts';
import { print, printJson } from './output.ts';
import { connect } from './target.ts';

interface Options extends ActionOptions {
  rule?: string;
  job?: string;
  label?: Labels;
  for?: string;
  until?: string;
  all?: boolean;
}

const EXAMPLES = `
Evaluation goes on. When the mute ends, what is still open is announced.

Examples:
  tocsin mute --rule delivery-failures --label region=eu --for 2h --note 'carrier maintenance'
  tocsin mute --job catalog-import --until 2027-03-02T08:00Z
  tocsin mute list --all`;

export function define(command: Command): void {
  command
    .argument('[action]', 'add or list; by default add, if any option says what to mute')
    .option('--rule <name>', "hold this rule's messages")
    .option('--job <name>', "hold this job's, and its tenants'")
    .option('--label <name=value>', 'only those with this label; may be repeated', addLabel)
    .option('--for <duration>', 'how long it lasts')
    .option('--until <time>', 'when it ends')
    .option('--all', 'list the mutes that have ended too');
  addActionOptions(command, EXAMPLES).action((action: string | undefined, options: Options) => {
    const describesOne = [options.rule, options.job, options.label, options.for, options.until].some(
      (each) => each !== undefined,
    );
    if (action === 'add' || (!action && describesOne)) return add(options);
    if (action && action !== 'list')
      throw new InputError(`say what "${action}" is: tocsin mute --rule ${action} --for 1h, or --job ${action}`);
    if (describesOne) throw new InputError('"mute list" lists every mute; leave out "list" to add one');
    return list(options);
  });
}

function addLabel(text: string, labels: Labels = {}): Labels {
  const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InputError(`--label must be name=value, as in region=eu, not "${text}"`);
  if (Object.hasOwn(labels, name)) throw new InputError(`--label ${name} is given twice; add one mute for each value`);
  return { ...labels, [name]: value };
}

async function add(options: Options): Promise<void> {
  const { rule, job, label: labels, until } = options;
  if (!rule && !job && !labels)
    throw new InputError('say what to mute with --rule, --job or --label; "tocsin pause" holds everything');
  if (!options.for === !until) throw new InputError('a mute needs one end: give --for 2h, or --until with a time');
  const input = { rule, job, labels, until, for: options.for, ...actorOf(options) };
  const result = await (await connect(options)).call<{ mute: MuteView }>('POST', '/mutes', input);
  const { mute } = result;
  if (options.json) printJson(result);
  else
    print(`Muted ${matchText(mute)} until ${mute.until} (${when(mute.until)}). To lift it: tocsin unmute ${mute.id}`);
}

async function list(options: Options): Promise<void> {
  const state = options.all ? 'all' : 'active';
  const result = await (await connect(options)).call<{ mutes: MuteView[] }>('GET', '/mutes', { state });
  if (options.json) printJson(result);
  else if (result.mutes.length > 0) printMutes(result.mutes);
  else print('Nothing is muted.');
}
