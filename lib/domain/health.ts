import type { Rule } from './config.ts';
import type { Cursor, Failing } from './cursor.ts';
import type { Observation } from './incident.ts';

/** Whose fault it is that rules cannot be read: each query's own, or their provider's. */

/** This many rules failing alike share a cause, even while others work. */
const CROWD = 4;
const LISTED = 50;

export interface Diagnosis {
  /** The rules whose failure is the provider's, by key, and the tick at which each last failed. */
  outage: Map<string, { rule: Rule; failing: Failing; at: number }>;
  /** The last tick at which the provider answered anyone, if only to refuse a query. */
  heardAt: number;
}

/** The failure of a rule that has failed for `error_after` ticks. */
export function lasting(rule: Rule, cursor: Cursor | undefined): Failing | undefined {
  return cursor?.failing && cursor.failing.ticks >= rule.errorAfter ? cursor.failing : undefined;
}

/** `rules` are all those of one provider. `probedAt` is when it served a read that no cursor shows. */
export function diagnose(rules: Rule[], cursorOf: (rule: Rule) => Cursor | undefined, probedAt = 0): Diagnosis {
  let [answeredAt, heardAt] = [probedAt, 0];
  const alike = new Map<string, number>();
  const kindOf = ({ kind, message }: Failing): string => (kind === 'query' ? `query ${message}` : kind);
  const failures = rules.flatMap((rule) => {
    const cursor = cursorOf(rule);
    answeredAt = Math.max(answeredAt, cursor?.answeredAt ?? 0);
    if (cursor?.failing?.kind === 'query') heardAt = Math.max(heardAt, cursor.at);
    if (cursor?.failing) alike.set(kindOf(cursor.failing), (alike.get(kindOf(cursor.failing)) ?? 0) + 1);
    const failing = lasting(rule, cursor);
    return cursor && failing ? { rule, failing, at: cursor.at } : [];
  });

  const crowded = failures.filter(({ failing }) => failing.kind !== 'query').length >= CROWD;
  const shared = failures.filter(({ failing, at }) => {
    // An old answer clears nobody: ticks can come out of order, so it may even be older than the first failure.
    const nobodyServed = answeredAt < at || answeredAt <= failing.since;
    const peers = alike.get(kindOf(failing)) ?? 0;
    if (failing.kind === 'query') return nobodyServed && peers >= CROWD;
    return crowded || (nobodyServed && (failing.kind === 'unavailable' || peers > 1));
  });
  return { outage: new Map(shared.map((each) => [each.rule.key, each])), heardAt: Math.max(heardAt, answeredAt) };
}

/** `since` is when the provider's open incident was last seen to hold. */
export function observeProvider(
  name: string,
  { outage, heardAt }: Diagnosis,
  since: number,
  tick: number,
): Observation[] {
  const common = { slot: 'health', at: tick, dueAt: tick };
  const failures = [...outage.values()];
  const error = failures[0]?.failing.message;
  if (error === undefined) {
    const summary = `The provider ${name} answers again`;
    return heardAt >= since ? [{ ...common, resolution: 'recovered', evidence: {}, summary }] : [];
  }
  const total = failures.length;
  const evidence = { error, rules: failures.slice(0, LISTED).map(({ rule }) => rule.name), total };
  const summary = `The provider ${name} is failing, so ${total === 1 ? '1 rule is' : `${total} rules are`} not judged: ${error}`;
  // A read may outlast several ticks. Dating the outage by the last read lets the next answer end it.
  const at = Math.max(...failures.map((each) => each.at));
  return [{ ...common, at, reason: 'provider_down', episode: tick, evidence, summary }];
}

/** `covered` says that the provider's incident speaks for this rule. */
export function observeQuery(rule: Rule, cursor: Cursor, covered: boolean, tick: number): Observation[] {
  const common = { slot: 'health', at: tick, dueAt: tick };
  if (!cursor.failing) {
    return [{ ...common, resolution: 'recovered', evidence: {}, summary: `The query of ${rule.name} works again` }];
  }
  const failing = lasting(rule, cursor);
  if (!failing || covered) return [];
  const evidence = { verdict: failing.kind === 'partial' ? 'partial' : 'error', error: failing.message };
  const summary = `${rule.name} is not being judged: ${failing.message}`;
  return [{ ...common, reason: 'query_error', episode: tick, evidence, summary }];
}
