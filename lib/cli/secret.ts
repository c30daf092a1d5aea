import { createInterface } from 'node:readline/promises';
import { Argument, type Command } from 'commander';
import { suggestion } from '../config/words.ts';
import { InputError } from '../domain/errors.ts';
import { secretRef } from '../io/settings.ts';
import { secretVariable } from '../local/folder.ts';
import { secretsOf } from '../runtime/secrets.ts';
import { print, printError } from './output.ts';
import { addTargetOptions, connect, type Target } from './target.ts';

const EXAMPLES = `
The value comes from standard input, so that it is in no shell history or process list.
A running deployment picks it up within five minutes, and at once after a 401 or 403.

Examples:
  tocsin secret set slack-url --aws
  pass show prometheus | tocsin secret set prom-token`;

/** What a standard SSM parameter holds. */
const MOST_BYTES = 4096;

export function define(command: Command): void {
  command
    .addArgument(new Argument('<action>', 'what to do').choices(['set']))
    .argument('<name>', 'its name, as in { secret: name }')
    .allowExcessArguments()
    .addHelpText('after', EXAMPLES);
  addTargetOptions(command).action(async (_action: string, name: string, options: Target) => {
    // Neither refusal quotes what was typed: it may be the value.
    if (command.args.length > 2) throw new InputError('give the value on standard input, not as an argument');
    if (name.startsWith('arn:')) throw new InputError('that secret is in Secrets Manager; change it there');
    if (!secretRef.safeParse({ secret: name }).success)
      throw new InputError("a secret's name has only letters, digits, dots, dashes and underscores");

    const deployment = await connect(options);
    const value = (await (process.stdin.isTTY ? ask(name) : readInput())).replace(/\r?\n$/, '');
    if (!value.trim()) throw new InputError('the value is empty; give it on standard input');
    const parameters = await deployment.prepare({ create: true });
    await parameters.put(`secrets/${name}`, value, { secret: true, overwrite: true });
    // The configuration may not be written yet.
    const used = await deployment.config(options.config).then(secretsOf, () => undefined);
    const names = Object.values(used ?? {}).flat();
    if (used && !names.includes(name)) {
      print(`Stored the secret "${name}".`);
      printError(`Note: the configuration does not use it; ${suggestion(name, names) ?? `write { secret: ${name} }`}`);
    } else print(`Stored the secret "${name}". "tocsin doctor${options.aws ? ' --aws' : ''}" tries it.`);
    const variable = secretVariable(name);
    if (deployment.folder && process.env[variable]) printError(`Note: ${variable} is set, and wins over this value.`);
  });
}

async function readInput(): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of process.stdin) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MOST_BYTES)
      throw new InputError(`a secret can have at most ${MOST_BYTES} bytes; check what was piped in`);
  }
  return new TextDecoder().decode(bytes);
}

async function ask(name: string): Promise<string> {
  // With no output stream, nothing is echoed.
  const reader = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(`Value of ${name} (not shown): `);
  const value = await reader.question('').catch(() => '');
  reader.close();
  process.stderr.write('\n');
  return value;
}
