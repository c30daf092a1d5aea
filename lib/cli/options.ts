import { userInfo } from 'node:os';
import { type Command, Option } from 'commander';
import { InputError, messageOf } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { iso, parseDuration, parseInstant } from '../domain/time.ts';
import type { Actor } from '../ledger/actions.ts';
import type { Period } from '../replay/period.ts';
import { addTargetOptions, type Target } from './target.ts';

/** Options that several of the commands share. */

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

/** A time, a date, which means its start in UTC, or how long before `base`. */
function parseMoment(option: string, text: string, base: number): number {
  try {
    if (!/^\s*\d{4}[-/]/.test(text)) return base - parseDuration(text);
    return parseInstant(/^\s*[\d/-]+\s*$/.test(text) ? `${text.trim()}T00:00Z` : text);
  } catch (error) {
    throw new InputError(`${option}: ${messageOf(error)}`);
  }
}

export function parseSince(text: string): string {
  return iso(parseMoment('--since', text, Date.now()));
}

/** A duration in `until` counts back from now, and one in `since` from `until`. */
export function periodOf({ since, until }: { since: string; until?: string }, now: number): Period {
  const to = until === undefined ? now : parseMoment('--until', until, now);
  const from = parseMoment('--since', since, to);
  if (from >= Math.min(to, now))
    throw new InputError(`--since must be before ${to < now ? '--until' : 'now'}; write one like --since 7d`);
  return { from, to: Math.min(to, now) };
}

/** From the id itself, a message's id or the link to the incident's page. */
export function incidentId(given: string): string {
  const id = /\binc_\w+/.exec(given)?.[0];
  if (!id) throw new InputError(`"${given.slice(0, 80)}" is not an incident's id; "tocsin incidents" lists them`);
  return id;
}
