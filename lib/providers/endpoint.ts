import { unescape as decode } from 'node:querystring';
import type { SecretRef } from '../domain/config.ts';
import { messageOf } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { memoise } from '../domain/memoise.ts';
import type { ReadSecret } from '../io/aws.ts';
import { type HttpError, type HttpReply, type HttpRequest, request } from '../io/http.ts';
import type { EndpointSettings } from './endpoint-settings.ts';
import { ProviderError, type ProviderTools } from './provider.ts';
import { isObject } from './reply.ts';
import { quote, shellCommand } from './text.ts';
import { waitFor } from './waiting.ts';

/** An endpoint's settings with their secrets read. */
export interface Endpoint {
  url: URL;
  headers: Record<string, string>;
  /** What must not appear in an error. */
  secrets: string[];
}

export type Call = Omit<HttpRequest, 'maxBytes'>;

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/** Asked before each request, so that a rotated secret is used as soon as `readSecret` gives it. */
export function openEndpoint(settings: EndpointSettings, tools: ProviderTools, signal: AbortSignal): Promise<Endpoint> {
  return resolve(settings, (secret) =>
    waitFor(tools.readSecret(secret), signal).catch((error: unknown) => {
      throw new ProviderError('unavailable', `a secret could not be read: ${quote(messageOf(error))}`);
    }),
  );
}

async function resolve(settings: EndpointSettings, readSecret: ReadSecret): Promise<Endpoint> {
  const secrets: string[] = [];
  const hide = (secret: string): string => {
    secrets.push(secret);
    return secret;
  };
  // A secret saved from a file often ends in a line break.
  const read = async (value: string | number | SecretRef): Promise<string> =>
    typeof value === 'object' ? hide((await readSecret(value)).trim()) : String(value);
  const basic = (username: string, password: string): string =>
    `Basic ${hide(Buffer.from(`${username}:${password}`).toString('base64'))}`;

  const url = parseUrl(await read(settings.url));
  const headers: Record<string, string> = { accept: 'application/json', 'cache-control': 'no-store' };
  // On one machine, compressing takes longer than sending.
  if (!LOOPBACK.test(url.hostname)) headers['accept-encoding'] = 'gzip';
  if (url.username || url.password) headers.authorization = basic(decode(url.username), hide(decode(url.password)));
  if (settings.bearer) headers.authorization = `Bearer ${await read(settings.bearer)}`;
  if (settings.basic) {
    headers.authorization = basic(await read(settings.basic.username), await read(settings.basic.password));
  }
  for (const [name, value] of Object.entries(settings.headers ?? {})) headers[name.toLowerCase()] = await read(value);
  return { url, headers, secrets };
}

const parseUrl = memoise(100, (text: string): Readonly<URL> => {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new ProviderError('unavailable', 'the secret in url must be a URL that starts with http:// or https://');
});

/** `url` with more parameters after its own, which are kept as they were written. */
export function withParameters(url: URL, parameters: string, path = url.pathname): string {
  return `${url.origin}${path}${url.search ? `${url.search}&` : '?'}${parameters}`;
}

/** The reply's JSON, after `prepare`. Anything else is a `ProviderError` that holds none of `secrets`. */
export async function fetchJson(
  call: Call,
  secrets: string[],
  onRefused: () => void,
  prepare = (text: string): string => text,
): Promise<unknown> {
  const reply = await request({ ...call, maxBytes: LIMITS.replyBytes }).catch((error: HttpError) => {
    throw new ProviderError(error.kind === 'too_large' ? 'query' : 'unavailable', error.message);
  });
  if (reply.status === 401 || reply.status === 403) {
    onRefused();
    throw new ProviderError('unavailable', `HTTP ${reply.status}: the credentials were refused`);
  }
  if (reply.status !== 200) throw refusal(reply, secrets);
  const body = parseJson(prepare(reply.text));
  if (body !== undefined) return body;
  // A login or maintenance page stands before every rule alike, and one cause pages once.
  throw String(reply.headers['content-type']).startsWith('text/html')
    ? new ProviderError('unavailable', 'the reply is a web page, not JSON; check url and the credentials')
    : new ProviderError('query', 'the reply is not valid JSON');
}

/** Drops the parser's own error, which quotes the text. */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const QUERY_AT_FAULT = new Set([400, 413, 414, 422]);

function refusal({ status, text }: HttpReply, secrets: string[]): ProviderError {
  const kind = QUERY_AT_FAULT.has(status) ? 'query' : 'unavailable';
  const body = parseJson(text);
  const stated = isObject(body) ? (body.error ?? body.message) : undefined;
  let reason = '';
  if (status >= 300 && status < 400) reason = 'redirects are not followed; set url to the final address';
  else if (typeof stated === 'string') reason = quote(stated, secrets);
  else if (kind === 'query') reason = quote(text, secrets);
  else if (status === 404) reason = 'nothing answers at this path; check url';
  return new ProviderError(kind, reason ? `HTTP ${status}: ${reason}` : `HTTP ${status}`);
}

/** A GET to run by hand, without credentials. `$URL` stands for a secret address. */
export function curlRecipe(url: string | undefined, parameters: Record<string, string>, path = ''): string {
  const data = Object.entries(parameters).flatMap(([name, value]) => ['--data-urlencode', `${name}=${value}`]);
  return `curl -G ${url === undefined ? `"$URL${path}"` : shellCommand([url])} ${shellCommand(data)}`;
}
