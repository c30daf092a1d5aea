import { type Command, Option } from 'commander';
import type { Alerting } from '../domain/config.ts';
import type { Deployment } from '../remote/deployment.ts';
import { readDeployed, readIncidents } from '../remote/reads.ts';
import { printIncidents } from './cells.ts';
import { addReadOptions, parseSince, type ReadOptions } from './options.ts';
import { print, printError, printJson } from './output.ts';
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
    const deployment = await connect(options);
    const incidents = await readIncidents(deployment, { state, since, rule, job, explain: !options.json });
    if (incidents.length === 0 && (rule || job)) await noteUnknownNames(deployment, options);
    if (options.json) printJson({ incidents, next: null });
    else if (incidents.length > 0) printIncidents(incidents);
    else print(`No ${state === 'all' ? '' : `${state} `}incidents${since || rule || job ? ' match' : ''}.`);
  });
}

/** With a misspelt name, an empty list would read as an all-clear. */
async function noteUnknownNames(deployment: Deployment, options: Options): Promise<void> {
  const deployed = await readDeployed(deployment);
  for (const kind of ['rule', 'job'] as const) {
    const name = options[kind];
    const isNamed = (owner: Alerting): boolean =>
      [name, `${name}-${owner.labels.tenant}`].includes(owner.name) || owner.renamedFrom === name;
    if (name && !Object.values<Alerting>(deployed[`${kind}s`]).some(isNamed))
      printError(`Note: no ${kind} "${name}" is deployed; "tocsin status --all" lists those that are.`);
  }
}
