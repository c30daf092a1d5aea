import type { MiddlewareHandler } from 'hono';
import * as z from 'zod';
import { LIMITS } from '../domain/limits.ts';
import { iso } from '../domain/time.ts';
import { isSame } from '../runtime/keys.ts';
import { issuePass, PASS_LIFE } from '../runtime/links.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { defineRoute, Refusal } from './route.ts';
import { time } from './views.ts';

export const personsName = z.string().trim().min(1, 'give your name').max(LIMITS.nameLength);

/** The present token signs the link, so one that is being retired would outlive itself in the session. */
export function refuseRetiringToken({ keys }: Runtime): MiddlewareHandler {
  return async ({ req }, next) => {
    const [, former] = await keys.valid('api_token', true);
    if (former && isSame(req.header('authorization')?.split(' ').at(-1) ?? '', former))
      throw new Refusal(403, 'this API token has been rotated; use the one that "tocsin keys" prints now');
    await next();
  };
}

export const postSignInLink = defineRoute({
  method: 'POST',
  path: '/sign-in-links',
  summary: 'Make a short-lived link that signs a browser in to the pages.',
  input: z.object({
    by: personsName.describe("The name that the browser's actions are recorded under"),
    next: z.string().max(LIMITS.textLength).optional().describe('The page to go on to, like `/outbox`'),
  }),
  output: z.object({ url: z.string(), expires_at: time }),
  async handle({ keys, clock, url }, { by, next }) {
    const [apiToken] = await keys.valid('api_token', true);
    const now = clock.now();
    const query = new URLSearchParams({ pass: issuePass(apiToken, 'link', by, now), ...(next && { next }) });
    return { url: `${url}/sign-in?${query}`, expires_at: iso(now + PASS_LIFE.link) };
  },
});
