import type { Command } from 'commander';
import { type ActionOptions, addActionOptions } from './options.ts';
import { flip } from './switch.ts';

const EXAMPLES = `
"tocsin outbox" shows beforehand what is being held.

Examples:
  tocsin resume
  tocsin resume --aws --note 'rolled back'`;

export function define(command: Command): void {
  addActionOptions(command, EXAMPLES).action((options: ActionOptions) => flip(false, options));
}
