import { count } from '../../config/words.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { deleteMute, postAck, postMute, postResolve, postRetry } from '../action-routes.ts';
import { findIncident } from '../read-routes.ts';
import { Refusal, type Route, readInput } from '../route.ts';
import { muteScopes } from './incident-forms.ts';

/** What the pages' forms post to. Each goes through the route of `/v1` that does the same. */

type Form = Record<string, string>;

interface Action {
  /** Names the notice that the next page shows. */
  done: string;
  act(runtime: Runtime, form: Form): Promise<unknown>;
}

function call<Input, Output>(route: Route<Input, Output>, runtime: Runtime, given: object): Promise<Output> {
  return route.handle(runtime, readInput(route.input, given));
}

async function mute(runtime: Runtime, { id = '', scope = '', for: length, by, note }: Form): Promise<unknown> {
  const scopes = muteScopes(runtime, await findIncident(runtime, id));
  const chosen = scope ? scopes.find(({ name }) => name === scope) : scopes[0];
  if (!chosen) throw new Refusal(400, 'only the incidents of a present rule or job can be muted');
  return call(postMute, runtime, { ...chosen.selector, for: length, by, note });
}

async function resolve(runtime: Runtime, form: Form): Promise<void> {
  const { incident } = await call(postResolve, runtime, form);
  if (incident.resolution !== 'manual')
    throw new Refusal(409, `${incident.id} had already ended, so nothing was changed`);
}

async function retry(runtime: Runtime, { id, destination, by, note }: Form): Promise<void> {
  const { retried, refused } = await call(postRetry, runtime, { id, destination, by, note });
  if (retried.length + refused.length === 0) throw new Refusal(409, 'no message is dead any more');
  if (refused.length === 0) return;
  const whys = [...new Set(refused.map(({ why }) => why))].join('; ');
  throw new Refusal(409, `queued ${count(retried.length, 'message')} again and left ${refused.length} dead: ${whys}`);
}

export const ACTIONS: Record<string, Action> = {
  '/incidents/:id/ack': { done: 'ack', act: (runtime, form) => call(postAck, runtime, form) },
  '/incidents/:id/mute': { done: 'mute', act: mute },
  '/incidents/:id/resolve': { done: 'resolve', act: resolve },
  '/mutes/:id/lift': { done: 'unmute', act: (runtime, form) => call(deleteMute, runtime, form) },
  '/outbox/retry': { done: 'retry', act: retry },
};
