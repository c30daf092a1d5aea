import type { Command } from 'commander';
import { count } from '../config/words.ts';
import { InputError } from '../domain/errors.ts';
import type { IncidentView } from '../domain/payload.ts';
import { subjectOf } from './cells.ts';
import { type ActionOptions, actorOf, addActionOptions, incidentId } from './options.ts';
import { print, printJson } from './output.ts';
import { connect } from './target.ts';

interface Options extends ActionOptions {
  rule?: string;
  job?: string;
}

const EXAMPLES = `
Those who were told hear that it was closed by hand, not that it recovered.
If the trouble goes on, a new incident opens; to stop that for a while, use "tocsin mute".

Examples:
  tocsin resolve inc_4k9x2m --note 'imported by hand'
  tocsin resolve --rule delivery-failures --note 'the query was wrong'`;

export function define(command: Command): void {
  command
    .argument('[id]', "the incident's id")
    .option('--rule <name>', "all of this rule's open incidents")
    .option('--job <name>', "all of this job's, and its tenants'");
  addActionOptions(command, EXAMPLES).action(async (id: string | undefined, options: Options) => {
    const { rule, job } = options;
    if ([id, rule, job].filter(Boolean).length !== 1)
      throw new InputError("give one of: an incident's id, --rule NAME, --job NAME");
    const [deployment, actor] = [await connect(options), actorOf(options)];
    if (id) {
      const result = await deployment.call<{ incident: IncidentView }>(
        'POST',
        `/incidents/${incidentId(id)}/resolve`,
        actor,
      );
      const { incident } = result;
      const how =
        incident.resolution === 'manual'
          ? `is closed by ${incident.resolved_by}`
          : `had already ended as ${incident.resolution}`;
      return options.json ? printJson(result) : print(`${incident.id} (${subjectOf(incident)}) ${how}.`);
    }
    const result = await deployment.call<{ resolved: string[] }>('POST', '/incidents/resolve', { rule, job, ...actor });
    if (options.json) printJson(result);
    else print(`Closed ${count(result.resolved.length, 'incident')} of ${rule ?? job}.`);
  });
}
