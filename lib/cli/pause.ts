import type { Command } from 'commander';
import { type ActionOptions, addActionOptions } from './options.ts';
import { flip } from './switch.ts';

const EXAMPLES = `
It sets the kill switch, which takes effect within 10 seconds and outlasts restarts and deploys.
To quieten one rule or job for a while, use "tocsin mute".

Examples:
  tocsin pause --note 'the new rule is paging everyone'
  tocsin pause --aws`;

export function define(command: Command): void {
  addActionOptions(command, EXAMPLES).action((options: ActionOptions) => flip(true, options));
}
