import type { Command } from 'commander';
import { loadConfig } from '../config/load.ts';
import { quote, suggestion } from '../config/words.ts';
import type { Config, Job, Rule } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { named } from '../domain/policy.ts';
import { systemClock } from '../io/clock.ts';
import { figuresOf, type Outcome } from '../replay/backtest/outcome.ts';
import { type Errand, tryRules } from '../replay/backtest/rules.ts';
import { type Variant, variantsOf } from '../replay/backtest/variants.ts';
import { periodOf } from './options.ts';
import { printError, printJson } from './output.ts';
import { jsonOf, printResults, type Result } from './reports/backtest.ts';
import { addTargetOptions, connect, type Target } from './target.ts';

interface Options extends Target {
  since: string;
  until?: string;
  set?: string[];
  candidate?: boolean;
  html?: string;
  json?: boolean;
}

const BAR = 30;

const EXAMPLES = `
A rule is judged on its provider's history, and needs no deployment; --data and --aws say where its secrets are.
A job is judged on the runs that a deployment has recorded. Nothing is stored and nobody is notified.

Examples:
  tocsin backtest delivery-failures --since 7d
  tocsin backtest delivery-failures --set min_failures=3,5,10 --set fire_after=1,2
  tocsin backtest slow-deliveries --candidate --html slow.html
  tocsin backtest catalog-import --since 30d --set grace=10m,30m --aws`;

export function define(command: Command): void {
  addTargetOptions(command)
    .argument('<name>', 'a rule or a job')
    .option('--since <when>', 'how far back, like 7d, or a time', '7d')
    .option('--until <when>', 'a time, or how long ago (default: now)')
    .option('--set <key=values>', 'try each of these values; may be repeated', (next, all: string[] = []) => [
      ...all,
      next,
    ])
    .option('--candidate', "try the rule's candidate beside it")
    .option('--html <file>', 'also draw the series, the threshold and the incidents')
    .option('--json', 'print the incidents and figures as JSON')
    .addHelpText('after', EXAMPLES)
    .action(backtest);
}

async function backtest(name: string, options: Options): Promise<void> {
  const period = periodOf(options, systemClock.now());
  const config = await loadConfig(options.config);
  const owner = ownerNamed(config, name);
  const variants = await variantsOf(config, owner, { ...options, file: options.config });
  const page = options.html ? new (await import('./reports/backtest-html.ts')).Page(options.html, variants) : undefined;
  const deployment = await connect(options);
  const errand = { config, deployment, period, onBatch: page?.sketch, onProgress: showProgress };
  const outcomes = await outcomesOf(errand, owner, variants).finally(() => overwriteLine(''));
  const results = variants.map((variant, index) => {
    const outcome = outcomes[index] as Outcome;
    return { ...variant, outcome, figures: figuresOf(config, variant.owner, outcome) };
  }) as [Result, ...Result[]];

  if (!options.json) printResults(results);
  else printJson(results.length === 1 ? jsonOf(results[0]) : { settings: results.map(jsonOf) });
  if (page) {
    await page.write(results);
    printError(`Wrote ${options.html}`);
  }
  if ('every' in owner && outcomes.some(({ gaps }) => gaps.length > 0)) {
    printError('Some windows could not be read, so incidents may be missing.');
  }
}

function ownerNamed({ rules, jobs }: Config, name: string): Rule | Job {
  const owner = named(rules, name) ?? named(jobs, name);
  if (owner) return owner;
  const names = [...Object.keys(rules), ...Object.keys(jobs)];
  const tenant = names.find((each) => each.startsWith(`${name}-`));
  const hint = tenant ? `give the whole name, like ${tenant}` : suggestion(name, names);
  throw new InputError(`there is no rule or job ${quote(name)}; ${hint ?? 'check the name, and -c'}`);
}

async function outcomesOf(errand: Errand, owner: Rule | Job, variants: Variant<Rule | Job>[]): Promise<Outcome[]> {
  const settings = variants.map((variant) => variant.owner);
  if ('every' in owner) return tryRules(errand, settings as Rule[]);
  return (await import('../replay/backtest/jobs.ts')).tryJobs(errand, owner, settings as Job[]);
}

function showProgress(provider: string, share: number): void {
  const bar = '█'.repeat(Math.round(share * BAR)).padEnd(BAR, '░');
  overwriteLine(`Reading ${provider} ${bar} ${Math.round(share * 100)}%`);
}

function overwriteLine(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
}
