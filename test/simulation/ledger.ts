import { inflateRawSync } from 'node:zlib';
import { T0, type Timeline } from './timeline.ts';

/** The oracle's own account of what was committed. It reads items as plain JSON, and uses nothing of the product. */

export const bodyOf = ({ body }) => JSON.parse(typeof body === 'string' ? body : inflateRawSync(body).toString());
const nameOf = ({ pk, sk }) => `${pk} ${sk}`;

export class Ledger {
  /** By id, in the order of opening. `transitions` have `recordedAt`, which is true time. */
  readonly incidents = new Map();
  /** By destination and id, in the order of writing. */
  readonly messages = new Map();
  /** Each gap that was ever on record. */
  readonly gaps = [];
  /** When the kill switch was put on record, and as what. */
  readonly switches = [];
  /** Items that a later release has added to, and items that cannot be read, by name. */
  readonly newer = new Set<string>();
  readonly damaged = new Map();
  private readonly timeline: Timeline;

  constructor(timeline: Timeline) {
    this.timeline = timeline;
  }

  about(subject: string) {
    return [...this.incidents.values()].filter((incident) => incident.subject === subject);
  }

  queueOf({ destination, incident }) {
    const same = (other) => other.destination === destination && other.incident.subject === incident.subject;
    return [...this.messages.values()].filter(same);
  }

  commit(writes, { release }): void {
    for (const write of writes) this.keepsWhatItFound(write);
    const written = (type: string) =>
      writes.filter(({ kind, item }) => kind === 'put' && item.type === type).map(({ item }) => [bodyOf(item), item]);
    const moved = written('incident').flatMap(([story, item]) => this.incident(story, item, release));
    const fresh = written('message').flatMap(([message, item]) => this.message(message, item));
    for (const [{ rules }] of written('cursors'))
      for (const [rule, { gaps = [] }] of Object.entries(rules))
        this.gaps.push(...gaps.map((gap) => ({ rule, ...gap })));
    for (const [{ paused }] of written('switch')) this.switches.push({ at: this.timeline.now, paused });

    for (const incident of moved) {
      const told = incident.messages.filter((message) => message.type === 'opened' && !fresh.includes(message));
      for (const { destination } of told) {
        const hears = fresh.some((each) => each.destination === destination && each.version === incident.version);
        this.timeline.check(1, hears, `version ${incident.version} of ${incident.id} has no message to ${destination}`);
      }
    }
    const past = fresh.filter(({ type, incident }) => type === 'opened' && incident.state === 'resolved');
    for (const { incident } of past) {
      const alone = past.every((other) => other.incident === incident || other.incident.subject !== incident.subject);
      this.timeline.check(4, alone, `several finished episodes of ${incident.subject} were announced at once`);
    }
  }

  private keepsWhatItFound({ kind, item }): void {
    const { timeline } = this;
    const name = nameOf(item);
    timeline.check(8, kind === 'check' || !this.damaged.has(name), `${name} could not be read, and was written over`);
    if (kind === 'delete') this.newer.delete(name);
    if (kind !== 'put') return;
    timeline.check(8, item.schema >= 1, `${name} has no schema number`);
    const kept = !this.newer.has(name) || (item.schema === 2 && item.added && bodyOf(item).added);
    timeline.check(8, kept, `${name} lost what a later release had added`);
  }

  /** Returns the incident if it has made a transition. */
  private incident(story, item, release) {
    const { timeline } = this;
    const { id, watch, labels, reason, state, version } = story;
    const about = watch.owner.kind === 'job' ? 'runs' : reason;
    const subject = [watch.owner.key, labels.series, about].filter(Boolean).join(' ');
    const fresh = { id, subject, owner: watch.owner.key, label: labels.series, about, transitions: [], messages: [] };
    const incident = this.incidents.get(id) ?? fresh;
    const transitions = story.events.filter(({ type }) => type !== 'acked');
    const known = incident.transitions.length;
    const kept = incident.transitions.every(
      ({ type, at }, n) => transitions[n]?.type === type && transitions[n].at === at,
    );
    timeline.check(1, kept, `the story of ${id} was rewritten`);
    timeline.check(1, incident.state !== 'resolved' || state === 'resolved', `${id} was reopened`);
    const counted = version === transitions.length && transitions.every((each, n) => each.version === n + 1);
    timeline.check(1, counted, `the versions of ${id} do not count its transitions`);
    timeline.check(5, state !== 'open' || item.ttl === undefined, `${id} is open, and will expire`);
    for (const transition of transitions.slice(known)) {
      const { type, resolution, evidence } = transition;
      const window = evidence.window_end && (Date.parse(evidence.window_end) - T0) / 60_000;
      incident.transitions.push({ ...transition, window, recordedAt: timeline.now, release });
      timeline.note(`= ${subject}: ${id} ${type} ${resolution ?? transition.reason} ${window ?? evidence.run ?? ''}`);
    }
    const { resolution, firstSeen, resolvedAt } = story;
    this.incidents.set(id, Object.assign(incident, { state, version, resolution, firstSeen, resolvedAt }));
    const others = this.about(subject).filter((other) => other !== incident && other.state === 'open');
    timeline.check(1, known > 0 || others.length === 0, `${subject} has two incidents open`);
    return transitions.length > known ? [incident] : [];
  }

  /** Returns the message if it is new. */
  private message({ id, type, destination, payload, state, why, tries, attempts }, item) {
    const { timeline } = this;
    const key = `${destination} ${id}`;
    const text = JSON.stringify(payload);
    const known = this.messages.get(key);
    timeline.check(
      5,
      ['delivered', 'suppressed'].includes(state) || !item.ttl,
      `${key} is undelivered, and will expire`,
    );
    if (known) {
      timeline.check(1, known.text === text && (tries > 0 || known.tries === 0), `${key} was written a second time`);
      timeline.check(
        5,
        !['delivered', 'suppressed'].includes(known.state),
        `${key} changed after it was ${known.state}`,
      );
      if (known.state !== state) timeline.note(`= ${key} is ${state} ${why ?? ''}`);
      if (tries > 0) known.begunAt ??= timeline.now;
      if (attempts.at(-1)?.result) known.answeredAt = timeline.now;
      Object.assign(known, { state, tries, finishedAt: timeline.now });
      return [];
    }
    const { id: about, version } = payload.data.incident;
    const incident = this.incidents.get(about);
    timeline.check(1, version <= incident?.version, `${key} tells of a transition that is not on record`);
    timeline.check(5, id.startsWith(`${about}:${type}:${version}`), `${key} is not named after what it tells`);
    if (!incident) return [];
    const message = { key, type, destination, incident, version, text, state, tries, at: timeline.now, requests: [] };
    const again = type === 'opened' && incident.messages.some((other) => other.destination === destination);
    timeline.check(1, !again, `${destination} is told twice that ${about} opened`);
    this.messages.set(key, message);
    incident.messages.push(message);
    return [message];
  }
}
