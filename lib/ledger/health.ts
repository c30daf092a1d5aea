import type { Incident, Observation, WatchRef } from '../domain/incident.ts';
import type { Owner } from '../domain/policy.ts';
import type { Watch } from '../domain/watch.ts';
import type { Stored } from '../store/record.ts';
import type { Ledger } from './update.ts';

/** Whether a query, a provider, a feed or a destination works is judged afresh each time, from how things stand. */
export interface HealthState {
  /** The time of the last judgement that counted. An older or repeated one changes nothing. */
  asOf: number;
}

export function healthRef(owner: Owner): WatchRef {
  return { owner, id: 'health' };
}

export function recordHealth(
  ledger: Ledger,
  owner: Owner,
  asOf: number,
  observe: (open: Incident | undefined) => Observation[],
  known?: Stored<Watch<HealthState>> | null,
): Promise<Stored<Watch<HealthState>> | undefined> {
  return ledger.update<HealthState>(
    healthRef(owner),
    (watch) => {
      if (watch && watch.state.asOf >= asOf) return undefined;
      const open = watch?.open.health;
      const observations = observe(open).filter((seen) => open || 'reason' in seen);
      return observations.length > 0 ? { state: { ...watch?.state, asOf }, observations } : undefined;
    },
    known,
  );
}
