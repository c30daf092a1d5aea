import type { Attempt, Message } from './message.ts';
import { HOUR, MINUTE, SECOND } from './time.ts';

/** When a message may go, and what becomes of it. */

const BACKOFF = { first: SECOND, most: 5 * MINUTE };
const PATIENCE = 72 * HOUR;
const ATTEMPTS = { first: 5, most: 25 };

/** A `Retry-After` is honoured up to this, so that one wrong header cannot silence a destination for good. */
export const LONGEST_WAIT = 6 * HOUR;

export interface Circumstances {
  paused: boolean;
  /** The latest pause. It has no end while it lasts. */
  pause?: { from: number; to?: number };
  isMuted(message: Message): boolean;
}

export type Plan = { action: 'send' | 'hold' } | { action: 'suppress'; places: number[]; why: string };

/** What to do next with one subject's waiting messages, oldest first. */
export function planQueue(queue: Message[], { paused, pause, isMuted }: Circumstances): Plan {
  const placesOf = (test: (message: Message) => boolean): number[] =>
    queue.flatMap((each, at) => (test(each) ? at : []));
  const inPause = ({ createdAt }: Message): boolean =>
    pause !== undefined && createdAt >= pause.from && createdAt <= (pause.to ?? createdAt);

  for (const ending of queue.filter(({ type }) => type === 'resolved')) {
    const own = ({ incident }: Message): boolean => incident === ending.incident;
    const opening = queue.find((each) => own(each) && each.type === 'opened');
    const muted = isMuted(ending);
    if (opening && queue.every((each) => !own(each) || each.tries === 0)) {
      if (muted)
        return { action: 'suppress', places: placesOf(own), why: 'it ended while muted, before anyone was told' };
      if (inPause(opening) && inPause(ending))
        return { action: 'suppress', places: placesOf(own), why: 'it opened and ended while paused' };
    }
    const news = muted ? placesOf((each) => own(each) && each.type === 'changed' && each.tries === 0) : [];
    if (news.length > 0) return { action: 'suppress', places: news, why: 'the incident ended while muted' };
  }
  const stale = placesOf((each) => each.type === 'reminder' && each.tries === 0 && each !== queue.at(-1));
  if (stale.length > 0) return { action: 'suppress', places: stale, why: 'a later message says more' };
  return { action: paused || sendable(queue, isMuted) === 0 ? 'hold' : 'send' };
}

/** How many from the head no mute holds. What was announced is closed, muted or not. */
export function sendable(queue: Message[], isMuted: (message: Message) => boolean): number {
  const ended = new Set(queue.filter(({ type }) => type === 'resolved').map(({ incident }) => incident));
  const held = queue.findIndex((message) => !ended.has(message.incident) && isMuted(message));
  return held < 0 ? queue.length : held;
}

/** Records that an attempt has begun, and keeps others off the message until `leaseUntil`. */
export function begin(message: Message, attempt: Attempt, leaseUntil: number): Message {
  const { attempts, tries } = message;
  const kept = attempts.length < ATTEMPTS.most ? attempts : attempts.toSpliced(ATTEMPTS.first, 1);
  return { ...message, attempts: [...kept, attempt], tries: tries + 1, notBefore: leaseUntil };
}

export function conclude(message: Message, result: Omit<Attempt, 'at'>, retryAfter: number, now: number): Message {
  const attempts = message.attempts.with(-1, { at: now, ...message.attempts.at(-1), ...result });
  if (result.result === 'delivered') return { ...message, attempts, state: 'delivered', finishedAt: now };
  if (result.result === 'rejected')
    return finish({ ...message, attempts }, 'dead', `refused for good: ${result.error}`, now);
  if (message.waited >= PATIENCE)
    return finish({ ...message, attempts }, 'dead', `undelivered after 72 hours: ${result.error}`, now);
  // Doubling the time waited so far doubles each wait.
  const wait = Math.max(Math.min(message.waited + BACKOFF.first, BACKOFF.most), retryAfter);
  return { ...message, attempts, notBefore: now + wait, waited: message.waited + wait };
}

export function finish(message: Message, state: 'dead' | 'suppressed', why: string, now: number): Message {
  return { ...message, state, why, finishedAt: now };
}

export function revive(message: Message): Message {
  return { ...message, state: 'pending', notBefore: 0, waited: 0, finishedAt: undefined, why: undefined };
}
