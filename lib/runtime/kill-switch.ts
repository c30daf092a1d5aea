import { messageOf } from '../domain/errors.ts';
import type { Clock } from '../io/clock.ts';
import type { Note, Notes } from '../store/notes.ts';
import { Cached } from './cached.ts';
import type { Parameters } from './parameters.ts';

export const SWITCH = 'notifications';

const ON = /^["']?(on|true|yes|1|enabled?)["']?$/i;

export interface SwitchState extends Note<'switch'> {
  /** Why the parameter could not be read. `paused` is then the last value seen or, with none, true. */
  error?: string;
}

export class KillSwitch {
  private readonly parameters: Parameters;
  private readonly notes: Notes;
  private readonly clock: Clock;
  private readonly state: Cached<SwitchState>;
  private last?: Note<'switch'> & { changedAt?: number };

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
    const parameter = await this.parameters.get(SWITCH).catch((error: unknown) => ({ error: messageOf(error) }));
    if (parameter && 'error' in parameter) return { paused: true, ...(await this.notes.get('switch')), ...parameter };

    const paused = parameter !== undefined && !ON.test(parameter.value.trim());
    const changedAt = parameter?.changedAt;
    if (this.last?.paused === paused && this.last.changedAt === changedAt) return this.last;
    const at = Math.min(changedAt ?? Number.POSITIVE_INFINITY, this.clock.now());
    const note = await this.notes.update('switch', (seen) => {
      if (seen?.paused === paused) return undefined;
      return { ...seen, paused, pause: paused ? { from: at } : seen?.pause && { ...seen.pause, to: at } };
    });
    this.last = { ...note, paused, changedAt };
    return this.last;
  }
}
