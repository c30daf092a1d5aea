import type * as z from 'zod';
import type { Payload } from '../domain/payload.ts';
import type { Grant, ReadSecret } from '../io/aws.ts';

/** `error` is stored and shown, so it holds no secret and none of the reply's own text. */
export type Outcome =
  | { result: 'delivered'; status?: number; receipt?: string; retryAfter?: number }
  /** May work later, by itself or once someone mends the destination. `retryAfter`, in ms, holds the whole destination. */
  | { result: 'retry'; error: string; status?: number; retryAfter?: number }
  /** This message will never be accepted. */
  | { result: 'rejected'; error: string; status?: number };

export interface ChannelTools {
  /** The destination's name in the configuration. */
  destination: string;
  now: number;
  /** Aborts when the attempt's time is up. Every call out must obey it. */
  signal: AbortSignal;
  readSecret: ReadSecret;
  /** This destination's generated `whsec_` keys, newest first: two while a rotation overlaps. */
  signingKeys(): Promise<string[]>;
}

export interface Channel<S = unknown> {
  type: string;
  /** A strict object: its settings beside `type` and `min_severity`. The output must be plain JSON. */
  schema: z.ZodType<S>;
  /** The least time between two requests, in milliseconds, where the service has a rate. */
  interval?: number;
  /** Whether it uses `signingKeys`, so that `tocsin keys` prints one. */
  signed?: boolean;
  grants?(settings: S): Grant[];
  /** One attempt. The outbox owns retries. */
  send(message: Payload, settings: S, tools: ChannelTools): Promise<Outcome>;
  /** Channels that people read: one attempt at up to 1,000 messages as one. */
  sendDigest?(messages: Payload[], settings: S, tools: ChannelTools): Promise<Outcome>;
  /** For `tocsin doctor`: what is wrong with the settings and how to mend it, found without notifying anyone. */
  diagnose?(settings: S, tools: ChannelTools): Promise<string[]>;
}

export function defineChannel<S>(channel: Channel<S>): Channel {
  // The loader checks settings against this channel's schema before they are handed back to it.
  return channel as unknown as Channel;
}
