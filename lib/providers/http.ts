import * as z from 'zod';
import { iso, SECOND } from '../domain/time.ts';
import { curlRecipe, fetchJson, openEndpoint, withParameters } from './endpoint.ts';
import { checkEndpoint, type EndpointSettings, endpointSettings } from './endpoint-settings.ts';
import { readSamples, type Sample, toReply } from './http-samples.ts';
import { defineProvider, type Provider, type ProviderTools, type Source, type Windows } from './provider.ts';
import { Readers } from './waiting.ts';

function parameters({ first, last, step }: Omit<Windows, 'window'>): Record<string, string> {
  return { start: iso(first), end: iso(last), step: String(step / SECOND) };
}

function connect(settings: EndpointSettings, tools: ProviderTools): Source {
  // `attempted` and `failed` must come from one reply, or they could describe two different moments.
  const inFlight = new Map<string, { readers: Readers; samples: Promise<Sample[]> }>();

  async function fetchSamples(search: string, signal: AbortSignal): Promise<Sample[]> {
    const { url, headers, secrets } = await openEndpoint(settings, tools, signal);
    const call = { url: withParameters(url, search), method: 'GET', headers, signal } as const;
    return readSamples(await fetchJson(call, secrets, () => tools.forgetSecrets()), secrets);
  }

  function share(search: string, signal: AbortSignal): Promise<Sample[]> {
    let shared = inFlight.get(search);
    if (!shared) {
      const readers = new Readers();
      shared = { readers, samples: fetchSamples(search, readers.signal) };
      inFlight.set(search, shared);
      readers.signal.addEventListener('abort', () => inFlight.delete(search));
    }
    return shared.readers.wait(shared.samples, signal);
  }

  return {
    async read(request) {
      const began = performance.now();
      const samples = await share(new URLSearchParams(parameters(request)).toString(), request.signal);
      // A window that closed while the request was under way is not in the future.
      return toReply(samples, { ...request, now: request.now + performance.now() - began });
    },
    explain(_query, { last, window }) {
      const url = typeof settings.url === 'string' ? settings.url : undefined;
      return { recipe: curlRecipe(url, parameters({ first: last, last, step: window })) };
    },
  };
}

export const http: Provider = defineProvider({
  type: 'http',
  schema: z.strictObject(endpointSettings).superRefine(checkEndpoint),
  settle: 0,
  concurrency: 32,
  connect,
});
