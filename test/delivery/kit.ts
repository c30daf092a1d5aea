import { MemoryTable } from '../../lib/store/memory.ts';
import { lag } from '../rules/kit.ts';
import { startWorld } from '../support/world.ts';

const SETTINGS = {
  webhook: (url) => ({ url }),
  slack: (_url, name) => ({ url: { secret: name } }),
  teams: (_url, name) => ({ url: { secret: name } }),
  pagerduty: (url) => ({ url, routing_key: { secret: 'routing-key' } }),
};

export const ROUTING_KEY = '0123456789abcdef0123456789abcdef';

/** The rule `lag`, told to each of `destinations`, which are at `/<name>` of the world's receiver. */
export async function worldWith(destinations, rule = {}, more = {}, table = new MemoryTable()) {
  const settings = (world) => {
    world.secrets['routing-key'] = ROUTING_KEY;
    const entries = Object.entries(destinations).map(([name, { type = 'webhook', ...own }]) => {
      world.secrets[name] = `${world.receiver.url}/${name}`;
      return [name, { type, ...SETTINGS[type](world.secrets[name], name), ...own }];
    });
    const rules = { lag: { ...lag, no_data: 'ignore', ...rule } };
    return { notify: Object.keys(destinations), destinations: Object.fromEntries(entries), rules, ...more };
  };
  return Object.assign(await startWorld(settings, { table }), { settings });
}

/** Sweeps `times` times, `seconds` apart. */
export async function sweepEvery(world, seconds, times) {
  for (let n = 0; n < times; n++) {
    world.clock.set(world.clock.now() + seconds * 1000);
    await world.sweep();
  }
}

/** Answers `status` at `/<name>`, and accepts the rest. */
export const broken = (name, status) => (request, response) =>
  response.writeHead(request.url === `/${name}` ? status : 200).end('ok');

export const outbox = async (world, state = 'all') => (await world.api(`/outbox?state=${state}&limit=1000`)).messages;
