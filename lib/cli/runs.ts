import type { Command } from 'commander';
import type { RunView } from '../api/views.ts';
import { roughly } from '../domain/time.ts';
import { readList } from '../remote/reads.ts';
import { clip, stateCell, when } from './cells.ts';
import { addReadOptions, parseLimit, type ReadOptions } from './options.ts';
import { type Cell, paint, print, printJson, printTable } from './output.ts';
import { connect } from './target.ts';

interface Options extends ReadOptions {
  limit?: number;
  logs?: boolean;
}

const EXAMPLES = `
Examples:
  tocsin runs catalog-import
  tocsin runs catalog-import -n 3 --logs
  tocsin runs catalog-import --aws --json`;

const SHOWN = 20;
/** The API leaves out the older logs of a long page. */
const PAGE = 40;

export function define(command: Command): void {
  command
    .argument('<job>', "the job's name")
    .option('-n, --limit <count>', `how many runs, newest first (default: ${SHOWN}, or all with --json)`, parseLimit)
    .option('--logs', "print each run's check-ins and their logs");
  addReadOptions(command, EXAMPLES).action(async (job: string, options: Options) => {
    const most = options.limit ?? (options.json ? undefined : SHOWN);
    const path = `/jobs/${encodeURIComponent(job)}/runs`;
    const { items: runs, next } = await readList<RunView>(await connect(options), path, 'runs', { limit: PAGE }, most);
    if (options.json) return printJson({ runs, next });
    if (runs.length === 0) return print(`${job} has no runs yet.`);
    if (options.logs) runs.forEach(printEvents);
    else printTable(['EXPECTED', '', 'STATUS', 'TOOK', 'COUNT', 'EXIT', 'NOTE'], runs.map(rowOf));
    if (next) print(paint('dim', 'There may be older runs; raise --limit to see them.'));
  });
}

function rowOf({ expected_at, status, duration_ms, count, exit_status, excused_by, events }: RunView): Cell[] {
  const lastLine = events
    .findLast(({ log }) => log)
    ?.log?.trimEnd()
    .split('\n')
    .at(-1);
  const took = duration_ms === null ? '-' : roughly(duration_ms);
  const note = excused_by ? `excused by ${excused_by}` : clip(lastLine ?? '', 80);
  return [expected_at, when(expected_at), stateCell(status), took, count ?? '-', exit_status ?? '-', note];
}

function printEvents({ key, status, events }: RunView): void {
  print(paint('bold', key), stateCell(status));
  for (const { at, kind, log, ...details } of events) {
    const given = Object.entries(details).flatMap(([name, value]) => (value === null ? [] : `${name}=${value}`));
    print(' ', paint('dim', at), kind, ...given);
    for (const line of log ? log.trimEnd().split(/\r?\n/) : []) print('    |', line);
  }
}
