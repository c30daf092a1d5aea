import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { backtest, backtestScale } from './rows/backtest.ts';
import { checkIns, fail } from './rows/check-ins.ts';
import { commands } from './rows/commands.ts';
import { cost } from './rows/cost.ts';
import { latency, storm } from './rows/delivery.ts';
import { limits } from './rows/limits.ts';
import { operating } from './rows/operating.ts';
import { cold, overhead } from './rows/start.ts';
import { scale, series, soak, tick } from './rows/ticks.ts';
import { hottest } from './support/profile.ts';
import { refreshPage, setting, tables } from './support/report.ts';
import { closeAllScopes, scoped } from './support/scope.ts';
import { bundledHandlers, sourceHandlers } from './support/stack.ts';

const ROOT = join(import.meta.dirname, '..');
const USUAL = {
  tick,
  series,
  backtest,
  'backtest-scale': backtestScale,
  fail,
  latency,
  storm,
  'check-ins': checkIns,
  cost,
  cold,
  overhead,
  scale,
  commands,
  operating,
};
const ROWS = { ...USUAL, limits, soak };

function parseRuns(text) {
  if (!/^[1-9]\d?$/.test(text)) throw new InvalidArgumentError('It must be from 1 to 99.');
  return Number(text);
}

const program = new Command('npm run bench --')
  .description('Measures the built handlers and CLI beside their peers. Exits with 1 if a row could not be measured.')
  .argument('[rows...]', `any of ${Object.keys(ROWS).join(', ')} (default: all but limits and soak)`)
  .option('--runs <count>', 'how many runs each median is taken over; quick rows take a multiple', parseRuns, 3)
  .option('--small', 'a tenth of each size, to try the benchmark itself')
  .option('--no-peers', 'measure only Tocsin')
  .option('--dist <folder>', 'measure this build, and make none')
  .option('--profile <folder>', "keep CPU profiles of Tocsin's side there, and list the hottest functions")
  .option('--write', "refresh the tables of docs/cost-and-speed.md, and the cost model's units")
  .parse();
const options = program.opts();
const names = program.args.length > 0 ? program.args : Object.keys(USUAL);
const unknown = names.find((name) => !Object.hasOwn(ROWS, name));
if (unknown)
  program.error(`there is no row "${unknown}"; choose from ${Object.keys(ROWS).join(', ')}`, { exitCode: 2 });
if (options.write && (options.small || options.profile || !options.peers)) {
  program.error('--write records real figures, so it cannot go with --small, --profile or --no-peers', { exitCode: 2 });
}

const dist = resolve(options.dist ?? join(ROOT, 'dist'));
if (!options.dist) execFileSync(process.execPath, [join(ROOT, '.ci/build.mjs')], { stdio: ['ignore', 2, 2] });
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => closeAllScopes().then(() => process.exit(130)));

function complain(text) {
  console.error(`  could not be measured: ${text}`);
  process.exitCode = 1;
}

/** What a row works with. */
function contextOf(scope, profiles) {
  return {
    scope,
    dist,
    runs: options.runs,
    write: options.write,
    note: (text) => console.error(`  ${text}`),
    fail: complain,
    size: (full) => (options.small ? full / 10 : full),
    peer: (measure) => (options.peers ? measure() : Number.NaN),
    // The bundles' names are minified, so profiles are taken of the sources.
    handlers: profiles ? sourceHandlers : bundledHandlers(join(dist, 'handlers')),
    nodeFlags: profiles ? ['--cpu-prof', `--cpu-prof-dir=${profiles}`] : [],
    async profiled(handler, work) {
      if (!profiles) return work();
      await handler.ask('startProfile');
      const outcome = await work();
      await handler.ask('stopProfile', join(profiles, 'handler.cpuprofile'));
      return outcome;
    },
  };
}

const rows = [];
if (options.profile) mkdirSync(options.profile, { recursive: true });
for (const name of names) {
  const began = Date.now();
  const profiles = options.profile && mkdtempSync(resolve(options.profile, `${name}-`));
  console.error(name);
  try {
    const measured = [await scoped((scope) => ROWS[name](contextOf(scope, profiles)))].flat();
    rows.push(...measured);
    for (const { cells } of measured) console.error(`  ${cells.filter(Boolean).join('  |  ')}`);
    if (profiles) console.error([`  ${profiles}`, ...hottest(profiles)].join('\n'));
  } catch (error) {
    complain(error.stack);
    await closeAllScopes();
  }
  console.error(`  took ${Math.round((Date.now() - began) / 1000)} s`);
}

console.log([...tables(rows), setting(options.runs)].join('\n\n'));
if (options.write) refreshPage(rows, options.runs);
