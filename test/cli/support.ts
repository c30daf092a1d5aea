import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { project } from '../support/cli.ts';
import { listen } from '../support/server.ts';

/** A loopback server that lasts as long as the test. */
export async function service(handle = (_request, response) => response.end('ok')) {
  const server = await listen(handle);
  onTestFinished(server.close);
  return server;
}

/** A project with the webhook `ops` and the jobs `nightly` and `import-a` and `-b`. `respond` stands in for the receiver. */
export async function deployment(settings = {}, env = {}) {
  const self = { respond: undefined };
  const receiver = await service((request, response) =>
    (self.respond ?? (() => response.end('ok')))(request, response),
  );
  const config = {
    name: 'test',
    mode: 'live',
    notify: ['ops'],
    jobs: { nightly: { schedule: 'every 1h' }, import: { schedule: 'every 1h', tenants: ['a', 'b'] } },
    ...settings,
    destinations: { ops: { type: 'webhook', url: receiver.url, ...settings.destinations?.ops } },
  };
  const folder = project(config, env);
  const address = () => JSON.parse(readFileSync(join(folder.cwd, '.tocsin/serve.json'), 'utf8'));
  let keys = null;
  return Object.assign(self, folder, {
    config,
    receiver,
    address,
    /** Its keys as they first were. */
    keys: () => (keys ??= folder.json('keys')),
    async ping(path, body = undefined) {
      const reply = await fetch(`${address().url}/ping/${(await self.keys()).ping_key}/${path}`, {
        method: 'POST',
        body,
      });
      if (!reply.ok) throw new Error(`${reply.status} ${await reply.text()}`);
    },
    /** Calls `/v1` directly, which is quicker than a command. */
    async api(path) {
      const headers = { authorization: `Bearer ${(await self.keys()).read_token}` };
      return (await fetch(`${address().url}/v1${path}`, { headers })).json();
    },
    /** The different messages that the receiver got, like `['opened nightly']`. */
    told: () =>
      [...new Set(receiver.requests.map(({ body }) => body))]
        .map((body) => JSON.parse(body))
        .map(({ type, data }) => `${type.slice('incident.'.length)} ${data.incident.job ?? data.incident.rule}`),
  });
}

export function isAlive(pid) {
  try {
    // Where nothing reaps an orphan, it stays as a zombie.
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
