import { messageOf } from '../domain/errors.ts';
import type { Clock } from '../io/clock.ts';
import type { Note, Notes } from '../store/notes.ts';
import { UnreadableRecord } from '../store/record.ts';
import { Cached } from './cached.ts';
import type { Parameters } from './parameters.ts';

export const SWITCH = 'notifications';

const ON = /^["']?(on|true|yes|1|enabled?)["']?$/i;

type Sighting = Note<'switch'>;

export interface SwitchState extends Sighting {
  /** The time up to which it is known to have been as it is. */
  knownUntil: number;
  /** What could not be read or recorded. Without the parameter, `paused` is the last value seen or, with none, true. */
  error?: string;
}

export class KillSwitch {
  private readonly parameters: Parameters;
  private readonly notes: Notes;
  private readonly clock: Clock;
  private readonly state: Cached<SwitchState>;
  private last?: Sighting;
  /** Whether the table has `last` too. */
  private recorded = false;

  constructor(parameters: Parameters, notes: Notes, clock: Clock) {
    this.parameters = parameters;
    this.notes = notes;
    this.clock = clock;
    this.state = new Cached(clock, () => this.load());
  }

  read(): Promise<SwitchState> {
    return this.state.get(this.parameters.freshFor);
  }

  private async load(): Promise<SwitchState> {
    const askedAt = this.clock.now();
    const parameter = await this.parameters.get(SWITCH).catch((error: unknown) => ({ error: messageOf(error) }));
    if (parameter && 'error' in parameter) return { ...(await this.lastSeen()), knownUntil: 0, ...parameter };

    const paused = parameter !== undefined && !ON.test(parameter.value.trim());
    const seen = { paused, changedAt: parameter?.changedAt, seenAt: this.clock.now() };
    const isSame = (other?: Sighting): boolean => other?.paused === paused && other.changedAt === seen.changedAt;
    if (this.last && this.recorded && isSame(this.last)) return { ...this.last, knownUntil: askedAt };

    // A slow reader must not put an older value on record over a newer one.
    const change = (note?: Sighting): Sighting | undefined =>
      isSame(note) || askedAt < (note?.seenAt ?? 0) ? undefined : after(note, seen);
    let error: string | undefined;
    const note = await this.notes.update('switch', change).catch((cause: unknown) => {
      // Sending without the note would let out what the pause suppresses. A damaged one must not stop every message.
      if (!paused && !(cause instanceof UnreadableRecord)) throw cause;
      error = messageOf(cause);
      return this.last;
    });
    this.recorded = error === undefined && isSame(note);
    this.last = after(note, seen);
    return { ...this.last, knownUntil: askedAt, error };
  }

  private async lastSeen(): Promise<Sighting> {
    const note = await this.notes.get('switch');
    const isNewer = this.last && !this.recorded && (this.last.seenAt ?? 0) >= (note?.seenAt ?? 0);
    return (isNewer ? this.last : note) ?? { paused: true };
  }
}

function after(before: Sighting | undefined, seen: Sighting & { seenAt: number }): Sighting {
  if (before?.paused === seen.paused) return { ...before, ...seen };
  const at = Math.min(seen.changedAt ?? seen.seenAt, seen.seenAt);
  return { ...before, ...seen, pause: seen.paused ? { from: at } : before?.pause && { ...before.pause, to: at } };
}
