import type { Entry, Fixture } from '../config/fixture.ts';
import type { Labels } from '../domain/config.ts';
import { viewOf } from '../domain/incident.ts';
import { floorTo, iso, MINUTE } from '../domain/time.ts';
import { VirtualClock } from '../io/virtual-clock.ts';
import type { Platform } from '../runtime/runtime.ts';
import type { Table } from '../store/table.ts';
import { fixtureProvider, readingFromFixture } from './fixture-provider.ts';
import { openSandbox } from './sandbox.ts';

/** A transition in the form of a fixture's `expect`. */
export interface Played {
  at: string;
  type: string;
  rule?: string;
  job?: string;
  provider?: string;
  reason: string;
  severity: string;
  id: string;
  labels: Labels;
  resolution: string | null;
  version: number;
  late: boolean;
  mode: string;
}

/** Plays a timeline through the observer and the ledger, with a tick each minute, and returns the transitions. */
export async function play({ config, start, until, timeline }: Fixture, table?: Table): Promise<Played[]> {
  const clock = new VirtualClock(start);
  const played: Played[] = [];
  let made: { order: number; transition: Played }[] = [];
  const lastOrders = new Map<string, number>();
  const onCommit: Platform['onCommit'] = ({ incidents }) => {
    for (const { incident, events } of incidents) {
      const { id, labels, mode, rule, job, provider } = viewOf(incident, '');
      const owner = (rule && { rule }) || (job && { job }) || (provider && { provider });
      for (const { type, at, reason, severity, resolution = null, version, late = false, evidence } of events) {
        const order = Date.parse(evidence?.window_end ?? evidence?.finished_at ?? evidence?.deadline ?? '') || at;
        lastOrders.set(id, Math.max(order, lastOrders.get(id) ?? 0));
        const transition = {
          at: iso(at),
          type,
          ...owner,
          reason,
          severity,
          id,
          labels,
          resolution,
          version,
          late,
          mode,
        };
        made.push({ order: lastOrders.get(id) ?? order, transition });
      }
    }
  };
  const { runtime, observer, checkIns } = await openSandbox({
    config: readingFromFixture(config),
    providers: [fixtureProvider(timeline)],
    table,
    clock,
    onCommit,
  });
  const ranks = new Map([...Object.keys(config.rules), ...Object.keys(config.jobs)].map((name, rank) => [name, rank]));

  /** What one tick makes, it makes side by side. It is listed by the time of its evidence, then as in the file. */
  const collect = (): void => {
    const rankOf = ({ rule, job }: Played): number => ranks.get(rule ?? job ?? '') ?? ranks.size;
    const labelsOf = ({ labels }: Played): string => Object.entries(labels).join();
    made.sort((a, b) => {
      const [x, y] = [a.transition, b.transition];
      return a.order - b.order || rankOf(x) - rankOf(y) || labelsOf(x).localeCompare(labelsOf(y), 'en');
    });
    for (const { transition } of made) played.push(transition);
    made = [];
    lastOrders.clear();
  };
  const tick = async (now: number): Promise<void> => {
    const { problems } = await observer.tick({ now });
    if (problems.length > 0) throw new Error(`the tick at ${iso(now)} failed: ${problems.join('; ')}`);
    collect();
  };
  let up = true;
  const happen = async (entry: Entry): Promise<void> => {
    clock.set(entry.at);
    if (entry.kind === 'observer') up = entry.up;
    if (entry.kind === 'replay') await tick(entry.tick);
    const job = entry.kind === 'check-in' ? runtime.config.jobs[entry.job] : undefined;
    if (entry.kind !== 'check-in' || !job) return;
    const { event: kind, rid, count, exitStatus, expectedAt, correlationId } = entry;
    await checkIns.record(job, { kind, rid, count, exitStatus, expectedAt, correlationId });
    collect();
  };

  const entries = timeline.filter(({ at, kind }) => at <= until && kind !== 'sample' && kind !== 'fault').reverse();
  // Rules and jobs start from `start`, even if that is not on a minute.
  for (let time = start; time <= until; time = floorTo(time, MINUTE) + MINUTE) {
    while ((entries.at(-1)?.at ?? Number.POSITIVE_INFINITY) <= time) await happen(entries.pop() as Entry);
    clock.set(time);
    if (up || time === start) await tick(time);
  }
  for (const entry of entries.reverse()) await happen(entry);
  return played;
}
