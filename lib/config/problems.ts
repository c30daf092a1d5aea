import { InputError } from '../domain/errors.ts';

/** `file` and `line` are absent where the configuration was given as an object. */
export interface Problem {
  file?: string;
  line?: number;
  message: string;
}

export function formatProblem({ file, line, message }: Problem): string {
  const place = [file, line].filter((part) => part !== undefined).join(':');
  return place ? `${place}: ${message}` : message;
}

/** Everything that is wrong with a file, one problem a line. */
export class ConfigError extends InputError {
  override name = 'ConfigError';
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    super(problems.map(formatProblem).join('\n'));
    this.problems = problems;
  }
}

export function inFileOrder(problems: Iterable<Problem>): Problem[] {
  return [...problems].sort((a, b) => (a.file ?? '').localeCompare(b.file ?? '') || (a.line ?? 0) - (b.line ?? 0));
}
