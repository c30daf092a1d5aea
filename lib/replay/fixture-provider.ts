import * as z from 'zod';
import type { Entry } from '../config/fixture.ts';
import type { Config, Rule } from '../domain/config.ts';
import { groupBy } from '../domain/group.ts';
import {
  type Provider,
  ProviderError,
  type ReadRequest,
  type Reply,
  type Series,
  type Source,
} from '../providers/provider.ts';

const TYPE = 'fixture';

/** The configuration with each rule's query replaced by its name, for `fixtureProvider` to answer. Feeds are left out. */
export function readingFromFixture(config: Config): Config {
  const redirect = (rule: Rule): Rule => ({
    ...rule,
    queries: { value: [rule.name], attempted: [rule.name], failed: [rule.name] },
    candidate: undefined,
  });
  const map = <T>(section: Record<string, T>, change: (value: T) => T): Record<string, T> =>
    Object.fromEntries(Object.entries(section).map(([name, value]) => [name, change(value)]));
  const providers = map(config.providers, () => ({ type: TYPE, settings: {} }));
  return { ...config, providers, rules: map(config.rules, redirect), feeds: {}, heartbeat: undefined };
}

export function fixtureProvider(timeline: Entry[]): Provider {
  const windows = groupBy(timeline, (entry) => ('rule' in entry ? `${entry.rule} ${entry.at}` : ''));

  function replyTo({ query, field, first, last, step }: ReadRequest): Reply {
    const series = new Map<string, Series>();
    const faults: NonNullable<Reply['faults']> = [];
    for (let end = first, index = 0; end <= last; end += step, index++) {
      for (const entry of windows.get(`${query} ${end}`) ?? []) {
        if (entry.kind === 'fault') faults.push({ end, kind: entry.fault, message: entry.message });
        if (entry.kind !== 'sample' || entry[field] === undefined) continue;
        // A second sample with the same labels is a second series, as it would be from a real source.
        let key = JSON.stringify(entry.labels);
        while (series.get(key)?.values[index] !== undefined) key += '+';
        const found = series.get(key) ?? { labels: entry.labels, values: [] };
        found.values[index] = entry[field];
        series.set(key, found);
      }
    }
    return { series: [...series.values()], faults };
  }

  /**
   * A timeline says nothing of the time between a rule's windows. A rule that is asked again while another is failing
   * shares that outage if its own next window does.
   */
  function connect(): Source {
    const firstAsked = new Map<unknown, { last: number; now: number }>();
    let downAt: number | undefined;
    const outageIn = (query: unknown, end: number): Entry | undefined =>
      windows.get(`${query} ${end}`)?.find((entry) => entry.kind === 'fault' && entry.fault === 'unavailable');
    return {
      async read(request) {
        const { query, last, step, now } = request;
        const asked = firstAsked.get(query);
        if (asked?.last !== last) firstAsked.set(query, { last, now });
        const again = asked?.last === last && asked.now < now;
        if (outageIn(query, last)) downAt = now;
        else if (again && downAt === now && outageIn(query, last + step))
          throw new ProviderError('unavailable', 'down');
        return replyTo(request);
      },
      explain: () => ({}),
    };
  }
  return {
    type: TYPE,
    schema: z.object({}),
    settle: 0,
    concurrency: 1,
    connect,
  };
}
