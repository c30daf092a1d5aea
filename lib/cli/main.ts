import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { InputError, messageOf } from '../domain/errors.ts';
import { COMMANDS } from './commands.ts';
import { printError } from './output.ts';

const EXAMPLES = `
Examples:
  tocsin demo                 watch a sample service fail and recover
  tocsin init                 start a project in this folder
  tocsin status --aws         ask the deployed stack how it is

Run "tocsin <command> --help" for a command's options and examples.`;

/** Exit status: 0 fine, 1 a check failed, 2 bad input. A command reports a failed check through `process.exitCode`. */
export async function main(args: string[]): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) {
    // A reader that has had enough, as `head` has, is no fault, and must not end a server or an action half done.
    stream.on('error', ({ code }: NodeJS.ErrnoException) => {
      if (code !== 'EPIPE') process.exitCode ||= 1;
    });
  }

  const program = new Command('tocsin')
    .version(createRequire(import.meta.url)('tocsin/package.json').version, '-V, --version', 'print the version')
    .description('Watches metrics and scheduled jobs, and says so once when something is wrong.')
    .addHelpText('after', EXAMPLES)
    .showHelpAfterError('Add --help to see the options and some examples.')
    .enablePositionalOptions()
    .exitOverride();

  // Only the command being run is loaded, which keeps `--help` and `exec` quick.
  const wanted = args[0] === 'help' ? args[1] : args[0];
  for (const [group, commands] of Object.entries(COMMANDS)) {
    for (const [name, [summary, load]] of Object.entries(commands)) {
      const command = program.command(name).description(summary).helpGroup(`${group}:`);
      command.option('-c, --config <file>', 'the configuration file', 'tocsin.yaml');
      if (name === wanted) (await load()).define(command);
    }
  }

  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
      return;
    }
    printError(messageOf(error));
    process.exitCode = error instanceof InputError ? 2 : 1;
  }
}
