import type { Command } from 'commander';
import { loadAdapters } from '../config/adapters.ts';
import { loadConfig } from '../config/load.ts';
import { UNITS } from '../domain/cost-units.ts';
import { InputError } from '../domain/errors.ts';
import { dollars, estimate, USUAL_INCIDENTS } from '../replay/cost.ts';
import { paint, print, printJson, printTable } from './output.ts';

interface Options {
  config: string;
  incidents: string;
  json?: boolean;
}

const EXAMPLES = `
It prices measured use at list prices in us-east-1, with no free tier. It calls nothing, and is a model, not a bill.

Examples:
  tocsin cost
  tocsin cost -c prod.yaml --incidents 5000 --json`;

export function define(command: Command): void {
  command
    .option('--incidents <count>', 'how many incidents to expect in a month', String(USUAL_INCIDENTS))
    .option('--json', 'print the estimate as JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (options: Options) => {
      if (!/^\d{1,9}$/.test(options.incidents)) {
        throw new InputError(`--incidents must be a whole number, like 500, and not "${options.incidents}"`);
      }
      const config = await loadConfig(options.config);
      const incidents = Number(options.incidents);
      const result = estimate(config, await loadAdapters(config.plugins), UNITS, incidents);
      if (options.json) return printJson({ currency: 'USD', days: 30, incidents, ...result });

      const rows = [...result.tocsin, ...result.providers].map((line) => [
        line.item,
        `${Math.ceil(line.quantity).toLocaleString('en-US')} ${line.unit}`,
        dollars(line.dollars).padStart(8),
      ]);
      printTable(
        ['ITEM', 'USE', '    COST'],
        [...rows, ['Total', '', paint('bold', dollars(result.total).padStart(8))]],
      );
      print(`\nModelled for 30 days with ${incidents} incidents, at list prices in us-east-1 with no free tier.`);
      for (const note of result.notes) print(note);
    });
}
