import { randomUUID } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished } from 'vitest';
import { floorTo, iso, MINUTE } from '../../lib/domain/time.ts';
import { systemClock } from '../../lib/io/clock.ts';
import { Keys } from '../../lib/runtime/keys.ts';
import { SsmParameters } from '../../lib/runtime/ssm.ts';
import { project } from '../support/cli.ts';
import { listen } from '../support/server.ts';
import { startCloud } from './cloud.ts';
import { WATCHED } from './support.ts';

/** A deployment with one rule and one job. `more` gives keys to lay over its configuration. */
export async function deployTo(moto, more = () => ({})) {
  const cloud = await startCloud(moto);
  const samples = [];
  const source = await listen(({ url }, response) => {
    const query = new URL(url, 'http://source').searchParams;
    const wanted = samples.filter(({ window_end: end }) => end >= query.get('start') && end <= query.get('end'));
    response.end(JSON.stringify(wanted));
  });
  const receiver = await listen((_, response) => response.end());
  onTestFinished(() => Promise.all([source.close(), receiver.close()]));

  const base = {
    name: `t${randomUUID().slice(0, 8)}`,
    mode: 'live',
    notify: ['ops'],
    aws: { watched_accounts: [WATCHED] },
    providers: { app: { type: 'http', url: source.url } },
    destinations: { ops: { type: 'webhook', url: { secret: 'ops-url' } } },
    rules: { slow: { kind: 'threshold', provider: 'app', window: '1m', above: 2 } },
    jobs: { backup: { schedule: 'every 1d' } },
  };
  await cloud.deploy({ ...base, ...more(base, source.url) });
  await cloud.setParameter('secrets/ops-url', receiver.url);
  const keys = new Keys(new SsmParameters(base.name, { endpoint: moto.url }), systemClock);
  const key = async (name) => (await keys.valid(name))[0];

  return Object.assign(cloud, {
    /** A minute passes for each value that the rule is to read, and then the observer runs. */
    async tick(...values) {
      for (const value of values) {
        cloud.advance(1);
        samples.push({ window_end: iso(floorTo(cloud.now(), MINUTE)), value });
      }
      return cloud.fire('observer');
    },
    /** The real command line, with `--aws`. */
    tocsin: (...args) => project(cloud.config, cloud.environmentOf('operator')).run([...args, '--aws']),
    ping: async (path, init) => fetch(`${cloud.url}/ping/${await key('ping_key')}/${path}`, init),
    async api(path, body) {
      const headers = { authorization: `Bearer ${await key('api_token')}` };
      const init = { headers, method: body ? 'POST' : 'GET', body: body && JSON.stringify(body) };
      const reply = await fetch(`${cloud.url}/v1${path}`, init);
      expect(reply.status).toBe(200);
      return reply.json();
    },
    /** What the receiver has had, each with its signature checked. */
    async received() {
      const webhook = new Webhook(await key('signing_keys.ops'));
      return receiver.requests.map(({ body, headers }) => {
        const sent = new Date(headers['webhook-timestamp'] * 1000);
        expect(headers['webhook-signature']).toBe(webhook.sign(headers['webhook-id'], sent, body));
        return JSON.parse(body);
      });
    },
    told: async () => (await cloud.received()).map(({ type, data }) => `${type} ${data.incident.reason}`),
    metric: (name) => cloud.logs.filter((line) => name in line).map((line) => line[name]),
  });
}
