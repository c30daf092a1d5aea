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
    const deployment = await connect(options);
    const result = await deployment.call<{ incident: IncidentView }>('POST', `/incidents/${incidentId(id)}/ack`, {
      ...actorOf(options),
    });
    const { incident } = result;
    if (options.json) printJson(result);
    else
      print(
        `${incident.id} (${subjectOf(incident)}) is acknowledged by ${incident.acked_by}. It gets no more reminders.`,
      );
  });
}
