import type { Command } from 'commander';
import type { StoryView } from '../api/read-routes.ts';
import { printMessages, stateCell, subjectOf, when } from './cells.ts';
import { addReadOptions, incidentId, type ReadOptions } from './options.ts';
import { type Cell, paint, print, printHeading, printJson, printTable } from './output.ts';
import { connect } from './target.ts';

const EXAMPLES = `
Examples:
  tocsin show inc_4k9x2m
  tocsin show inc_4k9x2m --aws --json`;

export function define(command: Command): void {
  command.argument('<id>', "the incident's id, or that of one of its messages");
  addReadOptions(command, EXAMPLES).action(async (id: string, options: ReadOptions) => {
    const deployment = await connect(options);
    const story = await deployment.call<StoryView>('GET', `/incidents/${incidentId(id)}`);
    if (options.json) printJson(story);
    else printStory(story);
  });
}

function printFacts(facts: [name: string, value: Cell | null | undefined][]): void {
  printTable(
    [],
    facts.flatMap(([name, value]) => (value === null || value === undefined ? [] : [[paint('dim', name), value]])),
  );
}

function printStory(story: StoryView): void {
  const { incident, evidence, messages } = story;
  const moment = (time: string | null, by?: string | null): string | null =>
    time && `${when(time)}, ${time}${by ? `, by ${by}` : ''}`;
  print(paint('bold', incident.id), subjectOf(incident));
  print(incident.summary.replaceAll('\n', ' '));
  print();
  printFacts([
    ['State', incident.resolution ? `resolved (${incident.resolution})` : stateCell('open')],
    ['Reason', incident.reason],
    ['Severity', stateCell(incident.severity)],
    ['Mode', incident.mode === 'shadow' ? 'shadow: nobody is notified' : null],
    ['First seen', moment(incident.first_seen)],
    ['Last seen', moment(incident.last_seen)],
    ['Observations', incident.observations],
    ['Acked', moment(incident.acked_at, incident.acked_by)],
    ['Resolved', moment(incident.resolved_at, incident.resolved_by)],
    ['Rule version', incident.rule_hash ? `${incident.rule_version} (${incident.rule_hash})` : null],
    ['Runbook', incident.runbook],
    ['Link', incident.link],
    ['Page', incident.url],
  ]);

  if (Object.keys(evidence).length > 0) {
    printHeading('Latest evidence');
    printFacts(
      Object.entries(evidence).map(([name, value]) => [name, Array.isArray(value) ? value.join(', ') : value]),
    );
  }
  printHeading('Timeline');
  printTable(
    [],
    timelineOf(story).map(([at, ...cells]) => [at, when(at), ...cells]),
  );
  printHeading(messages.length > 0 ? 'Messages' : 'Nobody has been told');
  if (messages.length > 0) printMessages(messages);
}

function timelineOf({ transitions, actions, messages }: StoryView): [at: string, what: Cell, detail: string][] {
  type Row = ReturnType<typeof timelineOf>[number];
  const events = [...transitions, ...actions].map(({ at, type, late, summary, by, note }): Row => {
    const detail = summary ?? [by && `by ${by}`, note].filter(Boolean).join(': ');
    return [at, stateCell(type), late ? `(late) ${detail}` : detail];
  });
  const attempts = messages.flatMap(({ type, destination, attempts }) =>
    attempts.map(({ at, result, error }): Row => {
      const what =
        result === 'delivered' ? stateCell(result) : paint('yellow', result ? 'not delivered' : 'unconfirmed');
      return [at, what, `${type} to ${destination}${error ? `: ${error}` : ''}`];
    }),
  );
  return [...events, ...attempts].sort(([a], [b]) => Date.parse(a) - Date.parse(b));
}
