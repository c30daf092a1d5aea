import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { project } from '../support/cli.ts';
import { listen } from '../support/server.ts';
import { eventually } from '../support/tools.ts';

/** `tocsin serve` as a process, watching these jobs and telling a webhook. */
export async function served(jobs, ...args) {
  const receiver = await listen((_, response) => response.end('ok'));
  onTestFinished(receiver.close);
  const folder = project();
  const destinations = { ops: { type: 'webhook', url: receiver.url } };
  folder.write('tocsin.yaml', { name: 'test', mode: 'live', notify: ['ops'], destinations, jobs });
  const server = await folder.serve(...args);
  const keys = await folder.json('keys');
  const messages = () => receiver.requests.map(({ body }) => JSON.parse(body));
  const self = {
    ...folder,
    server,
    keys,
    messages,
    urlOf: (job) => `${self.server.url}/ping/${keys.ping_key}/${job}`,

    async api(path) {
      const headers = { authorization: `Bearer ${keys.api_token}` };
      return (await fetch(`${self.server.url}/v1${path}`, { headers })).json();
    },

    /** The newest run that has been heard of. */
    last: async (job) => (await self.api(`/jobs/${job}/runs`)).runs.find(({ events }) => events.length > 0),

    /** Waits for this many messages about the job, and returns them like `['opened failed']`. */
    told: (job, count) =>
      eventually(() => {
        const about = messages().filter(({ data }) => data.incident.job === job);
        const words = about.map(
          ({ type, data }) => `${type.slice(9)} ${data.incident.resolution ?? data.incident.reason}`,
        );
        return words.length >= count && words;
      }),

    /** Makes a command that `shell` can run. */
    install: (name, script) => writeFileSync(join(folder.cwd, name), script, { mode: 0o755 }),

    /** Resolves to `{ status, output }`. */
    shell: (script, env = {}, flags = '-c') =>
      new Promise((resolve) => {
        const { cwd } = folder;
        const options = { cwd, env: { PATH: `${cwd}:${process.env.PATH}`, HOME: cwd, ...env } };
        execFile('sh', [flags, script], options, (error, stdout, stderr) =>
          resolve({ status: error?.code ?? 0, output: stdout + stderr }),
        );
      }),
  };
  return self;
}
