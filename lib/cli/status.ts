import type { Command } from 'commander';
import type { Status } from '../api/status.ts';
import { count } from '../config/words.ts';
import type { IncidentView } from '../domain/payload.ts';
import type { Deployment } from '../remote/deployment.ts';
import { readList, readWholeStatus } from '../remote/reads.ts';
import { clip, printIncidents, printMutes, stateCell, when, whenDue } from './cells.ts';
import { addReadOptions, type ReadOptions } from './options.ts';
import { type Cell, paint, print, printHeading, printJson, printTable } from './output.ts';
import { lastFlip } from './switch.ts';
import { connect } from './target.ts';

interface Options extends ReadOptions {
  all?: boolean;
}

const EXAMPLES = `
It exits with 1 if Tocsin itself is not well. Open incidents and a pause do not count.

Examples:
  tocsin status
  tocsin status --aws --all
  TOCSIN_URL=https://tocsin.example.com TOCSIN_TOKEN=... tocsin status --json`;

const SHOWN = 15;

export function define(command: Command): void {
  command.option('--all', `list every rule and job, not only ${SHOWN} of each with those in trouble first`);
  addReadOptions(command, EXAMPLES).action(async (options: Options) => {
    const deployment = await connect(options);
    const status = await readStatus(deployment);
    if (!status.ok) process.exitCode = 1;
    if (options.json) return printJson(status);

    await printHealth(deployment, status);
    if (!deployment.stopped && (await deployment.isBehind(options.config)))
      print(paint('yellow', `${options.config} has changed:`), 'restart "tocsin serve" to put it in force.');
    const { items } = await readList<IncidentView>(deployment, '/incidents', 'incidents', { explain: true }, SHOWN);
    printHeading(items.length > 0 ? count(status.counts.open_incidents, 'open incident') : 'No open incidents');
    if (items.length > 0) printIncidents(items);
    if (status.counts.open_incidents > SHOWN) print(paint('dim', '"tocsin incidents" lists them all.'));
    printSections(status, options.all ? Number.POSITIVE_INFINITY : SHOWN);
  });
}

async function readStatus(deployment: Deployment): Promise<Status> {
  const status = await readWholeStatus(deployment);
  if (!deployment.stopped) return status;
  return {
    ...status,
    ok: false,
    problems: ['"tocsin serve" is not running, so nothing is being watched', ...status.problems],
  };
}

async function printHealth(deployment: Deployment, status: Status): Promise<void> {
  const verdict = status.ok ? paint('green', 'is watching.') : paint('red', 'is NOT well.');
  const tick = status.last_tick_at ? `Last tick: ${when(status.last_tick_at)}.` : 'It has never ticked.';
  print(paint('bold', status.deployment), `(${status.mode})`, verdict, tick);
  if (status.ticks_late && !deployment.stopped) print(paint('red', 'Ticks are late:'), "see the observer's log.");
  for (const problem of status.problems) print(paint('red', 'Problem:'), problem);
  if (status.mode === 'shadow')
    print(paint('yellow', 'Shadow mode:'), 'incidents are recorded and nobody is notified.');
  if (status.paused) {
    const flip = await lastFlip(deployment);
    const who = flip?.paused ? ` ${when(flip.at)} by ${flip.by}${flip.note ? ` (${flip.note})` : ''}` : '';
    print(paint('yellow', `Paused${who}:`), 'messages are held until "tocsin resume".');
  }
  for (const { name, last_seen } of status.unknown_jobs)
    print(
      paint('yellow', 'Unknown job:'),
      `"${name}" checked in ${when(last_seen)} and was refused; add it under "jobs".`,
    );
}

function printSections({ rules, jobs, destinations, mutes }: Status, most: number): void {
  const section = (title: string, header: string[], rows: { troubled: unknown; cells: Cell[] }[]): void => {
    if (rows.length === 0) return;
    printHeading(title);
    const shown = [...rows.filter(({ troubled }) => troubled), ...rows.filter(({ troubled }) => !troubled)].slice(
      0,
      most,
    );
    printTable(
      header,
      shown.map(({ cells }) => cells),
    );
    if (rows.length > most) print(paint('dim', `And ${rows.length - most} more; --all lists them.`));
  };
  const nameOf = ({ name, mode }: { name: string; mode: string }): string =>
    mode === 'live' ? name : `${name} (${mode})`;
  const gapOf = ({ gaps }: Pick<Status['rules'][number], 'gaps'>): string =>
    gaps.slice(-1).map(({ to, cause }) => `a gap ended ${when(to)}: ${cause}`)[0] ?? '';

  section(
    'Rules',
    ['NAME', 'VERDICT', 'SERIES', 'LAST WINDOW', 'NEXT', 'NOTE'],
    rules.map((rule) => ({
      troubled: rule.verdict && !['healthy', 'idle'].includes(rule.verdict),
      cells: [
        nameOf(rule),
        stateCell(rule.verdict),
        rule.series,
        when(rule.last_window_end),
        whenDue(rule.next_due_at),
        clip(rule.error ?? gapOf(rule), 120),
      ],
    })),
  );
  section(
    'Jobs',
    ['NAME', 'LAST RUN', 'EXPECTED', 'NEXT', 'SCHEDULE', 'NOTE'],
    jobs.map((job) => ({
      troubled: job.incident,
      cells: [
        nameOf(job),
        stateCell(job.last_run?.status),
        when(job.last_run?.expected_at),
        whenDue(job.next_expected_at),
        clip(job.schedule, 40),
        job.incident ?? gapOf(job),
      ],
    })),
  );
  section(
    'Destinations',
    ['NAME', 'TYPE', 'WAITING', 'OLDEST', 'LAST ERROR'],
    destinations.map(({ name, type, waiting, oldest_at, error }) => ({
      troubled: waiting > 0,
      cells: [name, type, waiting, when(oldest_at), paint('red', error ?? '')],
    })),
  );
  if (mutes.length === 0) return;
  printHeading('Mutes');
  printMutes(mutes);
}
