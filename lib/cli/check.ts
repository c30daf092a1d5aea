import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { builtInAdapters } from '../config/adapters.ts';
import { editorSchema } from '../config/json-schema.ts';
import { inspectConfig, loadAdaptersFor } from '../config/load.ts';
import { ConfigError, formatProblem } from '../config/problems.ts';
import { count } from '../config/words.ts';
import type { Config } from '../domain/config.ts';
import { paint, print, printError, printJson } from './output.ts';

interface Options {
  config: string;
  json?: boolean;
  schema?: boolean;
}

const EXAMPLES = `
It reads no secret and calls nothing; "tocsin doctor" does that.

Examples:
  tocsin check
  tocsin check -c staging.yaml --json
  tocsin check --schema > tocsin.schema.json`;

export function define(command: Command): void {
  command
    .argument('[file]', 'the configuration file, in place of -c')
    .option('--json', 'print the result as JSON')
    .option('--schema', 'print the JSON Schema of the file, for editors')
    .addHelpText('after', EXAMPLES)
    .action(async (given: string | undefined, options: Options) => {
      const file = given ?? options.config;
      if (options.schema) printJson(editorSchema(existsSync(file) ? await loadAdaptersFor(file) : builtInAdapters()));
      else await check(file, options.json === true);
    });
}

async function check(file: string, json: boolean): Promise<void> {
  const { config, warnings } = await inspectConfig(file).catch((error: unknown) => {
    if (json && error instanceof ConfigError) printJson({ ok: false, problems: error.problems, warnings: [] });
    throw error;
  });
  const counts = countsOf(config);
  if (json) return printJson({ ok: true, name: config.name, mode: config.mode, ...counts, problems: [], warnings });

  for (const warning of warnings) printError(formatProblem({ ...warning, message: `warning: ${warning.message}` }));
  const contents = Object.entries(counts)
    .filter(([, amount]) => amount > 0)
    .map(([section, amount]) => count(amount, section.slice(0, -1)));
  print(
    paint('green', `${file} is valid:`),
    `${config.name}, ${config.mode}, with ${contents.join(', ') || 'nothing to watch'}.`,
  );
  if (config.mode === 'shadow') print('In shadow mode, incidents are recorded and nobody is notified.');
}

function countsOf(config: Config): Record<string, number> {
  const sections = ['rules', 'jobs', 'feeds', 'providers', 'destinations'] as const;
  return Object.fromEntries(sections.map((section) => [section, Object.keys(config[section]).length]));
}
