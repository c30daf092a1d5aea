import { Hono } from 'hono';
import { InputError } from '../domain/errors.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { UnreadableRecord } from '../store/record.ts';
import { pingRoutes } from './ping.ts';
import { Refusal } from './route.ts';
import { readPulse } from './status.ts';
import { v1Routes } from './v1.ts';

export function createApp(runtime: Runtime): Hono {
  return new Hono()
    .route('/ping', pingRoutes(runtime))
    .route('/v1', v1Routes(runtime))
    .get('/healthz', async (c) => ((await readPulse(runtime)).late ? c.text('late', 503) : c.text('OK')))
    .get('/readyz', async (c) => {
      // What a check-in needs: the keys and the table.
      await Promise.all([runtime.keys.valid('ping_key'), runtime.store.notes.get('switch')]);
      return c.text('OK');
    })
    .notFound((c) => c.json({ error: 'there is no such route' }, 404))
    .onError((error, c) => {
      if (error instanceof Refusal) return c.json({ error: error.message }, error.status);
      if (error instanceof InputError) return c.json({ error: error.message }, 400);
      runtime.report(error);
      if (error instanceof UnreadableRecord && c.req.path.startsWith('/v1/'))
        return c.json({ error: error.message }, 500);
      return c.json({ error: 'Tocsin could not do that; try again, and see its log' }, 503);
    });
}
