import { html } from 'hono/html';
import { count } from '../../config/words.ts';
import type { Attempt, Message } from '../../domain/message.ts';
import type { Mute } from '../../domain/mute.ts';
import { muteOn } from '../holds.ts';
import { muteText } from './incident-forms.ts';
import { ago, type Content, type Html, sentence, statusFor } from './parts.ts';
import type { Visit } from './visit.ts';

/** How far a message has got, in words. */

export function attemptText({ result, status, error }: Attempt): string {
  if (!result) return 'No answer is recorded; it may have arrived';
  return error ?? (status ? `HTTP ${status}` : '');
}

export function messageStatus({ state }: Message): Html {
  return statusFor(state === 'pending' ? 'waiting' : state);
}

/** Why it has not been delivered. */
export function holdUp({ runtime, now }: Visit, message: Message, paused: boolean, mutes: Mute[]): Content {
  const { state, why, tries, attempts, notBefore } = message;
  const last = attempts.at(-1);
  const tried = last && `Tried ${count(tries, 'time')}. Last: ${attemptText(last)}.`;
  if (state !== 'pending') return [why && `${sentence(why)} `, last && `Tried ${count(tries, 'time')}.`];
  if (paused) return ['Held while notifications are paused. ', tried];
  const mute = muteOn(runtime.config, mutes, message, now);
  if (mute) return html`Muted ${muteText(mute, now)}. ${tried}`;
  if (!tried) return 'Not tried yet.';
  return html`${tried} Next try ${notBefore > now ? ago(notBefore, now) : 'is due'}.`;
}
