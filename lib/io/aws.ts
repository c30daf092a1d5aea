import type { SecretRef } from '../domain/config.ts';

/** The SDK has no timeout of its own. Pass `bounded()` to each `send` too: only that covers a stalled body. */
export const AWS_CLIENT_DEFAULTS = { requestHandler: { connectionTimeout: 3000, socketTimeout: 8000 } };

export function bounded(timeout = 10_000): { abortSignal: AbortSignal } {
  return { abortSignal: AbortSignal.timeout(timeout) };
}

/** One IAM statement that an adapter needs. `${partition}`, `${region}` and `${account}` stand for the stack's own. */
export interface Grant {
  actions: string[];
  resources: string[];
}

export type ReadSecret = (value: string | SecretRef) => Promise<string>;
