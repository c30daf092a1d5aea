import { messageOf } from '../domain/errors.ts';
import { iso } from '../domain/time.ts';
import type { Deployment } from '../remote/deployment.ts';
import { SWITCH } from '../runtime/kill-switch.ts';
import { type ActionOptions, actorOf } from './options.ts';
import { print, printError, printJson } from './output.ts';
import { connect } from './target.ts';

/** The kill switch holds one word, so that anyone can set it by hand. Who set it, and why, is kept beside it. */
const RECORD = `${SWITCH}-changed`;

interface Flip {
  paused: boolean;
  at: string;
  by: string;
  note: string | null;
}

export async function flip(paused: boolean, options: ActionOptions): Promise<void> {
  const { by, note = null } = actorOf(options);
  const parameters = await (await connect(options)).prepare({ create: false });
  const write = { secret: false, overwrite: true };
  await parameters.put(SWITCH, paused ? 'off' : 'on', write);
  const record: Flip = { paused, at: iso(Date.now()), by, note };
  await parameters
    .put(RECORD, JSON.stringify(record), write)
    .catch((error: unknown) => printError(`Note: the switch is set, but not who set it: ${messageOf(error)}`));

  if (options.json) printJson(record);
  else if (paused) print('Paused. Incidents are still recorded, and their messages are held until "tocsin resume".');
  else print('Resumed. Held messages go out in order, except for incidents that began and ended in the pause.');
}

/** Undefined if it cannot be had, or the switch has been set by hand since. */
export async function lastFlip(deployment: Deployment): Promise<Flip | undefined> {
  try {
    const [value, record] = await Promise.all([SWITCH, RECORD].map((name) => deployment.parameters.get(name)));
    return record && (record.changedAt ?? 0) >= (value?.changedAt ?? 0) ? JSON.parse(record.value) : undefined;
  } catch {
    return undefined;
  }
}
