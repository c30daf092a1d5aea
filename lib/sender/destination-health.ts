import type { Observation } from '../domain/incident.ts';
import type { Message } from '../domain/message.ts';
import { MINUTE } from '../domain/time.ts';
import { recordHealth } from '../ledger/health.ts';
import type { Ledger } from '../ledger/update.ts';

const FAILING_FOR = 5 * MINUTE;
const LISTED = 20;

/** Opens `destination_failing` when messages are stuck or were lost, and resolves it after a delivery. */
export async function judgeDestination(ledger: Ledger, name: string, waiting: Message[]): Promise<void> {
  const { store, clock } = ledger.runtime;
  const now = clock.now();
  const failing = waiting.filter(({ owner, attempts, waited }) => {
    return owner.kind !== 'destination' && waited >= FAILING_FOR && (attempts[0]?.at ?? now) <= now - FAILING_FOR;
  });
  const error = failing[0]?.attempts.findLast((attempt) => attempt.error)?.error;
  const found = error && { error, stuck: waiting.slice(0, LISTED).map(({ id }) => id), total: waiting.length };
  const state = await store.outbox.updateState(name, (before) =>
    found && !before?.trouble ? { ...before, trouble: found } : undefined,
  );
  const trouble = found || state?.trouble;

  const common = { slot: 'health', at: now, dueAt: now };
  const count = trouble?.total === 1 ? '1 message has' : `${trouble?.total} messages have`;
  const seen: Observation = trouble
    ? {
        ...common,
        reason: 'destination_failing',
        episode: now,
        evidence: trouble,
        summary: `${count} not reached ${name}: ${trouble.error}`,
      }
    : { ...common, resolution: 'recovered', evidence: {}, summary: `Messages reach ${name} again` };
  await recordHealth(ledger, { kind: 'destination', key: name }, now, (open) => {
    // Saying the same again would cost a write each minute for as long as the destination is broken.
    return open && open.summary === seen.summary ? [] : [seen];
  });
}
