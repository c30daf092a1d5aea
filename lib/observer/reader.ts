import type { Adapters } from '../config/adapters.ts';
import { type Answer, assemble, type Batch, endOf, type Fault, fieldsOf, hasHoles } from '../domain/batch.ts';
import type { Config, Field, Rule } from '../domain/config.ts';
import type { Evidence } from '../domain/payload.ts';
import { SECOND } from '../domain/time.ts';
import { type Provider, ProviderError, type ProviderTools, type Source } from '../providers/provider.ts';

export const READ_TIMEOUT = 10 * SECOND;

/** One reply holds at most this many windows, and about this many samples. */
const REPLY = { windows: 5000, samples: 500_000 };

/** How many windows to ask for at once, of a rule with this many series. */
export function windowsPerRead(series: number): number {
  return Math.max(1, Math.min(REPLY.windows, Math.floor(REPLY.samples / Math.max(1, series))));
}

/** Reads rules' windows from their providers. */
export class Reader {
  private readonly config: Config;
  private readonly adapters: Adapters;
  private readonly tools: ProviderTools;
  private readonly sources = new Map<string, Source>();

  constructor(config: Config, adapters: Adapters, tools: ProviderTools) {
    this.config = config;
    this.adapters = adapters;
    this.tools = tools;
  }

  providerOf(name: string): Provider {
    const type = this.config.providers[name]?.type ?? '';
    const provider = this.adapters.providers.get(type);
    if (!provider) throw new Error(`the provider ${name} has the unknown type "${type}"`);
    return provider;
  }

  /** The windows that end from `first` to `last`, or why they cannot be had. */
  async read(rule: Rule, first: number, last: number, now: number, timeout = READ_TIMEOUT): Promise<Batch | Fault> {
    const length = (last - first) / rule.every + 1;
    const controller = new AbortController();
    const { signal } = controller;
    let timer: NodeJS.Timeout | undefined;
    // A plugin that ignores the signal must not hold up the tick.
    const expiry = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        controller.abort();
        setImmediate(reject, new ProviderError('unavailable', 'timed out'));
      }, timeout);
    });
    const readField = async (field: Field): Promise<[Field, Answer[]]> => {
      const answers: Answer[] = [];
      for (const query of rule.queries[field]?.length ? rule.queries[field] : [undefined]) {
        if (answers.length > 0 && !hasHoles(answers, length)) break;
        const request = { query, field, first, last, step: rule.every, window: rule.window, now, signal };
        answers.push(await this.sourceOf(rule).read(request));
      }
      return [field, answers];
    };
    try {
      return assemble(rule, first, length, await Promise.race([Promise.all(fieldsOf(rule).map(readField)), expiry]));
    } catch (error) {
      controller.abort();
      if (error instanceof ProviderError) return { kind: error.kind, message: error.message };
      // Only a ProviderError is known to hold no secret.
      return { kind: 'query', message: `the provider's adapter failed (${(error as Error | undefined)?.name})` };
    } finally {
      clearTimeout(timer);
    }
  }

  /** How a person can see one window of a batch for themselves. */
  explain(rule: Rule, batch: Batch, index: number): Evidence {
    const field = rule.condition.kind === 'failures' ? 'failed' : 'value';
    const query = rule.queries[field]?.[Math.max(0, batch.alternatives[field]?.[index] ?? 0)];
    return this.sourceOf(rule).explain(query, { last: endOf(batch, index), window: rule.window });
  }

  private sourceOf({ provider }: Rule): Source {
    const source =
      this.sources.get(provider) ??
      this.providerOf(provider).connect(this.config.providers[provider]?.settings, this.tools);
    this.sources.set(provider, source);
    return source;
  }
}
