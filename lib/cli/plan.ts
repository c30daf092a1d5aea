import type { Command } from 'commander';
import { loadConfig } from '../config/load.ts';
import { readPresent } from '../remote/present.ts';
import { planOf } from '../replay/plan.ts';
import { addReadOptions, type ReadOptions } from './options.ts';
import { print, printJson } from './output.ts';
import { wordsOf } from './reports/plan.ts';
import { connect } from './target.ts';

const EXAMPLES = `
It changes nothing, and the read token is enough. The words are Markdown, for a pull request.

Examples:
  tocsin plan
  tocsin plan --aws --strict > plan.md
  tocsin plan -c staging.yaml --aws --json`;

export function define(command: Command): void {
  addReadOptions(command, EXAMPLES)
    .option('--strict', 'exit with 1 if there is anything to check before deploying')
    .action(async (options: ReadOptions & { strict?: boolean }) => {
      const config = await loadConfig(options.config);
      const plan = await planOf(config, await readPresent(await connect(options)));
      if (options.json) printJson(plan);
      else print(wordsOf(plan));
      if (options.strict && plan.warnings.length > 0) process.exitCode = 1;
    });
}
