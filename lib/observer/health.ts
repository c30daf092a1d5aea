import pMap from 'p-map';
import { faultInLast } from '../domain/batch.ts';
import type { Rule } from '../domain/config.ts';
import { type Cursor, latestWindow } from '../domain/cursor.ts';
import { groupBy } from '../domain/group.ts';
import { type Diagnosis, diagnose, lasting, observeProvider, observeQuery } from '../domain/health.ts';
import type { Observation } from '../domain/incident.ts';
import type { Owner } from '../domain/policy.ts';
import { type HealthState, healthRef, recordHealth } from '../ledger/health.ts';
import { bucketOf } from '../store/watches.ts';
import type { Holdings } from './holdings.ts';
import type { Tick } from './tick.ts';

type CursorOf = (rule: Rule) => Cursor | undefined;

/**
 * Opens and resolves `provider_down` and `query_error`. Whichever shard sees a provider fail may judge it, from the
 * cursors of all its rules, so that one outage is one incident however the rules are divided.
 */
export async function judgeHealth(tick: Tick, asked: Rule[], holdings: Holdings, local: CursorOf): Promise<void> {
  const { config, store } = tick.runtime;
  const isOpen = (owner: Owner): boolean => holdings.get(healthRef(owner))?.value.open.health !== undefined;
  const hasError = ({ key }: Rule): boolean => isOpen({ kind: 'rule', key });
  // One that has just stopped failing counts too: the provider's record may lie in a bucket that this tick did not read.
  const troubled = asked.filter(
    (rule) => lasting(rule, local(rule)) || lasting(rule, holdings.cursorOf(rule)) || hasError(rule),
  );
  const down = Object.keys(config.providers).filter((key) => isOpen({ kind: 'provider', key }));
  const providers = new Set([...troubled.map(({ provider }) => provider), ...down]);
  if (providers.size === 0) return;

  const others = tick.shards > 1 ? await store.buckets.allCursors(tick.report) : undefined;
  const cursorOf: CursorOf = (rule) => (tick.owns(bucketOf(rule)) ? local(rule) : others?.get(rule.key));
  const served = groupBy(Object.values(config.rules), ({ provider }) => provider);
  const troubledBy = groupBy(troubled, ({ provider }) => provider);
  const judgeProvider = async (key: string): Promise<void> => {
    const rules = troubledBy.get(key) ?? [];
    const diagnosis = await examine(tick, served.get(key) ?? [], cursorOf);
    // A rule whose error has been reported does not make an outage of another rule's one bad tick.
    const isNews = rules.some((rule) => {
      const ticks = diagnosis.outage.get(rule.key)?.failing.ticks;
      return ticks !== undefined && (ticks === rule.errorAfter || !hasError(rule));
    });
    let wasDown = false;
    const stored = await recordHealth(tick.ledger, { kind: 'provider', key }, tick.slot, (open) => {
      wasDown = open !== undefined;
      return open || isNews ? observeProvider(key, diagnosis, open?.lastSeen ?? 0, tick.slot) : [];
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
    await pMap(rules, (rule) => tick.attempt(() => judge(rule)), { concurrency: 32 });
  };
  await Promise.all([...providers].map((key) => tick.attempt(() => judgeProvider(key))));
}

/** The provider's other rules may not be due for an hour. Where their answer would clear it, one is asked now. */
async function examine(tick: Tick, rules: Rule[], cursorOf: CursorOf): Promise<Diagnosis> {
  const [unheard, heard] = [diagnose(rules, cursorOf), diagnose(rules, cursorOf, tick.slot + 1)];
  const witness = rules.find((rule) => !cursorOf(rule)?.failing);
  if (!witness || heard.outage.size === unheard.outage.size || !tick.mayCall()) return unheard;
  const end = latestWindow(witness, tick.now);
  const reply = await tick.reader.read(witness, end, end, tick.runtime.clock.now(), tick.timeout);
  return faultInLast(reply) ? unheard : heard;
}
