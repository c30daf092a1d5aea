import { InputError } from '../domain/errors.ts';
import { iso, MINUTE, parseDuration, parseInstant } from '../domain/time.ts';
import type { Period } from '../replay/outcome.ts';

/** How the commands that look back read periods, and write times. */

/** `until` is a time, or how long ago. `since` is a time, or how long before `until`. A date means its start, in UTC. */
export function periodOf({ since, until }: { since: string; until?: string }, now: number): Period {
  const read = (option: string, text: string, base: number): number => {
    try {
      if (!/^\s*\d{4}[-/]/.test(text)) return base - parseDuration(text);
      return parseInstant(/^\s*[\d/-]+\s*$/.test(text) ? `${text.trim()}T00:00Z` : text);
    } catch (error) {
      throw new InputError(`${option}: ${(error as Error).message}`);
    }
  };
  const to = until === undefined ? now : read('--until', until, now);
  const from = read('--since', since, to);
  if (from >= Math.min(to, now))
    throw new InputError(`--since must be before ${to < now ? '--until' : 'now'}; write one like --since 7d`);
  return { from, to: Math.min(to, now) };
}

/** `2027-03-01 10:05`, in UTC, with seconds only where there are any. */
export function clockTime(instant: number): string {
  return iso(instant)
    .slice(0, instant % MINUTE === 0 ? 16 : 19)
    .replace('T', ' ');
}
