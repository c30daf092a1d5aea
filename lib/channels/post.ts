import { SECOND } from '../domain/time.ts';
import { HttpError, type HttpReply, request } from '../io/http.ts';
import type { ChannelTools, Outcome } from './channel.ts';

const REPLY_BYTES = 64 * 1024;
const GONE = 410;

/** What a service's reply says beyond its status. */
export interface Reading {
  /** Shown in the error, so it comes from the channel's own list and never straight from the reply. */
  code?: string;
  /** The service documents this reply as a fault of the message itself. */
  badMessage?: boolean;
  /** How long the service wants to be left alone, in milliseconds. */
  wait?: number;
  receipt?: string;
}

export interface Post {
  url: string;
  body: string;
  /** Names in lower case. */
  headers?: Record<string, string>;
  read?(reply: HttpReply): Reading;
}

/** One attempt at posting JSON. Whatever is not known to be hopeless is retried, since someone may mend it. */
export async function post({ url, body, headers, read }: Post, tools: ChannelTools): Promise<Outcome> {
  try {
    const reply = await request({
      url,
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'tocsin', ...headers },
      body,
      signal: tools.signal,
      maxBytes: REPLY_BYTES,
      bodyOptional: true,
    });
    return judge(reply, read?.(reply) ?? {}, tools.now);
  } catch (error) {
    if (error instanceof HttpError) return { result: 'retry', error: error.message };
    throw error;
  }
}

function judge({ status, headers }: HttpReply, { code, badMessage, wait, receipt }: Reading, now: number): Outcome {
  if (status >= 200 && status < 300) return { result: 'delivered', status, receipt, retryAfter: wait };
  const detail = status >= 300 && status < 400 ? 'redirects are not followed' : code;
  const error = detail ? `HTTP ${status} (${detail})` : `HTTP ${status}`;
  if (status === GONE || badMessage) return { result: 'rejected', status, error };
  const retryAfter = Math.max(wait ?? 0, readRetryAfter(headers['retry-after'], now) ?? 0) || undefined;
  return { result: 'retry', status, error, retryAfter };
}

/** A `Retry-After` header, in seconds or as a date, as milliseconds from now. */
export function readRetryAfter(header: string | string[] | undefined, now: number): number | undefined {
  const [text = ''] = [header].flat();
  if (!Number.isNaN(Number(text))) return fromSeconds(text);
  return fromSeconds((Date.parse(text) - now) / SECOND);
}

/** Milliseconds, if the value is a positive number of seconds. */
export function fromSeconds(value: unknown): number | undefined {
  const wait = Math.ceil(Number(value) * SECOND);
  return Number.isSafeInteger(wait) && wait > 0 ? wait : undefined;
}

/** The fields of a JSON reply. A proxy's error page has none. */
export function fieldsOf({ text }: HttpReply): Record<string, unknown> {
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}
