import pMap from 'p-map';
import type { Rule } from '../domain/config.ts';
import { type Cursor, firstWindow } from '../domain/cursor.ts';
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

/** What every watch needs, whatever it is about: reminders, late announcements, and an end when its owner has gone. */
export async function upkeep(tick: Tick, watches: Stored<Watch>[], cursorOf: CursorOf): Promise<void> {
  // An owner of a kind that a later release added is that release's to look after.
  const known = watches.filter(({ value }) => KNOWN_OWNERS.includes(value.owner.kind));
  await pMap(known, (stored) => (tick.isOver() ? undefined : tick.attempt(() => keepUp(tick, stored, cursorOf))), {
    concurrency: 256,
  });
}

async function keepUp(tick: Tick, stored: Stored<Watch>, cursorOf: CursorOf): Promise<unknown> {
  const { config, store, clock } = tick.runtime;
  const { value } = stored;
  if (isQuiet(value) && isSpent(tick, value, cursorOf)) return store.commit([remove(stored)]);
  if (policyOf(config, value.owner))
    return isQuiet(value) && store.watches.dueOf(stored) === undefined ? undefined : tick.ledger.tend(value, stored);

  return tick.ledger.update(
    value,
    (watch) => {
      // A stale tick of an older release must not close what a newer one has just opened.
      if (!watch || watch.at > tick.now) return undefined;
      const state = watch.id.startsWith('series:')
        ? { ...clearCounts(watch.state as SeriesState, 'breach'), silent: 0 }
        : watch.state;
      return { state, observations: removals(watch, clock.now()) };
    },
    stored,
  );
}

/** A calm watch remembers the last window applied. It goes once no tick, however stale, could ask about that again. */
function isSpent({ runtime, now }: Tick, { id, owner, state, at }: Watch, cursorOf: CursorOf): boolean {
  if (at + HOUR >= now || !/^(series:|blind:|health$)/.test(id)) return false;
  const rule = id.startsWith('series:') ? ownersOf(runtime.config).rules.get(owner.key) : undefined;
  if (!rule) return true;
  const cursor = cursorOf(rule);
  const series = state as SeriesState;
  return (
    cursor !== undefined &&
    isCalm(rule, series) &&
    Math.max(series.seen, series.judged) + HOUR < firstWindow(rule, cursor)
  );
}
