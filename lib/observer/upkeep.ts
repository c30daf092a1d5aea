import pMap from 'p-map';
import type { Rule } from '../domain/config.ts';
import { type Cursor, firstWindow } from '../domain/cursor.ts';
import { forgetGroup, type GroupState } from '../domain/feed.ts';
import type { Ending } from '../domain/incident.ts';
import { ownersOf, policyOf } from '../domain/policy.ts';
import { clearCounts, isCalm, type SeriesState } from '../domain/series.ts';
import { HOUR } from '../domain/time.ts';
import { isQuiet, type Watch } from '../domain/watch.ts';
import { removals } from '../ledger/actions.ts';
import { remove, type Stored } from '../store/record.ts';
import type { Tick } from './tick.ts';

/** A rule's cursor as the table has it. */
type CursorOf = (rule: Rule) => Cursor | undefined;

const KNOWN_OWNERS = ['rule', 'feed', 'provider', 'destination', 'self'];

/**
 * What every watch needs, whatever it is about: reminders, late announcements, and an end when its owner has gone.
 * Says whether it got through them all.
 */
export async function upkeep(tick: Tick, watches: Stored<Watch>[], cursorOf: CursorOf): Promise<boolean> {
  // An owner of a kind that a later release added is that release's to look after.
  const known = watches.filter(({ value }) => KNOWN_OWNERS.includes(value.owner.kind));
  const keep = (stored: Stored<Watch>): Promise<boolean | undefined> | false =>
    !tick.isOver() && tick.attempt(() => keepUp(tick, stored, cursorOf).then(() => true));
  // Those written longest ago go first, so that ticks which run out of time starve none.
  known.sort((a, b) => a.value.at - b.value.at);
  const results = await pMap(known, keep, { concurrency: 256 });
  if (results.includes(false)) tick.incomplete = true;
  return results.every(Boolean);
}

async function keepUp(tick: Tick, stored: Stored<Watch>, cursorOf: CursorOf): Promise<unknown> {
  const { config, store, clock } = tick.runtime;
  const { value } = stored;
  if (isQuiet(value) && isSpent(tick, value, cursorOf)) return store.commit([remove(stored)]);
  if (policyOf(config, value.owner)) {
    return isQuiet(value) && store.watches.dueOf(stored) === undefined ? undefined : tick.ledger.tend(value, stored);
  }
  // A stale tick of an older release must not close what a newer one has just opened.
  const close = (watch: Watch | undefined): { state: unknown; observations: Ending[] } | undefined =>
    watch && watch.at <= tick.now
      ? { state: afterRemoval(watch), observations: removals(watch, clock.now()) }
      : undefined;
  return tick.ledger.update(value, close, stored);
}

/** If the owner comes back, it starts from then. */
function afterRemoval(watch: Watch): unknown {
  const { id, state } = watch;
  if (id.startsWith('series:')) return { ...clearCounts(state as SeriesState, 'breach'), silent: 0 };
  if (id.startsWith('group:') && !isQuiet(watch)) return forgetGroup(state as GroupState);
  return id === 'poll' ? {} : state;
}

/** A calm watch remembers the last window applied. It goes once no tick, however stale, could ask about that again. */
function isSpent({ runtime, now }: Tick, { id, owner, state, at }: Watch, cursorOf: CursorOf): boolean {
  if (at + HOUR >= now) return false;
  if (id === 'poll') return !policyOf(runtime.config, owner);
  if (!id.startsWith('series:')) return id === 'health' || id.startsWith('blind:');
  const rule = ownersOf(runtime.config).rules.get(owner.key);
  if (!rule) return true;
  const [cursor, series] = [cursorOf(rule), state as SeriesState];
  if (!cursor || !isCalm(rule, series)) return false;
  return Math.max(series.seen, series.judged) + HOUR < firstWindow(rule, cursor);
}
