import * as z from 'zod';
import { InputError } from '../../domain/errors.ts';
import { LIMITS } from '../../domain/limits.ts';
import { ConfigError, type Problem } from '../problems.ts';

export interface InputFile {
  path: string;
  text: string;
}

/** One rule or job on its way into `tocsin.yaml`. */
export interface Draft {
  /** Where it came from, as a person would look for it. */
  origin: string;
  /** Plainest first. It takes the first that no other draft wants. */
  names: string[];
  /** Orders drafts that agree on every name, so that their place in the file does not. Never printed. */
  identity: string;
  /** In the spelling of `tocsin.yaml`. */
  settings: Record<string, unknown>;
  comment?: string;
  /** What was left behind, or will behave differently. */
  differences: string[];
  /** The crontab line that checks in under this name. */
  rewrite?: (name: string) => string;
}

export type Note = (difference: string) => void;

export interface Remark {
  origin: string;
  text: string;
}

export type Section = 'rules' | 'jobs';

/** Ends the whole import, where other bad input costs one entry. */
export class TooMuchError extends InputError {
  constructor(section: Section) {
    const most = `${LIMITS[section]} ${section} and ${LIMITS.configBytes / 2 ** 20} MiB`;
    super(`One configuration holds at most ${most}; import these in parts, as separate deployments.`);
  }
}

/** What an importer made of its files. Every entry ends up in `drafts` or in `skipped`. */
export class Conversion {
  readonly drafts: Draft[] = [];
  readonly skipped: Remark[] = [];
  /** Differences that belong to a file or a group, not to one draft. */
  readonly differences: Remark[] = [];
  readonly section: Section;

  constructor(section: Section) {
    this.section = section;
  }

  add(origin: string, draft: () => Draft): void {
    this.attempt(origin, () => this.drafts.push(draft()));
    if (this.drafts.length > LIMITS[this.section]) throw new TooMuchError(this.section);
  }

  /** Bad input costs only the part that `read` covers. */
  attempt(origin: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      if (!(error instanceof InputError) || error instanceof TooMuchError) throw error;
      const problems: Problem[] = error instanceof ConfigError ? error.problems : [error];
      for (const { line, message } of problems) {
        this.skipped.push({ origin: line === undefined ? origin : `${origin}:${line}`, text: message });
      }
    }
  }
}

export function shaped<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message,
  );
  throw new InputError(faults.join('; '));
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}
