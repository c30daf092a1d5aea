import type { Config } from './config.ts';
import {
  applyObservation,
  eventOf,
  type Incident,
  type IncidentEvent,
  type Observation,
  type WatchRef,
} from './incident.ts';
import { LIMITS } from './limits.ts';
import { type Message, type MessageType, payloadOf, queueOf } from './message.ts';
import { isMuted, type Mute } from './mute.ts';
import { named, type Policy, policyOf, routesOf } from './policy.ts';

/**
 * The one record that decides for a series, a job or anything else that can be in trouble. Every change to its
 * incidents and every message about them is written on condition that this record has not changed.
 */
export interface Watch<State = unknown> extends WatchRef {
  /** The sequence number of its last message. */
  seq: number;
  /** When it was last written. */
  at: number;
  open: Record<string, Incident>;
  /** An episode that ended during catch-up before anyone was told: as it last was while open, and as it ended. */
  owed?: Record<string, [open: Incident, resolved: Incident]>;
  state: State;
}

export interface Surroundings {
  config: Config;
  now: number;
  lateAfter: number;
  mutes: Mute[];
  urlOf(incident: string): string;
}

export interface Change<State> {
  state: State;
  observations?: Observation[];
  /** More is about to be judged, so it is too soon to say which episodes are worth announcing. */
  more?: boolean;
  ack?: { slot: string; by: string; note?: string };
}

/** What one transaction must write. */
export interface Step<State> {
  watch: Watch<State>;
  incidents: { incident: Incident; events: IncidentEvent[] }[];
  messages: Message[];
  /** When the watch next has something to say with no new evidence. */
  attention: number;
  /** Some announcements did not fit, and need a step of their own. */
  overflow: boolean;
}

/** With these, and what a change adds of its own, a step stays within DynamoDB's 100 items. */
export const OBSERVATIONS_PER_STEP = 6;
const MESSAGES_PER_STEP = 50;
const MOST_TOLD = 2 * LIMITS.destinationsPerIncident;

export function newWatch<State>({ owner, id }: WatchRef, state: State): Watch<State> {
  return { owner, id, seq: 0, at: 0, open: {}, state };
}

export function isQuiet({ open, owed }: Watch): boolean {
  return Object.keys(open).length === 0 && owed === undefined;
}

/** Turns observations into transitions, and brings every destination up to date with them. */
export function step<State>(watch: Watch<State>, change: Change<State>, surroundings: Surroundings): Step<State> {
  const stepping = new Stepping(watch, surroundings);
  stepping.observe(change.observations ?? []);
  if (change.ack) stepping.acknowledge(change.ack);
  if (change.more) stepping.defer();
  else stepping.announce();
  return stepping.result(change.state);
}

class Stepping {
  private attention = Number.POSITIVE_INFINITY;
  private overflow = false;
  private seq: number;
  private readonly watch: Watch;
  private readonly around: Surroundings;
  private readonly policy: Policy | undefined;
  private readonly open: Map<string, Incident>;
  private readonly owed: Map<string, [Incident, Incident]>;
  private readonly changed = new Map<string, { incident: Incident; events: IncidentEvent[] }>();
  private readonly messages: Message[] = [];

  constructor(watch: Watch, around: Surroundings) {
    this.watch = watch;
    this.around = around;
    this.seq = watch.seq;
    this.policy = policyOf(around.config, watch.owner);
    this.open = new Map(Object.entries(watch.open).map(([slot, incident]) => [slot, { ...incident }]));
    this.owed = new Map(Object.entries(watch.owed ?? {}));
  }

  observe(observations: Observation[]): void {
    const { config, now, lateAfter } = this.around;
    const occasion = { deployment: config.name, now, lateAfter, policy: this.policy };
    // Of several changes to one incident in a step, destinations hear the last.
    const untold = new Set<string>();
    for (const seen of observations) {
      const before = this.open.get(seen.slot);
      const { incident, transition } = applyObservation(this.watch, before, seen, occasion) ?? {};
      if (!incident) continue;
      this.open.set(seen.slot, incident);
      const ending = 'resolution' in seen ? seen : undefined;
      if (transition || this.changed.has(incident.id)) {
        this.record(incident, transition && eventOf(incident, transition, ending?.by, ending?.note));
      }
      if (transition === 'changed') untold.add(seen.slot);
      if (!ending || !before) continue;

      this.open.delete(seen.slot);
      if (untold.delete(seen.slot)) this.tell('changed', before, before.told);
      this.tell('resolved', incident, incident.told);
      // One that was passed over, being muted or in shadow, ends untold. Nor is a person told of what they closed.
      if (before.unweighed && ending.resolution !== 'manual') this.owed.set(seen.slot, [before, incident]);
    }
    for (const [slot, incident] of this.open) if (untold.has(slot)) this.tell('changed', incident, incident.told);
  }

