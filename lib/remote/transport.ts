import type { Hono } from 'hono';
import { messageOf } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { SECOND } from '../domain/time.ts';
import { type HttpRequest, request } from '../io/http.ts';

/** One request to the API, by its path. `body` is undefined unless the reply is JSON. */
export type Transport = (
  path: string,
  init: Pick<HttpRequest, 'method' | 'headers' | 'body'>,
) => Promise<{ status: number; body: unknown }>;

/** All of a URL that an error may show. One given by mistake can be a check-in's, or hold a password. */
export function originOf(url: string): string {
  return new URL(url).origin;
}

export function overHttp(base: string): Transport {
  return async (path, init) => {
    const call = { ...init, url: base + path, signal: AbortSignal.timeout(35 * SECOND), maxBytes: LIMITS.replyBytes };
    const { status, text } = await request(call).catch((error: unknown) => {
      throw new Error(
        `Tocsin does not answer at ${originOf(base)}: ${messageOf(error)}; check the URL, and that it is running`,
      );
    });
    try {
      return { status, body: JSON.parse(text) };
    } catch {
      return { status, body: undefined };
    }
  };
}

export function inProcess(app: Hono): Transport {
  return async (path, init) => {
    const reply = await app.request(path, init);
    return { status: reply.status, body: await reply.json() };
  };
}
