import pMap from 'p-map';
import type { Rule } from '../domain/config.ts';
import type { Cursor } from '../domain/cursor.ts';
import { groupBy } from '../domain/group.ts';
import { diagnose, lasting, observeProvider, observeQuery } from '../domain/health.ts';
import type { Observation } from '../domain/incident.ts';
import type { Owner } from '../domain/policy.ts';
import { type HealthState, healthRef, recordHealth } from '../ledger/health.ts';
import { bucketOf } from '../store/watches.ts';
import type { Holdings } from './holdings.ts';
import type { Tick } from './tick.ts';

/**
 * Opens and resolves `provider_down` and `query_error`. Whichever shard sees a provider fail may judge it, from the
 * cursors of all its rules, so that one outage is one incident however the rules are divided.
 */
export async function judgeHealth(
  tick: Tick,
  asked: Rule[],
  holdings: Holdings,
  local: (rule: Rule) => Cursor | undefined,
): Promise<void> {
  const { config, store } = tick.runtime;
  const isOpen = (owner: Owner): boolean => holdings.get(healthRef(owner))?.value.open.health !== undefined;
  const troubled = asked.filter((rule) => lasting(rule, local(rule)) || isOpen({ kind: 'rule', key: rule.key }));
  const down = Object.keys(config.providers).filter((key) => isOpen({ kind: 'provider', key }));
  const providers = new Set([...troubled.map(({ provider }) => provider), ...down]);
  if (providers.size === 0) return;

  const others = tick.shards > 1 ? await store.buckets.allCursors(tick.report) : undefined;
  const cursorOf = (rule: Rule): Cursor | undefined =>
    tick.owns(bucketOf(rule)) ? local(rule) : others?.get(rule.key);
  const served = groupBy(Object.values(config.rules), ({ provider }) => provider);
  const troubledBy = groupBy(troubled, ({ provider }) => provider);
  for (const key of providers) {
    const diagnosis = diagnose(served.get(key) ?? [], cursorOf);
    let wasDown = false;
    const stored = await recordHealth(tick.ledger, { kind: 'provider', key }, tick.slot, (open) => {
      wasDown = open !== undefined;
      return observeProvider(key, diagnosis, open?.lastSeen ?? 0, tick.slot);
    });
    if (tick.owns(bucketOf({ key }))) holdings.keep(stored);
    // Another shard, or a tick that overtook this one, has spoken for the provider.
    wasDown ||= (stored?.value.state.asOf ?? 0) >= tick.slot;

    const judge = async (rule: Rule): Promise<void> => {
      const [owner, cursor] = [{ kind: 'rule', key: rule.key } as const, local(rule)];
      if (!cursor) return;
      // A rule that failed just before its provider came back gets one more tick to show that the fault is its own.
      const covered = diagnosis.outage.has(rule.key) || (wasDown && cursor.failing?.kind !== 'query');
      const observe = (): Observation[] => observeQuery(rule, cursor, covered, tick.slot);
      const known = holdings.get<HealthState>(healthRef(owner)) ?? null;
      holdings.keep(await recordHealth(tick.ledger, owner, tick.slot, observe, known));
    };
    await pMap(troubledBy.get(key) ?? [], (rule) => tick.attempt(() => judge(rule)), { concurrency: 32 });
  }
}
