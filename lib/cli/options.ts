import { userInfo } from 'node:os';
import { type Command, Option } from 'commander';
import { InputError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { iso, parseDuration, parseInstant } from '../domain/time.ts';
import type { Actor } from '../ledger/actions.ts';
import { addTargetOptions, type Target } from './deployment.ts';

/** Options that several of the operating commands share. */

export interface ReadOptions extends Target {
  json?: boolean;
}

export interface ActionOptions extends ReadOptions {
  by?: string;
  note?: string;
  reason?: string;
}

export function addReadOptions(command: Command, examples: string): Command {
  return addTargetOptions(command).option('--json', 'print JSON').addHelpText('after', examples);
}

export function addActionOptions(command: Command, examples: string): Command {
  return addReadOptions(command, examples)
    .option('--by <name>', 'who is doing this (default: your user name)')
    .option('--note <text>', 'why')
    .addOption(new Option('--reason <text>').hideHelp());
}

export function actorOf({ by = userName(), reason, note = reason }: ActionOptions): Actor {
  if (!by.trim() || by.length > LIMITS.nameLength)
    throw new InputError(`--by must be a name of 1 to ${LIMITS.nameLength} characters`);
  if (note && note.length > LIMITS.noteLength)
    throw new InputError(`--note can have at most ${LIMITS.noteLength} characters`);
  return { by, note };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user that has no name.
    return `uid ${process.getuid?.()}`;
  }
}

export function parseLimit(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InputError(`--limit must be a whole number, 1 or more, not "${text}"`);
  return Number(text);
}

/** A time, or a duration back from now, as an ISO time. */
export function parseSince(text: string): string {
  return iso(/^\d{4}[-/]/.test(text) ? parseInstant(text) : Date.now() - parseDuration(text));
}

/** The route of an incident, from its id, a message's id or the link to its page. */
export function incidentPath(given: string): string {
  const id = /\binc_\w+/.exec(given)?.[0];
  if (!id) throw new InputError(`"${given.slice(0, 80)}" is not an incident's id; "tocsin incidents" lists them`);
  return `/incidents/${id}`;
}
