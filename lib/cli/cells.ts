import type { Held } from '../api/holds.ts';
import type { MessageView, MuteView } from '../api/views.ts';
import type { Labels } from '../domain/config.ts';
import type { IncidentView } from '../domain/payload.ts';
import { iso, MINUTE, relative } from '../domain/time.ts';
import { type Cell, paint, printTable } from './output.ts';

/** How the API's values look on a terminal. */

const GOOD = ['healthy', 'succeeded', 'delivered', 'recovered', 'ok'];
const BAD = ['breach', 'error', 'failed', 'empty', 'missing', 'timed_out', 'dead', 'critical', 'open', 'opened'];
const DOUBTFUL = ['no_data', 'partial', 'unknown', 'pending', 'warning', 'changed'];

export function stateCell(state: string | null | undefined): Cell {
  if (!state) return '-';
  const colour = GOOD.includes(state) ? 'green' : BAD.includes(state) ? 'red' : DOUBTFUL.includes(state) && 'yellow';
  return colour ? paint(colour, state) : state;
}

export function when(time: string | null | undefined): string {
  return time ? relative(Date.parse(time), Date.now()) : '-';
}

/** `2027-03-01 10:05`, in UTC, with seconds only where there are any. */
export function clockTime(instant: number): string {
  return iso(instant)
    .slice(0, instant % MINUTE === 0 ? 16 : 19)
    .replace('T', ' ');
}

export function whenDue(time: string | null): string {
  return time && Date.parse(time) < Date.now() ? 'due' : when(time);
}

/** One line of at most `most` characters, so that one long value does not stretch a whole table. */
export function clip(text: string, most: number): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > most ? `${line.slice(0, most - 1).toWellFormed()}…` : line;
}

export function labelsText(labels: Labels): string {
  return Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .join(' ');
}

export function subjectOf({ rule, job, feed, provider, destination, labels }: IncidentView): string {
  return `${rule ?? job ?? feed ?? provider ?? destination ?? 'tocsin'} ${labelsText(labels)}`.trim();
}

export function printIncidents(incidents: (IncidentView & { held?: Held })[]): void {
  const rows = incidents.map((incident) => [
    incident.id,
    stateCell(incident.resolution ?? incident.held ?? (incident.acked_by ? 'acked' : 'open')),
    incident.mode === 'shadow' ? `${incident.severity} (shadow)` : stateCell(incident.severity),
    incident.reason,
    when(incident.first_seen),
    clip(subjectOf(incident), 48),
    clip(incident.summary, 100),
  ]);
  printTable(['ID', 'STATE', 'SEVERITY', 'REASON', 'BEGAN', 'SUBJECT', 'SUMMARY'], rows);
}

export function printMessages(messages: (MessageView & { held?: Held })[]): void {
  const rows = messages.map(({ id, destination, state, created_at, tries, next_attempt_at, why, attempts, held }) => [
    id,
    destination,
    stateCell(state),
    when(created_at),
    tries,
    held ? 'held' : whenDue(next_attempt_at),
    [held ?? why, attempts.findLast(({ result }) => result)?.error].filter(Boolean).join(': '),
  ]);
  printTable(['MESSAGE', 'TO', 'STATE', 'QUEUED', 'TRIES', 'NEXT TRY', 'WHY'], rows);
}

export function matchText({ rules, jobs, labels }: MuteView): string {
  return [rules && `rule ${rules}`, jobs && `job ${jobs}`, labelsText(labels)].filter(Boolean).join(', ');
}

export function printMutes(mutes: MuteView[]): void {
  const rows = mutes.map((mute) => [
    mute.id,
    clip(matchText(mute), 60),
    when(mute.until) + (mute.lifted_by ? `, lifted by ${mute.lifted_by}` : ''),
    mute.by,
    clip([mute.note, mute.lifted_note && `lifted: ${mute.lifted_note}`].filter(Boolean).join('; '), 100),
  ]);
  printTable(['ID', 'HOLDS', 'ENDS', 'BY', 'NOTE'], rows);
}
