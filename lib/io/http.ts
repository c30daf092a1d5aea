/// <reference path="./undici-agent.d.ts" />
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
// The package's index would load fetch, WebSocket and more, which is a quarter of a cold start.
import Agent from 'undici/lib/dispatcher/agent.js';

export interface HttpRequest {
  url: string;
  method: 'GET' | 'POST' | 'DELETE';
  headers?: Record<string, string>;
  body?: string | Uint8Array;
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

// Each call has a signal that bounds all of it, so undici need keep no timers of its own for a reply.
const agent = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
const decoder = new TextDecoder();

/** One request. It follows no redirect and throws nothing but `HttpError`. */
export async function request(call: HttpRequest): Promise<HttpReply> {
  const reply = new Reply(call);
  try {
    const { method, headers, body, signal } = call;
    const url = new URL(call.url);
    signal.throwIfAborted();
    signal.addEventListener('abort', reply);
    agent.dispatch({ origin: url.origin, path: url.pathname + url.search, method, headers, body }, reply);
    const bytes = await reply.body;
    const zipped = reply.headers['content-encoding'] === 'gzip';
    const plain = zipped ? await promisify(gunzip)(bytes, { maxOutputLength: call.maxBytes }) : bytes;
    return { status: reply.status, headers: reply.headers, text: decoder.decode(plain) };
  } catch (error) {
    if (call.bodyOptional && reply.status >= 200) return { status: reply.status, headers: reply.headers, text: '' };
    throw describe(error, call);
  } finally {
    call.signal.removeEventListener('abort', reply);
  }
}

/** Collects a reply from undici's own events. Its `request` would make a stream of each, at twice the cost. */
class Reply implements Dispatcher.DispatchHandler {
  status = 0;
  headers: HttpReply['headers'] = {};
  readonly body: Promise<Buffer>;
  private readonly call: HttpRequest;
  private readonly chunks: Buffer[] = [];
  private size = 0;
  private controller?: Dispatcher.DispatchController;
  private resolve!: (body: Buffer) => void;
  private reject!: (error: unknown) => void;

  constructor(call: HttpRequest) {
    this.call = call;
    this.body = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }

  /** The signal has aborted. A request that is still connecting has no controller yet, and must not be waited for. */
  handleEvent(): void {
    this.reject(this.call.signal.reason);
    this.controller?.abort(this.call.signal.reason);
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.call.signal.aborted) this.handleEvent();
  }

  onResponseStart(_: unknown, status: number, headers: HttpReply['headers']): void {
    this.status = status;
    this.headers = headers;
  }

  onResponseData(controller: Dispatcher.DispatchController, chunk: Buffer): void {
    this.size += chunk.length;
    if (this.size <= this.call.maxBytes) this.chunks.push(chunk);
    else controller.abort(Object.assign(new RangeError(), { code: 'ERR_BUFFER_TOO_LARGE' }));
  }

  onResponseEnd(): void {
    this.resolve(Buffer.concat(this.chunks, this.size));
  }

  onResponseError(_: unknown, error: Error): void {
    this.reject(error);
  }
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
