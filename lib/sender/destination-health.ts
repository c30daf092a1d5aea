import type { Observation } from '../domain/incident.ts';
import type { Message } from '../domain/message.ts';
import { MINUTE } from '../domain/time.ts';
import { recordHealth } from '../ledger/health.ts';
import type { Ledger } from '../ledger/update.ts';
import type { DestinationState, Trouble } from '../store/outbox.ts';

const FAILING_FOR = 5 * MINUTE;
const LISTED = 20;

/** The state once these messages have been given up. */
export function withLosses(state: DestinationState, lost: Message[]): DestinationState {
  const { stuck = [], total = 0 } = state.trouble ?? state.unreported ?? {};
  const fresh = lost.map(({ id }) => id).filter((id) => !stuck.includes(id));
  const error = lost[0]?.why ?? '';
  const trouble = { error, stuck: [...fresh, ...stuck].slice(0, LISTED), total: total + fresh.length };
  return { ...state, trouble, unreported: trouble, witness: undefined };
}

/** Opens `destination_failing` when messages are stuck or were lost, and resolves it after a delivery. */
export async function judgeDestination(ledger: Ledger, name: string, waiting: Message[]): Promise<void> {
  const { store, clock } = ledger.runtime;
  const now = clock.now();
  const failing = waiting.find(({ owner, attempts, waited }) => {
    return owner.kind !== 'destination' && waited >= FAILING_FOR && (attempts[0]?.at ?? now) <= now - FAILING_FOR;
  });
  const error = failing?.attempts.findLast((attempt) => attempt.error)?.error;
  const found = error && { error, stuck: waiting.slice(0, LISTED).map(({ id }) => id), total: waiting.length };
  let state = await store.outbox.updateState(name, (before) =>
    found && failing && !before?.trouble
      ? { ...before, trouble: found, witness: { queue: failing.queue, seq: failing.seq } }
      : undefined,
  );
  // Whoever delivered it may have crashed, or not known of the trouble, and no other message may come for weeks.
  const { witness } = state ?? {};
  if (!found && state?.trouble && witness && (await store.outbox.wasDelivered({ ...witness, destination: name }))) {
    state = await store.outbox.updateState(name, (before) =>
      before?.witness?.seq === witness.seq ? { ...before, trouble: undefined, witness: undefined } : undefined,
    );
  }

  const { trouble, unreported } = state ?? {};
  const seen = observe(name, found || trouble || unreported, now);
  const watch = await recordHealth(ledger, { kind: 'destination', key: name }, now, (open) => {
    // Saying the same again would cost a write each minute for as long as the destination is broken.
    return open && open.summary === seen.summary ? [] : [seen];
  });
  if (!unreported || !watch?.value.open.health) return;
  await store.outbox.updateState(name, (before) => before?.unreported && { ...before, unreported: undefined });
}

function observe(name: string, trouble: Trouble | undefined, now: number): Observation {
  const common = { slot: 'health', at: now, dueAt: now };
  if (!trouble) return { ...common, resolution: 'recovered', evidence: {}, summary: `Messages reach ${name} again` };
  const count = trouble.total === 1 ? '1 message has' : `${trouble.total} messages have`;
  const summary = `${count} not reached ${name}: ${trouble.error}`;
  return { ...common, reason: 'destination_failing', episode: now, evidence: trouble, summary };
}
