import type { Channel, ChannelTools, Outcome } from '../channels/channel.ts';
import type { Payload } from '../domain/payload.ts';
import { named } from '../domain/policy.ts';
import { SECOND } from '../domain/time.ts';
import type { Runtime } from '../runtime/runtime.ts';

export const ATTEMPT_TIMEOUT = 10 * SECOND;

/** Undefined if there is no such destination. */
export function channelOf({ config, adapters }: Runtime, destination: string): Channel | undefined {
  return adapters.channels.get(named(config.destinations, destination)?.type ?? '');
}

/** A secret that cannot be read. Its message names the secret, and never its value. */
class SecretError extends Error {}

export function toolsFor({ clock, secrets, keys }: Runtime, destination: string, signal: AbortSignal): ChannelTools {
  const safely = (error: unknown): never => {
    throw new SecretError((error as Error).message);
  };
  return {
    destination,
    now: clock.now(),
    signal,
    readSecret: (value) => secrets.read(value).catch(safely),
    signingKeys: () => keys.valid(`signing_keys.${destination}`, true).catch(safely),
  };
}

/** One request to a destination: one message, or several as a digest. It never throws. */
export async function attempt(runtime: Runtime, destination: string, payloads: Payload[]): Promise<Outcome> {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  // A plugin that ignores the signal must not outlast its lease.
  const expiry = new Promise<Outcome>((resolve) => {
    timer = setTimeout(() => {
      controller.abort();
      resolve({ result: 'retry', error: 'timed out' });
    }, ATTEMPT_TIMEOUT);
  });
  try {
    const channel = channelOf(runtime, destination);
    const { settings } = named(runtime.config.destinations, destination) ?? {};
    const tools = toolsFor(runtime, destination, controller.signal);
    const [only] = payloads.length === 1 ? payloads : [];
    const sending = only ? channel?.send(only, settings, tools) : channel?.sendDigest?.(payloads, settings, tools);
    const outcome = await Promise.race([sending ?? Promise.reject(new TypeError()), expiry]);
    if (outcome.status === 401 || outcome.status === 403) runtime.secrets.forget();
    return outcome;
  } catch (error) {
    // Any other error may quote a URL or a header.
    const cause =
      error instanceof SecretError ? error.message : `the channel failed (${(error as Error | undefined)?.name})`;
    return { result: 'retry', error: cause };
  } finally {
    clearTimeout(timer);
  }
}
