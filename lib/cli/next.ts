import type { Command } from 'commander';
import { InputError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { parseSchedule, parseTimezone, type Schedule } from '../domain/schedule.ts';
import { iso, parseInstant, relative } from '../domain/time.ts';
import { paint, print, printJson, printTable } from './output.ts';

interface Options {
  tz: string;
  after?: string;
  number: string;
  json?: boolean;
}

const EXAMPLES = `
Examples:
  tocsin next '30 2 * * *' --tz Europe/Berlin --after 2027-03-27T00:00Z
  tocsin next 'cron(0 9 ? * MON-FRI *)' -n 10
  tocsin next @weekly --json`;

const NOTES = {
  rate: "These times are an example: a rate's beat starts at the job's first check-in.",
  every: 'These times are an example: each check-in sets the next deadline.',
};

export function define(command: Command): void {
  command
    .argument('<schedule>', 'in quotes: Unix cron, cron(...) or rate(...) as on AWS, or "every 15m"')
    .option('--tz <zone>', "the schedule's time zone", 'UTC')
    .option('--after <time>', 'list runs strictly after this ISO time (default: now)')
    .option('-n, --number <count>', 'how many runs to list', '5')
    .option('--json', 'print a list of ISO times, which is the default unless printing to a terminal')
    .allowExcessArguments()
    .addHelpText('after', EXAMPLES)
    .action(next);
}

function next(text: string, options: Options, command: Command): void {
  // Unquoted, the shell has already swapped each * for the names of files.
  if (command.args.length > 1) throw new InputError("Put the schedule in quotes, as in: tocsin next '0 2 * * *'");
  const timezone = parseTimezone(options.tz);
  const schedule = parseSchedule(text, timezone);
  const now = Date.now();
  const wanted = parseNumber(options.number);
  const runs = runsAfter(schedule, options.after === undefined ? now : parseInstant(options.after), wanted);

  if (options.json || !process.stdout.isTTY) {
    printJson(runs.map(iso));
    return;
  }
  const rows = runs.map((run) => [localTime(run, timezone), iso(run), relative(run, now)]);
  if (rows.length > 0) printTable([timezone, 'ISO time', 'From now'], rows);
  if (schedule.kind !== 'cron') print(paint('dim', NOTES[schedule.kind]));
  if (runs.length < wanted) print(paint('yellow', 'The schedule has no later run.'));
}

function parseNumber(text: string): number {
  const number = Number(text);
  if (Number.isInteger(number) && number >= 1 && number <= LIMITS.pageSize) return number;
  throw new InputError(`-n must be a whole number from 1 to ${LIMITS.pageSize}, not "${text}"`);
}

function runsAfter(schedule: Schedule, after: number, wanted: number): number[] {
  const runs: number[] = [];
  while (runs.length < wanted) {
    const last = runs.at(-1) ?? after;
    const run = schedule.kind === 'cron' ? schedule.next(last) : last + schedule.period;
    if (run === undefined) break;
    runs.push(run);
  }
  return runs;
}

function localTime(instant: number, timeZone: string): string {
  const date = { weekday: 'short', day: '2-digit', month: 'short', year: 'numeric' } as const;
  const time = { hour: '2-digit', minute: '2-digit', second: '2-digit', timeZoneName: 'short' } as const;
  return new Date(instant).toLocaleString('en-GB', { timeZone, ...date, ...time });
}
