import type { Command } from 'commander';
import { loadConfig, shortPath } from '../config/load.ts';
import { count } from '../config/words.ts';
import { InputError } from '../domain/errors.ts';
import { describe, type FixtureResult, runFixtures } from '../replay/gate.ts';
import { paint, print, printError, printJson } from './output.ts';

const EXAMPLES = `
With no argument it plays the configuration's fixtures: by default, those in "fixtures" beside it.
It needs no database and no secrets. "cdk synth" plays the same ones, and fails if one does.

Examples:
  tocsin test
  tocsin test fixtures/firing.yaml --json`;

export function define(command: Command): void {
  command
    .argument('[fixture...]', 'fixture files, or folders of them')
    .option('--json', "print one fixture's transitions, or for several a result each")
    .addHelpText('after', EXAMPLES)
    .action(async (given: string[], options: { config: string; json?: boolean }) => {
      const results = await runFixtures(given.length > 0 ? given : (await loadConfig(options.config)).fixtures);
      const [first] = results;
      if (!first)
        throw new InputError('there are no fixtures; put one in "fixtures" beside the configuration, or name a file');
      if (results.some(({ problems }) => problems.length > 0)) process.exitCode = 1;
      if (!options.json) return report(results);
      printJson(results.length === 1 ? first.transitions : results);
      for (const { file, problems } of results)
        for (const problem of problems) printError(`${shortPath(file)}: ${problem}`);
    });
}

function report(results: FixtureResult[]): void {
  for (const { file, transitions, problems, checked } of results) {
    const verdict =
      problems.length > 0 ? paint('red', 'FAIL') : checked ? paint('green', 'ok  ') : paint('yellow', 'ran ');
    print(verdict, shortPath(file), paint('dim', `(${count(transitions.length, 'transition')})`));
    for (const line of checked ? problems : [...transitions.map(describe), 'It has no "expect", so it checks nothing.'])
      print('    ', line);
  }
  const failed = results.filter(({ problems }) => problems.length > 0).length;
  print(`${results.filter(({ checked }) => checked).length - failed} passed, ${failed} failed`);
}
