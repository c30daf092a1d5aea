/**
 * Gives a running `serve`, with a 512 MB heap, input just past each limit that a configuration file cannot reach.
 * Usage: node bench/input-limits.ts
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { LIMITS } from '../lib/domain/limits.ts';
import { systemClock } from '../lib/io/clock.ts';
import { Folder } from '../lib/local/folder.ts';
import { Keys } from '../lib/runtime/keys.ts';
import { listen } from '../test/support/server.ts';
import { eventually } from '../test/support/tools.ts';

const MOST = { seconds: 2, megabytes: 512 };
const CLI = join(import.meta.dirname, '../bin/tocsin.ts');

const samples = (end, count, labels) =>
  JSON.stringify(Array.from({ length: count }, (_, n) => ({ window_end: end, value: 1, labels: labels(n) })));
const bomb = gzipSync(Buffer.alloc(30 * LIMITS.replyBytes, ' '));
const REPLIES = {
  'reply size': [/larger than/, (response) => response.end(Buffer.alloc(LIMITS.replyBytes + 1, ' '))],
  'reply size, zipped': [/larger than/, (response) => response.setHeader('content-encoding', 'gzip').end(bomb)],
  series: [
    /max_series/,
    (response, end) => response.end(samples(end, LIMITS.seriesPerRule + 1, (n) => ({ n: `${n}` }))),
  ],
  'label length': [
    /labels are longer/,
    (response, end) => response.end(samples(end, 1, () => ({ a: 'x'.repeat(LIMITS.labelCharacters) }))),
  ],
};

let reply = null;
let askedAt = 0;
const source = await listen((request, response) => {
  const end = new URL(request.url, 'http://source').searchParams.get('end');
  if (!reply) return response.end(samples(end, 1, () => ({})));
  askedAt ||= performance.now();
  reply(response, end);
});
const folder = mkdtempSync(join(tmpdir(), 'tocsin-limits-'));
const rule = { kind: 'threshold', provider: 'app', window: '1s', above: 5, max_series: LIMITS.seriesPerRule };
const config = {
  name: 'limits',
  mode: 'shadow',
  providers: { app: { type: 'http', url: source.url } },
  rules: { rule },
  jobs: { job: { schedule: '@daily' } },
};
writeFileSync(join(folder, 'tocsin.yaml'), JSON.stringify(config));
const child = spawn(process.execPath, [`--max-old-space-size=${MOST.megabytes}`, CLI, 'serve', '--port', '0'], {
  cwd: folder,
  stdio: 'ignore',
});

function report(name, refused, began) {
  const seconds = (performance.now() - began) / 1000;
  const megabytes = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1024;
  console.log(
    `${name.padEnd(22)} ${refused ? 'refused' : 'NOT REFUSED'}  ${seconds.toFixed(2)} s  peak so far ${megabytes.toFixed(0)} MB`,
  );
  if (!refused || seconds > MOST.seconds || megabytes > MOST.megabytes) process.exitCode = 1;
}

try {
  const data = new Folder(join(folder, '.tocsin'));
  const { url } = await eventually(() => data.address());
  const keys = new Keys(data, systemClock);
  const [[token], [pingKey]] = await Promise.all([keys.valid('api_token'), keys.valid('ping_key')]);
  const call = (path, body) =>
    fetch(url + path, {
      method: body ? 'POST' : 'GET',
      body,
      headers: { authorization: `Bearer ${token}`, connection: 'close' },
    });
  const status = async () => (await (await call('/v1/status')).json()).rules[0];

  for (const [name, [cause, respond]] of Object.entries(REPLIES)) {
    await eventually(async () => (await status()).verdict === 'healthy');
    [reply, askedAt] = [respond, 0];
    report(name, cause.test(await eventually(async () => (await status()).error)), askedAt);
    reply = null;
  }
  const requests = {
    'check-in body': [413, `/ping/${pingKey}/job`, 'x'.repeat(LIMITS.checkInBytes + 1)],
    'request body': [413, '/v1/mutes', 'x'.repeat(LIMITS.requestBytes + 1)],
    note: [400, '/v1/mutes', JSON.stringify({ job: 'job', for: '1h', note: 'x'.repeat(LIMITS.noteLength + 1) })],
    'page size': [400, `/v1/incidents?limit=${LIMITS.pageSize + 1}`],
  };
  for (const [name, [wanted, path, body]] of Object.entries(requests)) {
    const began = performance.now();
    report(name, (await call(path, body)).status === wanted, began);
  }
} finally {
  child.kill();
  await Promise.all([once(child, 'exit'), source.close()]);
  rmSync(folder, { recursive: true, force: true });
}
