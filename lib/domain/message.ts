import { digest } from './hash.ts';
import { type Incident, subjectOf, type TransitionType, viewOf } from './incident.ts';
import type { Payload } from './payload.ts';
import type { Owner } from './policy.ts';
import { iso } from './time.ts';

export type MessageType = TransitionType | 'reminder';
export type MessageState = 'pending' | 'delivered' | 'dead' | 'suppressed';

/** Written before the request is made. One that has no `result` was cut short, and may have arrived. */
export interface Attempt {
  at: number;
  result?: 'delivered' | 'retry' | 'rejected';
  status?: number;
  error?: string;
  receipt?: string;
  /** How many messages went as one. */
  digest?: number;
}

/** One transition for one destination. */
export interface Message {
  id: string;
  type: MessageType;
  incident: string;
  owner: Owner;
  destination: string;
  /** Its subject's queue, and its place there. */
  queue: string;
  seq: number;
  /** The message before it, if both were written at once: a read may see either without the other. */
  after?: number;
  createdAt: number;
  payload: Payload;
  state: MessageState;
  /** The end of its backoff, or of the lease of an attempt under way. */
  notBefore: number;
  /** The first few attempts and the latest, and the number of all. */
  attempts: Attempt[];
  tries: number;
  /** The time that it has spent in backoff. Time held by a pause or a mute is not part of it. */
  waited: number;
  finishedAt?: number;
  /** Why it is dead or suppressed. */
  why?: string;
  /** Who last queued it again when it was dead. */
  retried?: { at: number; by: string; note?: string };
}

export function queueOf({ watch, slot }: Incident): string {
  return digest(subjectOf(watch, slot), 16);
}

export function payloadOf(
  type: MessageType,
  incident: Incident,
  deployment: string,
  url: string,
  now: number,
): Payload {
  const reminder = type === 'reminder';
  return {
    type: `incident.${type}`,
    timestamp: iso(now),
    data: {
      schema: 1,
      message_id: `${incident.id}:${type}:${incident.version}${reminder ? `:${incident.reminders}` : ''}`,
      deployment,
      late: incident.late && !reminder,
      incident: viewOf(incident, url),
      evidence: incident.evidence,
    },
  };
}
