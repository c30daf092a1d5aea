import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { builtInAdapters } from '../../lib/config/adapters.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { PRICES } from '../../lib/domain/cost-prices.ts';
import { dollars, estimate } from '../../lib/replay/cost.ts';
import { result } from '../support/figures.ts';
import { measureUnits } from '../support/units.ts';
import { configOf, jobs, rules } from '../support/workload.ts';

const ROOT = join(import.meta.dirname, '../..');

const MONTHS = [
  ['1,000 rules each minute', () => ({ rules: rules(1000) }), 8, `CloudWatch alarms: ${dollars(1000 * PRICES.alarm)}`],
  ['1,000 hourly jobs with start and end', () => ({ jobs: jobs(1000) }), 8],
  ['5 rules each minute and 10 hourly jobs', () => ({ rules: rules(5), jobs: jobs(10) }), 2],
];

function writeUnits(units) {
  const order = Object.keys(units.minute);
  const usage = (each) => `usage(${order.map((unit) => each[unit]).join(', ')})`;
  const spelt = (each) =>
    Array.isArray(each) ? `[\n${each.map(([n, added]) => `[${n}, ${usage(added)}]`).join(',\n')}]` : usage(each);
  const file = join(ROOT, 'lib/domain/cost-units.ts');
  writeFileSync(
    file,
    `// Written by "npm run bench -- cost --write".
    import type { Units, Usage } from './cost-usage.ts';

    function usage(${order.map((unit) => `${unit}: number`)}): Usage { return { ${order} }; }

    export const UNITS: Units = {\n${Object.entries(units).map(([name, each]) => `${name}: ${spelt(each)}`)} };`,
  );
  execFileSync(join(ROOT, 'node_modules/.bin/biome'), ['format', '--write', file], { cwd: ROOT, stdio: 'ignore' });
}

export async function cost({ handlers, write, note }) {
  const units = await measureUnits(handlers);
  if (write) writeUnits(units);
  const [metrics, receiver] = [{ url: 'https://prom.example.com' }, { url: 'https://hooks.example.com' }];
  const rows = MONTHS.map(async ([work, sections, most, peers]) => {
    const config = await parseConfig(configOf({ metrics, receiver, ...sections() }));
    const { total, tocsin } = estimate(config, builtInAdapters(), units);
    note(`${work}: ${tocsin.map((line) => `${line.item} ${dollars(line.dollars)}`).join('; ')}`);
    return result(`${work}, a month, modelled`, {
      tocsin: dollars(total),
      peers,
      target: `$${most}`,
      met: total <= most,
    });
  });
  return Promise.all(rows);
}
