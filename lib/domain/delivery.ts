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
  /** The latest pause, as far as it is known to have lasted. */
  pause?: { from: number; to: number };
  /** Whether a mute holds it now and, with `since`, already did then. */
  isMuted(message: Message, since?: number): boolean;
}

/** `count` is how many from the head nothing holds. */
export type Plan = { action: 'send'; count: number } | { action: 'suppress'; messages: Message[]; why: string };

/** What to do next with one subject's waiting messages, oldest first. */
export function planQueue(queue: Message[], { paused, pause, isMuted }: Circumstances): Plan {
  const suppress = (messages: Message[], why: string): Plan => ({ action: 'suppress', messages, why });
  const inPause = ({ createdAt }: Message): boolean =>
    pause !== undefined && createdAt >= pause.from && createdAt <= pause.to;
  const endings = queue.filter(({ type }) => type === 'resolved');

  for (const ending of endings) {
    const muted = isMuted(ending, ending.createdAt);
    if (!muted && !inPause(ending)) continue;
    const own = queue.filter(({ incident }) => incident === ending.incident);
    const opening = own.find(({ type }) => type === 'opened');
    if (opening && own.every(({ tries }) => tries === 0)) {
      if (muted) return suppress(own, 'it ended while muted, before anyone was told');
      if (inPause(opening)) return suppress(own, 'it opened and ended while paused');
    }
    const news = own.filter(({ type, tries }) => muted && type === 'changed' && tries === 0);
    if (news.length > 0) return suppress(news, 'the incident ended while muted');
  }
  const hasNews = queue.some(({ type }) => type !== 'reminder');
  const stale = (hasNews ? queue : queue.slice(0, -1)).filter(({ type, tries }) => type === 'reminder' && tries === 0);
  if (stale.length > 0) return suppress(stale, 'another waiting message says as much');

  // What was announced is closed, muted or not.
  const ended = new Set(endings.map(({ incident }) => incident));
  for (const { type, tries, incident } of queue) if (type === 'opened' && tries === 0) ended.delete(incident);
  const held = queue.findIndex((message) => paused || (!ended.has(message.incident) && isMuted(message)));
  return { action: 'send', count: held < 0 ? queue.length : held };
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
