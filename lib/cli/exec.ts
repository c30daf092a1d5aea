import type { Command } from 'commander';
import { addressOf, namedAddress } from '../client/address.ts';
import { startRun } from '../client/run.ts';
import { InputError, messageOf } from '../domain/errors.ts';
import { iso, parseDuration, parseInstant } from '../domain/time.ts';
import { OutputRecord } from './child/output.ts';
import { exitAs, runChild } from './child/process.ts';
import { printError } from './output.ts';

interface Options {
  config: string;
  data?: string;
  aws?: boolean;
  count?: string;
  expectedAt?: string;
  correlationId?: string;
  timeout: string;
}

const EXAMPLES = `
The command runs even if Tocsin cannot be reached, and its exit status is passed on.
A job's name is sent to TOCSIN_URL with TOCSIN_PING_KEY, or else to the deployment that --data or --aws finds.

Examples:
  tocsin exec nightly-backup -- ./backup.sh --full
  tocsin exec catalog-import --count 'imported (\\d+) rows' -- node import.js
  TOCSIN_PING_URL=$(tocsin url nightly-backup) tocsin exec - -- ./backup.sh`;

export function define(command: Command): void {
  command
    .usage('[options] <job> -- <command> [arguments...]')
    .argument('<job>', "the job's name, its own URL, or - for the URL in TOCSIN_PING_URL")
    .argument('<command>', 'the program to run')
    .argument('[arguments...]', 'its arguments')
    .option('--count <regex>', 'take the result count from the last match in a line of output: its group, or all of it')
    .option('--expected-at <time>', 'the scheduled time that this run is for, if it is a retry or a backfill')
    .option('--correlation-id <id>', 'an id of your own, shown with the run')
    .option('--timeout <duration>', 'the longest wait for Tocsin after the command ends', '10s')
    .option('--data <dir>', "a local deployment's data folder (default: .tocsin)")
    .option('--aws', 'use the deployed stack')
    .addHelpText('after', EXAMPLES)
    .action(exec);
}

async function exec(job: string, program: string, args: string[], options: Options): Promise<void> {
  const record = new OutputRecord(options.count === undefined ? undefined : parsePattern(options.count));
  const runOptions = {
    expectedAt: options.expectedAt === undefined ? undefined : iso(parseInstant(options.expectedAt)),
    correlationId: options.correlationId,
    traceparent: process.env.TRACEPARENT,
    timeoutMs: parseDuration(options.timeout),
  };

  const running = runChild(program, args, record);
  const end = startRun(() => locate(job === '-' ? '' : job, options), runOptions);
  const outcome = await running;

  const { status, signal, problem } = outcome;
  const count = record.count();
  if (problem) warn(problem);
  if (options.count !== undefined && count === undefined && status === 0) {
    warn('this run has no count: --count found no whole number in the output');
  }
  const log = record.log(signal ? `\nKilled by ${signal}` : problem);
  await end({ status, count, log }).catch((error) => warn(`this run was not reported: ${messageOf(error)}`));
  await exitAs(outcome);
}

function parsePattern(text: string): RegExp {
  try {
    return new RegExp(text, 'g');
  } catch (error) {
    throw new InputError(`--count: ${messageOf(error)}; write one like 'imported (\\d+) rows'`);
  }
}

async function locate(job: string, options: Options): Promise<string> {
  const address = addressOf(job);
  if (address) return address;
  if (!job) throw new Error('name a job, or set TOCSIN_PING_URL');
  // Loaded only now, since it takes many times longer than everything else here.
  const { connect } = await import('./target.ts');
  const deployment = await connect(options);
  return namedAddress(await deployment.url(), await deployment.pingKey(), job);
}

function warn(message: string): void {
  printError(`tocsin: ${message}`);
}
