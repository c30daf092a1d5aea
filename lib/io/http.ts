import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { Agent, type Dispatcher } from 'undici';

export interface HttpRequest {
  url: string;
  method: 'GET' | 'POST' | 'DELETE';
  headers?: Record<string, string>;
  body?: string;
  /** Bounds the whole call, the reply's body included. */
  signal: AbortSignal;
  /** The most that the reply's body may hold, after decompression. */
  maxBytes: number;
  /** For a caller that needs only the status: a body that is too long or breaks off counts as empty. */
  bodyOptional?: boolean;
}

export interface HttpReply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

/** Names only the class of failure: libraries quote URLs and headers in their own errors, and those can be secrets. */
export class HttpError extends Error {
  override name = 'HttpError';
  readonly kind: 'timeout' | 'network' | 'too_large' | 'invalid';

  constructor(kind: HttpError['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

const agent = new Agent();

/** One request. It follows no redirect and throws nothing but `HttpError`. */
export async function request(call: HttpRequest): Promise<HttpReply> {
  const { method, headers, body, signal } = call;
  try {
    const url = new URL(call.url);
    const path = url.pathname + url.search;
    const reply = await agent.request({ origin: url.origin, path, method, headers, body, signal });
    const reading = readBody(reply, call.maxBytes);
    const text = await (call.bodyOptional ? reading.catch(() => '') : reading);
    return { status: reply.statusCode, headers: reply.headers, text };
  } catch (error) {
    throw describe(error, call);
  }
}

async function readBody(reply: Dispatcher.ResponseData, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of reply.body) {
    size += chunk.length;
    if (size > maxBytes) throw Object.assign(new RangeError(), { code: 'ERR_BUFFER_TOO_LARGE' });
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const zipped = reply.headers['content-encoding'] === 'gzip';
  return new TextDecoder().decode(zipped ? await promisify(gunzip)(bytes, { maxOutputLength: maxBytes }) : bytes);
}

function describe(error: unknown, { signal, maxBytes }: HttpRequest): HttpError {
  const code = String((error as { code?: unknown }).code ?? 'unknown');
  if (signal.aborted) return new HttpError('timeout', 'timed out');
  if (code === 'ERR_BUFFER_TOO_LARGE') return new HttpError('too_large', `the reply is larger than ${maxBytes} bytes`);
  if (code === 'ERR_INVALID_URL' || code === 'UND_ERR_INVALID_ARG') {
    return new HttpError('invalid', 'the URL or a header is not valid');
  }
  return new HttpError('network', `connection failed (${code})`);
}
