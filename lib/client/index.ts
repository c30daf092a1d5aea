import { inspect } from 'node:util';
import { addressOf } from './address.ts';
import { type Ending, type RunOptions, startRun } from './run.ts';

export interface WatchOptions<Result> extends RunOptions {
  /** The job's own URL, or its name if `TOCSIN_URL` and `TOCSIN_PING_KEY` are set. Default: `TOCSIN_PING_URL`. */
  job?: string;
  /** How many results the job produced, for `min_results`. */
  count?: (result: Result) => number;
  /** Told when a run could not be reported. Default: `console.warn`. */
  warn?: (message: string) => void;
}

/**
 * Runs `work` at once and reports its start and its end. Returns what it returns and throws what it throws,
 * whatever becomes of the reports. The start goes out when `work` first yields to the event loop.
 *
 * @example
 * const rows = await watch(importCatalog, { job: 'catalog-import', count: (rows) => rows.length });
 */
export async function watch<Result>(
  work: () => Result | PromiseLike<Result>,
  options: WatchOptions<Result> = {},
): Promise<Result> {
  const end = startRun(async () => locate(options.job), options);
  const report = (ending: Ending): Promise<void> =>
    end(ending).catch((error: Error) => warn(options, `this run was not reported: ${error.message}`));

  let result: Result;
  try {
    result = await work();
  } catch (error) {
    await report({ status: 'fail', log: describeError(error) });
    throw error;
  }
  await report({ status: 'success', count: countOf(result, options) });
  return result;
}

function locate(job: string | undefined): string {
  const address = addressOf(job);
  if (address) return address;
  throw new Error(job ? 'set TOCSIN_URL and TOCSIN_PING_KEY' : 'give a job, or set TOCSIN_PING_URL');
}

function countOf<Result>(result: Result, options: WatchOptions<Result>): number | undefined {
  if (!options.count) return undefined;
  const count = attempt(() => options.count?.(result));
  if (count !== undefined && Number.isSafeInteger(count) && count >= 0) return count;
  warn(options, 'this run has no count: the count function must return a whole number, 0 or more');
  return undefined;
}

/** Only the stack: an error's other fields often hold a request, with its credentials. */
function describeError(error: unknown): string | undefined {
  return attempt(() => (error instanceof Error ? String(error.stack ?? error) : inspect(error, { depth: 0 })));
}

function warn({ warn = console.warn }: Pick<WatchOptions<unknown>, 'warn'>, message: string): void {
  // A logger may throw, or be asynchronous and reject. Neither may reach the job.
  Promise.resolve(attempt(() => warn(`tocsin: ${message}`))).catch(() => {});
}

function attempt<Value>(callersCode: () => Value): Value | undefined {
  try {
    return callersCode();
  } catch {
    return undefined;
  }
}
