import { pageRoutes } from '../../lib/api/pages/routes.ts';
import { linkTo, ORIGIN } from './support.ts';

/** Every route that the app has, as `METHOD path`, read from the routers themselves. */
export function routesOf(world) {
  const all = [...world.app.routes, ...pageRoutes(world.runtime).routes];
  // Middleware is registered for all methods, on a wildcard.
  const handlers = all.filter(({ method, path }) => !(method === 'ALL' && path.endsWith('*')));
  return [...new Set(handlers.map(({ method, path }) => `${method} ${path}`))].sort();
}

/** Asks for a route of the night in `support.ts`, about the incident of `catalog-import`. */
export function ask(world, route, { headers = {}, query = '', form = {}, pingKey = 'no-key' } = {}) {
  const [method, pattern] = route.split(' ');
  const path = pattern
    .replace(':id', linkTo(world, 'catalog-import').id)
    .replace(':job', 'catalog-import')
    .replace('/ping/*', `/ping/${pingKey}/nightly-backup/log`);
  const fields = { by: 'on-call', name: 'on-call', note: 'a test', for: '1h', job: 'nightly-backup', ...form };
  const body = path.startsWith('/v1') ? JSON.stringify(fields) : new URLSearchParams(fields);
  const init = { method, headers: { origin: ORIGIN, ...headers }, body: /GET|HEAD/.test(method) ? undefined : body };
  return world.app.request(`${ORIGIN}${path}?${query}`, init);
}

/** Notes each request that the table's client sends, and how many items it read. */
export function spyOnTable({ table }) {
  const calls = [];
  const spy = (next, context) => async (args) => {
    const result = await next(args);
    const { ScannedCount, Responses = {}, Item } = result.output;
    calls.push({
      name: context.commandName,
      read: ScannedCount ?? (Item ? 1 : Object.values(Responses).flat().length),
    });
    return result;
  };
  table.client.middlewareStack.add(spy, { step: 'initialize' });
  return calls;
}
