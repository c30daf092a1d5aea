import { type Command, Option } from 'commander';
import type { IncidentView } from '../domain/payload.ts';
import { readIncidents } from '../remote/reads.ts';
import { printIncidents } from './cells.ts';
import { addReadOptions, parseSince, type ReadOptions } from './options.ts';
import { print, printJson } from './output.ts';
import { connect } from './target.ts';

interface Options extends ReadOptions {
  state: string;
  since?: string;
  rule?: string;
  job?: string;
}

const EXAMPLES = `
Examples:
  tocsin incidents
  tocsin incidents --state all --since 24h --rule delivery-failures
  tocsin incidents --aws --json | jq -r '.incidents[].id'`;

export function define(command: Command): void {
  command
    .addOption(new Option('--state <state>', 'which to list').choices(['open', 'resolved', 'all']).default('open'))
    .addOption(new Option('--all', 'the same as --state all').implies({ state: 'all' }))
    .option('--since <time>', 'only those updated since a time, or within a duration like 24h', parseSince)
    .option('--rule <name>', "only this rule's")
    .option('--job <name>', "only this job's");
  addReadOptions(command, EXAMPLES).action(async (options: Options) => {
    const { state, since, rule, job } = options;
    const incidents = (await readIncidents(await connect(options), { state, since })).filter(
      (incident) => (!rule || incident.rule === rule) && (!job || isOfJob(incident, job)),
    );
    if (options.json) printJson({ incidents, next: null });
    else if (incidents.length > 0) printIncidents(incidents);
    else print(`No ${state === 'all' ? '' : `${state} `}incidents${since || rule || job ? ' match' : ''}.`);
  });
}

/** A job's name covers its tenants. */
function isOfJob({ job, labels }: IncidentView, name: string): boolean {
  return job === name || job === `${name}-${labels.tenant}`;
}
