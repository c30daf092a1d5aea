import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import * as z from 'zod';
import { LIMITS } from '../domain/limits.ts';
import { isSame } from '../runtime/keys.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { deleteMute, postAck, postMute, postResolve, postResolveAll, postRetry } from './action-routes.ts';
import { getConfig, getDecision, getDecisions } from './change-routes.ts';
import { getIncident, getIncidents, getMutes, getOutbox, getRuns, getStatus } from './read-routes.ts';
import { Refusal, type Route, readInput } from './route.ts';
import { postSignInLink } from './sign-in-route.ts';

export const ROUTES: Route[] = [
  getIncidents,
  getIncident,
  getRuns,
  getOutbox,
  getMutes,
  getStatus,
  postAck,
  postResolve,
  postResolveAll,
  postMute,
  deleteMute,
  postRetry,
  postSignInLink,
  getConfig,
  getDecisions,
  getDecision,
];

/** Which of the deployment's tokens this is. */
export async function roleOf({ keys }: Runtime, token: string): Promise<'api_token' | 'read_token' | undefined> {
  const roles = ['api_token', 'read_token'] as const;
  for (const role of roles) if ((await keys.valid(role)).some((key) => isSame(token, key))) return role;
  const found = await Promise.all(roles.map((role) => keys.find(role, (key) => isSame(token, key) && role)));
  return found.find(Boolean);
}

/** Refuses a request that lacks a bearer token, or that would change something with the read token. */
export async function authorise(runtime: Runtime, c: Context): Promise<void> {
  const token = /^bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
  const role = token && (await roleOf(runtime, token));
  if (!role) {
    c.header('www-authenticate', 'Bearer');
    throw new Refusal(401, 'send "Authorization: Bearer" with a token that "tocsin keys" prints');
  }
  if (role === 'read_token' && !['GET', 'HEAD'].includes(c.req.method))
    throw new Refusal(403, 'the read token cannot change anything; use the API token');
}

export function v1Routes(runtime: Runtime): Hono {
  const app = new Hono();
  const tooLong = (): never => {
    throw new Refusal(413, `a request's body can have at most ${LIMITS.requestBytes} bytes`);
  };
  app.use(async (c, next) => {
    await authorise(runtime, c);
    c.header('cache-control', 'no-store');
    await next();
  });
  app.use(bodyLimit({ maxSize: LIMITS.requestBytes, onError: tooLong }));
  app.get('/openapi.json', async (c) => c.json((await import('./openapi.ts')).openApiDocument(ROUTES, runtime.url)));
  for (const { method, path, input, handle } of ROUTES) {
    app.on(method, path, async (c) => {
      const query = Object.entries(c.req.query()).filter(([, value]) => value !== '');
      const given = { ...Object.fromEntries(query), ...(method !== 'GET' && (await bodyOf(c))), ...c.req.param() };
      return c.json((await handle(runtime, readInput(input, given))) as object);
    });
  }
  return app;
}

async function bodyOf({ req }: Context): Promise<object> {
  try {
    return z.looseObject({}).parse(JSON.parse((await req.text()) || '{}'));
  } catch {
    throw new Refusal(400, 'the body must be a JSON object');
  }
}