  acknowledge({ slot, by, note }: NonNullable<Change<unknown>['ack']>): void {
    const incident = this.open.get(slot);
    if (!incident || incident.ack) return;
    Object.assign(incident, { ack: { at: this.around.now, by }, updatedAt: this.around.now });
    this.record(incident, eventOf(incident, 'acked', by, note));
  }

  defer(): void {
    this.attention = 0;
  }

  /** Works from what is, not from what has just changed, so the end of a mute or of shadow needs no code of its own. */
  announce(): void {
    for (const [slot, [open, resolved]] of this.owed) {
      const routes = this.isMuted(resolved) ? [] : this.routesFor(open);
      if (!this.fits(2 * routes.length)) return;
      this.owed.delete(slot);
      if (routes.length === 0) continue;
      const ended = { ...resolved, told: routes };
      this.tell('opened', open, routes, ended);
      this.tell('resolved', ended, routes);
      this.record(ended);
    }
    for (const incident of this.open.values()) {
      if (this.policy?.mode === 'live' && incident.mode !== 'live')
        this.record(Object.assign(incident, { mode: 'live' }));
      incident.unweighed = undefined;
      const routes = this.routesFor(incident);
      const fresh = routes.filter((name) => !incident.told.includes(name)).slice(0, MOST_TOLD - incident.told.length);
      if (fresh.length > 0 && this.maySpeak(incident, fresh.length)) {
        incident.told = [...incident.told, ...fresh];
        this.tell('opened', incident, fresh);
        this.record(incident);
      }
      this.remind(incident, routes);
    }
  }

  result<State>(state: State): Step<State> {
    const { seq, messages, attention, overflow } = this;
    const owed = this.owed.size > 0 ? Object.fromEntries(this.owed) : undefined;
    const watch = { ...this.watch, seq, open: Object.fromEntries(this.open), owed, state };
    return { watch, incidents: [...this.changed.values()], messages, attention, overflow };
  }

  private remind(incident: Incident, routes: string[]): void {
    const every = this.policy?.remindEvery;
    const listeners = routes.filter((name) => incident.told.includes(name));
    if (!every || incident.ack || listeners.length === 0) return;
    if ((incident.toldAt ?? 0) + every <= this.around.now && this.maySpeak(incident, listeners.length)) {
      incident.reminders = (incident.reminders ?? 0) + 1;
      this.tell('reminder', incident, listeners);
    }
    this.attention = Math.min(this.attention, (incident.toldAt ?? 0) + every);
  }

  private maySpeak(incident: Incident, messages: number): boolean {
    if (!this.isMuted(incident)) return this.fits(messages);
    // A mute can be lifted at any moment.
    this.attention = 0;
    return false;
  }

  private fits(messages: number): boolean {
    if (this.messages.length + messages <= MESSAGES_PER_STEP) return true;
    this.attention = 0;
    this.overflow = true;
    return false;
  }

  private isMuted(incident: Incident): boolean {
    return isMuted(this.around.config, this.around.mutes, incident, this.around.now);
  }

  private routesFor(incident: Incident): string[] {
    return this.policy ? routesOf(this.around.config, this.policy, incident.severity) : [];
  }

  /** Queues a message about `incident` as it is, and notes that on `record`. */
  private tell(type: MessageType, incident: Incident, destinations: string[], record = incident): void {
    const { config, now, urlOf } = this.around;
    const present = destinations.filter((name) => named(config.destinations, name));
    if (present.length === 0) return;
    // Counting from the clock keeps the order when a calm watch is deleted and later made again.
    const seq = Math.max(this.seq + 1, Math.floor(now));
    this.seq = seq;
    record.toldAt = now;
    record.messages = [record.messages?.[0] ?? seq, seq];
    const payload = payloadOf(type, incident, config.name, urlOf(incident.id), now);
    const queue = queueOf(incident);
    const about = { id: payload.data.message_id, type, incident: incident.id, owner: this.watch.owner, queue, seq };
    for (const destination of present) {
      const after = this.messages.findLast((other) => other.queue === queue && other.destination === destination)?.seq;
      const delivery = { notBefore: 0, attempts: [], tries: 0, waited: 0 };
      this.messages.push({ ...about, destination, after, createdAt: now, payload, state: 'pending', ...delivery });
    }
  }

  private record(incident: Incident, event?: IncidentEvent): void {
    const events = this.changed.get(incident.id)?.events ?? [];
    incident.updatedAt = this.around.now;
    this.changed.set(incident.id, { incident, events: event ? [...events, event] : events });
  }
}
