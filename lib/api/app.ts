import { Hono } from 'hono';
import { InputError } from '../domain/errors.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { UnreadableRecord } from '../store/record.ts';
import { pingRoutes } from './ping.ts';
import { Refusal } from './route.ts';
import { postSignInLink, refuseRetiringToken } from './sign-in-route.ts';
import { readPulse } from './status.ts';
import { authorise, v1Routes } from './v1.ts';

export function createApp(runtime: Runtime): Hono {
  // Loaded when first asked for, so that a check-in's cold start does not pay for them.
  let pages: Hono | undefined;
  const answerWithPage = async (request: Request): Promise<Response> => {
    pages ??= (await import('./pages/routes.ts')).pageRoutes(runtime);
    return pages.fetch(request);
  };

  return new Hono()
    .route('/ping', pingRoutes(runtime))
    .post(`/v1${postSignInLink.path}`, refuseRetiringToken(runtime))
    .route('/v1', v1Routes(runtime))
    .get('/metrics', async (c) => {
      await authorise(runtime, c);
      return (await import('./metrics.ts')).answerScrape(runtime, c);
    })
    .get('/healthz', async (c) => ((await readPulse(runtime)).late ? c.text('late', 503) : c.text('OK')))
    .get('/readyz', async (c) => {
      // What a check-in needs: the keys and the table.
      await Promise.all([runtime.keys.require(), runtime.store.notes.get('switch')]);
      return c.text('OK');
    })
    .notFound((c) =>
      /^\/(v1|ping)(\/|$)/.test(c.req.path)
        ? c.json({ error: 'there is no such route' }, 404)
        : answerWithPage(c.req.raw),
    )
    .onError((error, c) => {
      if (error instanceof Refusal) return c.json({ error: error.message }, error.status);
      if (error instanceof InputError) return c.json({ error: error.message }, 400);
      runtime.report(error);
      if (error instanceof UnreadableRecord && c.req.path.startsWith('/v1/'))
        return c.json({ error: error.message }, 500);
      return c.json({ error: 'Tocsin could not do that; try again, and see its log' }, 503);
    });
}
