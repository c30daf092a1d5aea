import type { Command } from 'commander';
import { InputError } from '../domain/errors.ts';
import { invoke, runtimeHere } from '../remote/inside.ts';
import { sendTest, type TestResult } from '../sender/doctor.ts';
import { type ActionOptions, actorOf, addActionOptions } from './options.ts';
import { paint, print, printJson, printTable } from './output.ts';
import { connect } from './target.ts';

interface Options extends ActionOptions {
  force?: boolean;
}

const EXAMPLES = `
It sends an "opened" and then a "resolved", both marked as a test, so that nothing is left open.
It sends in shadow mode too, and whatever the destination's min_severity. With --aws, the deployed sender does it.

Examples:
  tocsin send-test ops
  tocsin send-test pagerduty --aws --note 'checking the new escalation policy'`;

export function define(command: Command): void {
  command.argument('<destination>', "the destination's name").option('--force', 'send even while paused');
  addActionOptions(command, EXAMPLES).action(async (destination: string, options: Options) => {
    const request = { destination, force: options.force, ...actorOf(options) };
    const deployment = await connect(options);
    if (!options.aws) await deployment.prepare({ create: true });
    const result = await (options.aws
      ? invoke<TestResult | null>(deployment, 'sender', { test: request })
      : sendTest(await runtimeHere(deployment, options.config), request));
    if (!result) throw new Error('the sender did not answer as expected; deploy this release of Tocsin');
    if ('refused' in result) throw new InputError(result.refused);

    const { attempts } = result;
    const [opened, closed] = [attempts[0], attempts.at(-1)].map((each) => each?.result === 'delivered');
    const ok = opened && closed;
    if (!ok) process.exitCode = 1;
    if (options.json) return printJson({ ok, destination, attempts });
    const rows = attempts.map((each) =>
      each.result === 'delivered'
        ? [paint('green', 'delivered'), each.message_id, each.status ? `HTTP ${each.status}` : '']
        : [paint('red', 'failed'), each.message_id, each.error],
    );
    printTable([], rows);
    if (ok) print(`${destination} accepted the test.`);
    else if (opened) print(`The test is still open at ${destination}; close it there by hand.`);
    else
      print(
        `${destination} did not accept the test; "tocsin doctor${options.aws ? ' --aws' : ''}" checks its settings.`,
      );
  });
}
