import { serve } from '@hono/node-server';
import { onTestFinished } from 'vitest';
import { project } from '../support/cli.ts';
import { MINUTE, T0 } from '../support/world.ts';

export const at = (minute) => new Date(T0 + minute * MINUTE).toISOString();

export const LAG = { kind: 'threshold', provider: 'app', window: '1m', above: 10 };

/** A world as the commands see a deployment. It has only the read token. */
export function apiOf(world) {
  return {
    async call(method, path, input = {}) {
      const query = new URLSearchParams(Object.entries(input).filter(([, value]) => value !== undefined));
      const headers = { authorization: `Bearer ${await world.key('read_token')}` };
      const reply = await world.app.request(`/v1${path}?${query}`, { method, headers });
      if (reply.status !== 200) throw new Error(`${reply.status} ${await reply.text()}`);
      return reply.json();
    },
  };
}

/** The whole configuration that `world.deploy(settings)` serves. */
export function fileOf(world, settings) {
  return {
    name: 'test',
    mode: 'live',
    notify: ['ops'],
    ...settings,
    providers: { app: { type: 'http', url: world.source.url }, ...settings.providers },
    destinations: { ops: { type: 'webhook', url: `${world.receiver.url}/ops` }, ...settings.destinations },
  };
}

export async function addressOf(world) {
  const { port } = await new Promise((resolve) => {
    const server = serve({ fetch: (request) => world.app.fetch(request), hostname: '127.0.0.1', port: 0 }, resolve);
    onTestFinished(() => void server.close());
  });
  return { url: `http://127.0.0.1:${port}`, token: await world.key('read_token') };
}

/** A project whose commands reach the world over HTTP. */
export async function projectOf(world, settings) {
  const { url, token } = await addressOf(world);
  return project(fileOf(world, settings), { TOCSIN_URL: url, TOCSIN_TOKEN: token });
}

/** One value a minute for each series, from minute 1. Null is no sample. */
export function feed(world, series, from = 1) {
  for (const [region, values] of Object.entries(series)) {
    for (const [index, value] of values.entries()) {
      if (value !== null) world.sample(from + index, { labels: { region }, value });
    }
  }
}

export const times = (length, value) => Array.from({ length }, () => value);
