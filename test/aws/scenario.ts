import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { Webhook } from 'standardwebhooks';

/** What the live check does to a deployment. `beat` is the time between its windows, in seconds. */

export const configFor = (name, witness, beat) => ({
  name,
  mode: 'live',
  notify: ['ops'],
  providers: { witness: { type: 'http', url: `${witness}/windows` } },
  destinations: { ops: { type: 'webhook', url: { secret: 'ops-url' } } },
  rules: { level: { kind: 'threshold', provider: 'witness', window: `${beat}s`, above: 1 } },
  jobs: { chore: { schedule: `every ${2 * beat}s`, grace: `${beat}s` } },
});

/** `tocsin(...args)` runs a command on the deployment at `url`, and gives what it printed. */
export async function runScenario({ tocsin, url, witness, beat, say = () => {}, signal = undefined }) {
  const keys = JSON.parse(await tocsin('keys', '--json'));
  const wait = (beats) => setTimeout(beats * beat * 1000, undefined, { signal });

  async function call(address, init) {
    const reply = await fetch(address, { ...init, signal: AbortSignal.timeout(35_000) });
    assert.equal(reply.status, 200);
    return reply;
  }
  const setLevel = (value) => call(`${witness}/level`, { method: 'POST', body: String(value) });

  async function until(what, check) {
    const began = Date.now();
    while (!(await check())) {
      assert.ok(Date.now() - began < 60_000 + 6000 * beat, `this did not happen: ${what}`);
      await wait(0.1);
    }
    say(`ok  ${what}, after ${Math.round((Date.now() - began) / 1000)} s`);
  }

  /** By message id, since delivery is at least once. Each is verified when first seen, while its timestamp is fresh. */
  const messages = new Map();
  async function told(reason) {
    for (const { body, headers } of await (await call(`${witness}/received`)).json()) {
      const id = headers['webhook-id'];
      if (!messages.has(id)) messages.set(id, new Webhook(keys.signing_keys.ops).verify(body, headers));
    }
    const incidents = [...messages.values()].map(({ data }) => data.incident);
    return incidents.filter((incident) => incident.reason === reason).map(({ resolution }) => resolution ?? 'open');
  }
  const hears = (what, reason, expected) =>
    until(what, async () => {
      const heard = (await told(reason)).slice(0, expected.length);
      assert.deepEqual(heard, expected.slice(0, heard.length));
      return heard.length === expected.length;
    });

  await until('ticks run', async () => (await fetch(`${url}/healthz`)).ok);

  await setLevel(2);
  await hears('a breach pages', 'breach', ['open']);
  await wait(2);
  assert.deepEqual(await told('breach'), ['open'], 'a lasting breach paged again');
  await setLevel(0);
  await hears('its recovery is announced', 'breach', ['open', 'recovered']);

  await hears('a missed run pages', 'missing', ['open']);
  await call(`${url}/ping/${keys.ping_key}/chore`);
  await hears('a check-in resolves it', 'missing', ['open', 'recovered']);

  await tocsin('pause');
  await wait(0.2);
  await setLevel(2);
  await until('a breach is recorded while paused', async () => {
    const reply = await call(`${url}/v1/incidents`, { headers: { authorization: `Bearer ${keys.read_token}` } });
    return (await reply.json()).incidents.some(({ reason }) => reason === 'breach');
  });
  await wait(2);
  assert.deepEqual(await told('breach'), ['open', 'recovered'], 'a message went out while paused');
  await tocsin('resume');
  await hears('it pages on resume', 'breach', ['open', 'recovered', 'open']);
}
