import type { Command } from 'commander';
import type { MuteView } from '../api/views.ts';
import { matchText } from './cells.ts';
import { type ActionOptions, actorOf, addActionOptions } from './options.ts';
import { print, printJson } from './output.ts';
import { connect } from './target.ts';

const EXAMPLES = `
Examples:
  tocsin mute list
  tocsin unmute mute_3f9a1c07b2e4 --note 'the carrier is back'`;

export function define(command: Command): void {
  command.argument('<id>', "the mute's id");
  addActionOptions(command, EXAMPLES).action(async (id: string, options: ActionOptions) => {
    const path = `/mutes/${encodeURIComponent(id)}`;
    const result = await (await connect(options)).call<{ mute: MuteView }>('DELETE', path, actorOf(options));
    if (options.json) printJson(result);
    else print(`Lifted the mute on ${matchText(result.mute)}. What is still open is announced at the next tick.`);
  });
}
