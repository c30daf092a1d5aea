import * as z from 'zod';
import type { Config, Maintenance } from '../domain/config.ts';
import type { Incident } from '../domain/incident.ts';
import type { Message } from '../domain/message.ts';
import { isMuted, type Mute, silencer } from '../domain/mute.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** Why nobody is being told. A listing says so only if asked, since that takes further reads. */

export const explain = z.stringbool().default(false).describe('Add `held` to each entry');
export const heldSchema = z.enum(['paused', 'muted']).nullable().optional().describe('With `explain=true`');
export type Held = z.infer<typeof heldSchema>;

/** The end of what was announced is told even under a mute. */
export function muteOn(config: Config, mutes: Mute[], message: Message, now: number): Mute | Maintenance | undefined {
  const target = { owner: message.owner, labels: message.payload.data.incident.labels };
  return message.type === 'resolved' ? undefined : silencer(config, mutes, target, now);
}

export async function incidentHolds({ config, store, clock, report }: Runtime): Promise<(incident: Incident) => Held> {
  const now = clock.now();
  const mutes = await store.mutes.after(now, report);
  return (incident) => (incident.state === 'open' && isMuted(config, mutes, incident, now) ? 'muted' : null);
}

export async function messageHolds(runtime: Runtime): Promise<(message: Message) => Held> {
  const { config, store, killSwitch, clock, report } = runtime;
  const now = clock.now();
  const [mutes, { paused }] = await Promise.all([store.mutes.after(now, report), killSwitch.read()]);
  return (message) => {
    if (message.state !== 'pending') return null;
    if (paused) return 'paused';
    return muteOn(config, mutes, message, now) ? 'muted' : null;
  };
}
