import { setTimeout as sleep } from 'node:timers/promises';
import { type Ping, post } from './post.ts';

/** Tocsin keeps this much of a check-in's body. */
export const LOG_BYTES = 10_000;

/** Node fires any longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const TRACEPARENT = /^[\da-f]{2}-[\da-f]{32}-[\da-f]{16}-[\da-f]{2}$/;

export interface RunOptions {
  /** The scheduled time that this run is for, when it is a retry or a backfill. */
  expectedAt?: Date | string;
  correlationId?: string;
  /** A W3C trace context. One that is malformed is left out. */
  traceparent?: string;
  /** The longest wait for Tocsin once the job has ended, retries included. Default 10,000. */
  timeoutMs?: number;
  /** Further tries after a network error, a 408, a 429 or a 5xx. Default 4. */
  retries?: number;
}

export interface Ending {
  /** An exit status is for the job's `ok_exit_codes` to judge. */
  status: number | 'success' | 'fail';
  count?: number;
  log?: string;
}

type CheckIn = Ending | { status: 'start'; count?: never; log?: never };

/**
 * Reports a start in the background, and returns the function that reports the end.
 * That one rejects if Tocsin was not told in time, and leaves nothing running either way.
 */
export function startRun(locate: () => Promise<string>, options: RunOptions): (ending: Ending) => Promise<void> {
  const { retries = 4 } = options;
  const timeoutMs = Math.min(options.timeoutMs ?? 10_000, LONGEST_TIMER_MS);
  const rid = crypto.randomUUID();
  const finished = new AbortController();
  const { signal } = finished;

  let address: string | undefined;
  async function send(checkIn: CheckIn): Promise<void> {
    address ??= await locate();
    await post(pingFor(address, rid, checkIn, options), { retries, attemptMs: timeoutMs / 3, signal });
  }

  // An ending is a whole record of the run by itself, so a lost start is not worth a warning.
  const started = send({ status: 'start' }).catch(() => {});

  async function sendEnding(ending: Ending): Promise<void> {
    // A quick job would otherwise overtake its own start.
    await Promise.race([started, sleep(timeoutMs / 10, undefined, { signal })]);
    await send(ending);
  }

  async function giveUp(): Promise<never> {
    await sleep(timeoutMs, undefined, { signal });
    throw new Error(`Tocsin did not take it within ${timeoutMs} ms`);
  }

  return (ending) => Promise.race([sendEnding(ending), giveUp()]).finally(() => finished.abort());
}

function pingFor(address: string, rid: string, { status, count, log = '' }: CheckIn, options: RunOptions): Ping {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error('its address is not an http:// or https:// URL');
  const secret = /\/ping\/([^/]{8,})/.exec(url.pathname)?.[1];
  url.pathname = url.pathname.replace(/\/*$/, status === 'success' ? '' : `/${status}`);

  const { expectedAt, correlationId, traceparent = '' } = options;
  const expected = expectedAt instanceof Date ? expectedAt.toISOString() : expectedAt;
  for (const [name, value] of Object.entries({ rid, count, expected_at: expected, correlation_id: correlationId })) {
    if (value !== undefined) url.searchParams.set(name, String(value));
  }

  // A job that prints its environment must not put the key where readers of its log can see it.
  const body = Buffer.from(secret ? log.replaceAll(secret, '[key]') : log).toString('utf8', 0, LOG_BYTES);
  const headers = {
    'content-type': 'text/plain; charset=utf-8',
    ...(TRACEPARENT.test(traceparent) && { traceparent }),
  };
  return { url, headers, body };
}
