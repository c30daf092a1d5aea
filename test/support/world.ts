import { randomUUID } from 'node:crypto';
import { afterAll, onTestFinished } from 'vitest';
import { createApp } from '../../lib/api/app.ts';
import { builtInAdapters } from '../../lib/config/adapters.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { VirtualClock } from '../../lib/io/virtual-clock.ts';
import { Engine } from '../../lib/local/engine.ts';
import { openLocalTable } from '../../lib/local/table.ts';
import { Observer } from '../../lib/observer/observer.ts';
import { MemoryParameters } from '../../lib/runtime/parameters.ts';
import { openRuntime } from '../../lib/runtime/runtime.ts';
import { Sender } from '../../lib/sender/sender.ts';
import { listen } from './server.ts';

export const MINUTE = 60_000;
export const T0 = Date.parse('2027-03-01T10:00:00Z');

let engine = null;
afterAll(async () => (await engine)?.stop());

/** A new table on this test file's embedded engine. */
export async function newTable(options = undefined) {
  engine ??= Engine.start();
  const { endpoint } = await engine;
  return Object.assign(await openLocalTable(endpoint, `t-${randomUUID()}`, options), { endpoint });
}

/**
 * The real observer, sender and API on the embedded engine and a virtual clock that starts at `T0`.
 *
 * `settings` is laid over a live configuration that has the `http` provider `app` and the webhook `ops`, both on
 * loopback. `app` serves `world.samples`, unless `world.provider` is set to a handler. Any path of `world.receiver.url`
 * is accepted, unless `world.respond` is set to a handler. `settings` may be a function of the world.
 */
export async function startWorld(settings = {}, { table = undefined, start = T0 } = {}) {
  const clock = new VirtualClock(start);
  const world = {
    clock,
    table: table ?? (await newTable()),
    parameters: new MemoryParameters(clock.now),
    secrets: {},
    logs: [],
    samples: [],
    provider: undefined,
    respond: undefined,
    /** The bodies that the receiver answered with a 2xx, parsed, each with its `path`. */
    accepted: [],

    /** Starts new processes on the same table, as a deploy or a restart does. */
    async deploy(changed = settings) {
      const given = typeof changed === 'function' ? changed(world) : changed;
      const config = await parseConfig({
        name: 'test',
        mode: 'live',
        notify: ['ops'],
        ...given,
        providers: { app: { type: 'http', url: world.source.url }, ...given.providers },
        destinations: { ops: { type: 'webhook', url: `${world.receiver.url}/ops` }, ...given.destinations },
      });
      world.runtime = await openRuntime({
        config,
        adapters: builtInAdapters(),
        table: world.table,
        parameters: world.parameters,
        fetchSecret: async (name) =>
          world.secrets[name] ?? Promise.reject(new Error(`the secret "${name}" is not set`)),
        url: 'http://tocsin.test',
        log: (level, message, fields) => world.logs.push({ level, message, ...fields }),
        clock,
      });
      world.observer = new Observer(world.runtime);
      world.sender = new Sender(world.runtime);
      world.app = createApp(world.runtime);
    },

    /** Moves the clock to this many minutes after `T0`. */
    at(minute) {
      clock.set(T0 + Math.round(minute * MINUTE));
      return world;
    },

    /** A sample for the window that ends this many minutes after `T0`. */
    sample(minute, fields) {
      world.samples.push({ window_end: new Date(T0 + minute * MINUTE).toISOString(), ...fields });
    },

    tick: (options = undefined) => world.observer.tick(options),
    sweep: () => world.sender.sweep(),

    /** A tick and a sweep at each minute from `from` to `to`. */
    async run(from, to = from) {
      for (let minute = from; minute <= to; minute++) {
        await world.at(minute).tick();
        await world.sweep();
      }
    },

    setSwitch: (value) => world.parameters.put('notifications', value, { overwrite: true }),
    key: async (name) => (await world.runtime.keys.valid(name, true))[0],

    /** `ping('job/fail?count=0')`. */
    ping: async (path, init = undefined) => world.app.request(`/ping/${await world.key('ping_key')}/${path}`, init),

    /** A GET of `/v1<path>` or, with a body, a POST. Returns the JSON, and throws unless the status is 200. */
    async api(path, body = undefined, method = body ? 'POST' : 'GET') {
      const headers = { authorization: `Bearer ${await world.key('api_token')}` };
      const reply = await world.app.request(`/v1${path}`, { method, headers, body: body && JSON.stringify(body) });
      if (reply.status !== 200) throw new Error(`${reply.status} ${(await reply.json()).error}`);
      return reply.json();
    },

    incidents: async (state = 'all') => (await world.api(`/incidents?state=${state}&limit=1000`)).incidents,

    /** What a destination has accepted, like `['opened breach', 'resolved recovered']`. */
    told: (path = '/ops') =>
      world.accepted
        .filter((body) => body.path === path)
        .map(
          ({ type, data }) => `${type.slice('incident.'.length)} ${data.incident.resolution ?? data.incident.reason}`,
        ),
  };

  world.source = await listen((request, response) => {
    if (world.provider) return world.provider(request, response);
    const query = new URL(request.url, 'http://source').searchParams;
    const wanted = world.samples.filter(
      ({ window_end }) => window_end >= query.get('start') && window_end <= query.get('end'),
    );
    response.end(JSON.stringify(wanted));
  });
  world.receiver = await listen(async (request, response) => {
    const end = response.end.bind(response);
    response.end = (...args) => {
      if (response.statusCode < 300) world.accepted.push({ ...JSON.parse(request.body), path: request.url });
      return end(...args);
    };
    return world.respond ? world.respond(request, response) : response.end('ok');
  });
  onTestFinished(() => Promise.all([world.source.close(), world.receiver.close()]));
  await world.deploy();
  return world;
}
