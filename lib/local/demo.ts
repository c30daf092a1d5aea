import { EventEmitter, once } from 'node:events';
import { Hono } from 'hono';
import { Webhook } from 'standardwebhooks';
import { namedAddress } from '../client/address.ts';
import { watch } from '../client/index.ts';
import { parseConfig } from '../config/load.ts';
import type { Config } from '../domain/config.ts';
import type { Payload } from '../domain/payload.ts';
import { formatDuration, MINUTE, SECOND } from '../domain/time.ts';
import { systemClock } from '../io/clock.ts';
import { DeliveryService, host, WINDOW } from './demo-service.ts';
import { type ServeOptions, serve } from './serve.ts';

export interface DemoOptions extends Pick<ServeOptions, 'data' | 'port' | 'log' | 'onCommit'> {
  /** Tells what the sample service, jobs and receiver do. */
  narrate(who: string, what: string): void;
}

export interface Demo {
  url: string;
  token: string;
  /** A POST here makes the sample service fail and recover again. */
  outageUrl: string;
  /** Resolves when the first outage is over and both jobs have been reported. */
  play(): Promise<void>;
  stop(): Promise<void>;
}

const RULE = 'delivery-failures';
/** An outage ends once it has been reported. If it is not, as under a pause or a mute, it ends after this. */
const PATIENCE = 12 * SECOND;

function configFor(base: string): Promise<Config> {
  const failures = { kind: 'failures', counts: 'final-outcomes', min_attempts: 3, min_failures: 3 };
  return parseConfig({
    name: 'demo',
    mode: 'live',
    notify: ['ops'],
    retention: '1d',
    providers: { service: { type: 'http', url: `${base}/windows` } },
    destinations: { ops: { type: 'webhook', url: `${base}/webhook` } },
    rules: { [RULE]: { ...failures, provider: 'service', window: formatDuration(WINDOW), no_data_after: 5 } },
    jobs: {
      'catalog-import': { schedule: 'every 1m', min_results: 1 },
      'nightly-backup': { schedule: 'every 8s', grace: '1s' },
    },
  });
}

/** The runtime of `serve`, with something real to watch and someone to tell. */
export async function startDemo({ narrate, ...options }: DemoOptions): Promise<Demo> {
  const service = new DeliveryService();
  const heard = new EventEmitter();
  const hear = (what: string): Promise<unknown> =>
    once(heard, what, { signal: AbortSignal.timeout(PATIENCE) }).catch(() => undefined);

  async function outage(): Promise<void> {
    if (service.carrierIsDown) return;
    service.carrierIsDown = true;
    narrate('service', 'the SMS carrier is down, and deliveries are failing');
    await hear(`incident.opened ${RULE}`);
    await systemClock.sleep(SECOND);
    service.carrierIsDown = false;
    narrate('service', 'the carrier is back');
    await hear(`incident.resolved ${RULE}`);
  }

  const app = new Hono()
    .route('/', service.routes)
    .post('/outage', (c) => {
      void outage();
      return c.text('The carrier is down. Watch the terminal of the demo.\n');
    })
    .post('/webhook', async (c) => {
      const [key] = await (await starting).runtime.keys.valid('signing_keys.ops');
      // It throws unless the signature is right.
      const { type, data } = new Webhook(key).verify(await c.req.text(), c.req.header()) as Payload;
      const about = data.incident.rule ?? data.incident.job ?? 'Tocsin';
      narrate('receiver', `webhook verified with standardwebhooks: ${type} for ${about} (${data.message_id})`);
      heard.emit(`${type} ${about}`);
      return c.body(null, 204);
    });
  const base = await host(app);
  const starting = serve({ ...options, config: await configFor(base), tick: SECOND / 2 });
  const { url, runtime, stop } = await starting;
  const stopped = new AbortController();
  service.run(base, stopped.signal);

  async function importNothing(): Promise<void> {
    const job = namedAddress(url, (await runtime.keys.valid('ping_key'))[0], 'catalog-import');
    await watch(() => [], { job, count: (rows) => rows.length });
  }

  return {
    url,
    token: (await runtime.keys.valid('api_token'))[0],
    outageUrl: `${base}/outage`,
    async play() {
      narrate('job', 'nightly-backup is due in 8s, and nothing will start it');
      const missed = hear('incident.opened nightly-backup');
      await systemClock.sleep(WINDOW);
      await Promise.all([outage(), missed]);

      narrate('job', 'catalog-import runs, throws nothing, and imports 0 rows');
      await Promise.all([hear('incident.opened catalog-import'), importNothing()]);
      const timer = setInterval(() => importNothing().catch(runtime.report), MINUTE);
      stopped.signal.addEventListener('abort', () => clearInterval(timer));
    },
    stop() {
      stopped.abort();
      return stop();
    },
  };
}
