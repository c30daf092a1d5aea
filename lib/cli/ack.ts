import type { Command } from 'commander';
import type { IncidentView } from '../domain/payload.ts';
import { subjectOf } from './cells.ts';
import { type ActionOptions, actorOf, addActionOptions, incidentId } from './options.ts';
import { print, printJson } from './output.ts';
import { connect } from './target.ts';

const EXAMPLES = `
The incident stays open, and its changes and its end are still announced.

Examples:
  tocsin ack inc_4k9x2m
  tocsin ack inc_4k9x2m --aws --note 'rolling back'`;

export function define(command: Command): void {
  command.argument('<id>', "the incident's id");
  addActionOptions(command, EXAMPLES).action(async (id: string, options: ActionOptions) => {
    const [deployment, actor] = [await connect(options), actorOf(options)];
    const result = await deployment.call<{ incident: IncidentView }>('POST', `/incidents/${incidentId(id)}/ack`, actor);
    if (options.json) return printJson(result);
    const { incident } = result;
    const how = incident.acked_by === actor.by.trim() ? 'is acknowledged' : 'had already been taken';
    print(`${incident.id} (${subjectOf(incident)}) ${how} by ${incident.acked_by}. It gets no more reminders.`);
  });
}
