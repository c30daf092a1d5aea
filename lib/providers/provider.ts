import type * as z from 'zod';
import type { Field, Labels, Query } from '../domain/config.ts';
import type { Grant, ReadSecret } from '../io/aws.ts';

/** The windows that end at `first`, `first + step`, … `last`, each `window` long. All in milliseconds. */
export interface Windows {
  first: number;
  last: number;
  step: number;
  window: number;
}

export interface ReadRequest<Q = Query> extends Windows {
  /** Absent for a provider that takes none. */
  query: Q | undefined;
  field: Field;
  /** The reader's clock. */
  now: number;
  /** Aborts when the reader can wait no longer. */
  signal: AbortSignal;
}

export interface Series {
  /** As the source gave them. */
  labels: Labels;
  /** One entry for each window from `first`. `undefined` is no sample; NaN and infinities are samples. */
  values: (number | undefined)[];
}

/**
 * `unavailable`: the source could not answer anyone (network, timeout, 5xx, 429, credentials).
 * `query`: it answered, and this query or its reply is wrong. `partial`: the reply may be incomplete.
 */
export type FaultKind = 'unavailable' | 'query' | 'partial';

export interface Reply {
  series: Series[];
  /** Single windows, by their end, whose samples cannot be trusted although the others can. */
  faults?: { end: number; kind: FaultKind; message: string }[];
}

/** Its message is stored and sent to people, so it holds no secret. */
export class ProviderError extends Error {
  override name = 'ProviderError';
  readonly kind: FaultKind;

  constructor(kind: FaultKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

export interface ProviderTools {
  readSecret: ReadSecret;
  /** Call after a 401 or 403, so that the next read fetches secrets afresh. */
  forgetSecrets(): void;
}

export interface Source<Q = Query> {
  /** Throws `ProviderError`. Reads made at the same moment may share a request. */
  read(request: ReadRequest<Q>): Promise<Reply>;
  /** How a person sees this query at one window. Holds no secret. */
  explain(
    query: Q | undefined,
    window: Pick<Windows, 'last' | 'window'>,
  ): { query?: string; link?: string; recipe?: string };
}

export interface Provider<S = unknown, Q = Query> {
  type: string;
  /** A strict object: its settings beside `type`. The output must be plain JSON. */
  schema: z.ZodType<S>;
  /** The form of one query. Absent if its rules take none. */
  query?: z.ZodType<Q>;
  /** The default `settle` of its rules, in milliseconds. */
  settle: number;
  /** If given, `window` and `every` must be multiples of this many milliseconds. */
  resolution?: number;
  /** How many reads it should be given at once. */
  concurrency: number;
  grants?(settings: S): Grant[];
  connect(settings: S, tools: ProviderTools): Source<Q>;
}

export function defineProvider<S, Q extends Query>(provider: Provider<S, Q>): Provider {
  // The loader checks settings and queries against this provider's schemas before they are handed back to it.
  return provider as unknown as Provider;
}
