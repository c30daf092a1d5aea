import type { Ending, Incident } from '../domain/incident.ts';
import { clearOutcomes, type JobState } from '../domain/job-state.ts';
import { clearCounts, type SeriesState } from '../domain/series.ts';
import type { Watch } from '../domain/watch.ts';
import type { HealthState } from './health.ts';
import type { Decision, Ledger } from './update.ts';

/** What people, and edits of the configuration, do to incidents. */

export interface Actor {
  by: string;
  note?: string;
}

/** Stops the incident's reminders. Does nothing if it is no longer open. */
export function acknowledge(ledger: Ledger, incident: Incident, { by, note }: Actor): Promise<void> {
  return whileOpen(ledger, incident, ({ state }) => ({ state, ack: { slot: incident.slot, by, note } }));
}

/** Closes it as `manual`. If the trouble goes on, new evidence opens another. */
export function resolveByHand(ledger: Ledger, incident: Incident, { by, note }: Actor): Promise<void> {
  const { watch: ref, slot } = incident;
  const { store, clock } = ledger.runtime;
  return whileOpen(ledger, incident, async ({ state }, open) => {
    const now = clock.now();
    const summary = `Closed by ${by}${note ? `: ${note}` : ''}. It was: ${open.summary}`;
    const ending: Ending = {
      slot,
      at: now,
      dueAt: now,
      resolution: 'manual',
      by,
      note,
      summary,
      evidence: open.evidence,
    };
    if (ref.owner.kind === 'job') return { state: clearOutcomes(state as JobState), observations: [ending] };
    if (ref.owner.kind === 'destination') {
      // Trouble that is cleared apart from the close would pass for a recovery, and so would a judgement from before it.
      const standing = await store.outbox.state(ref.owner.key);
      const writes = standing ? [store.outbox.withoutTrouble(ref.owner.key, standing)] : [];
      return { state: { ...(state as HealthState), asOf: now }, observations: [ending], writes };
    }
    const cleared = ref.id.startsWith('series:') ? clearCounts(state as SeriesState, slot) : state;
    return { state: cleared, observations: [ending] };
  });
}

/** The endings for a watch whose owner has left the configuration. */
export function removals({ open, owner }: Watch, now: number): Ending[] {
  return Object.values(open).map(({ slot, name, summary, evidence }) => ({
    slot,
    at: now,
    dueAt: now,
    resolution: 'removed',
    summary: `The ${owner.kind} ${name} is no longer watched. It was: ${summary}`,
    evidence,
  }));
}

async function whileOpen(
  ledger: Ledger,
  { id, watch: ref, slot }: Incident,
  decide: (watch: Watch, open: Incident) => Decision<unknown> | Promise<Decision<unknown>>,
): Promise<void> {
  await ledger.update(ref, async (watch, stored) => {
    const open = watch?.open[slot];
    if (!watch || open?.id !== id) return undefined;
    const due = stored && ref.owner.kind === 'job' ? ledger.runtime.store.watches.dueOf(stored) : undefined;
    return { ...(await decide(watch, open)), due };
  });
}
