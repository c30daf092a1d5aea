import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { afterAll, afterEach, beforeEach, expect, test, vi } from 'vitest';
import { freePort, listen } from '../support/server.ts';

const BIN = fileURLToPath(new URL('../../bin/tocsin.ts', import.meta.url));
const KEY = 'k3y-0f-the-deployment';
const folder = mkdtempSync(join(tmpdir(), 'tocsin-exec-'));
let server: Awaited<ReturnType<typeof listen>>;

beforeEach(async () => {
  server = await listen((_, response) => response.end('OK'));
});
afterEach(() => server.close());
afterAll(() => rmSync(folder, { recursive: true }));

const paths = () => server.requests.map(({ url }) => url.split('?')[0].replace(`/ping/${KEY}/`, ''));
const ending = () => server.requests.at(-1);
const shell = (script, ...options) => ['backup', ...options, '--', '/bin/sh', '-c', script];

function start(args, env = {}) {
  return spawn(process.execPath, [BIN, 'exec', ...args], {
    cwd: folder,
    env: { ...process.env, TOCSIN_URL: server.url, TOCSIN_PING_KEY: KEY, ...env },
  });
}

async function finish(child) {
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { stdout, stderr, status, signal };
}

const exec = (args, env) => finish(start(args, env));

test('passes on input, output and exit status, and reports them', async () => {
  const child = start(shell('cat; echo oops >&2; exit 3'));
  child.stdin.end('hello\n');
  expect(await finish(child)).toMatchObject({ stdout: 'hello\n', stderr: 'oops\n', status: 3 });
  expect(paths()).toEqual(['backup/start', 'backup/3']);
  expect(ending().body.split('\n').sort()).toEqual(['', 'hello', 'oops']);
});

test('gives the command its arguments untouched', async () => {
  const { stdout } = await exec(['backup', '--', 'printf', '%s|', '--help', '-c', '--', '$HOME *', '']);
  expect(stdout).toBe('--help|-c|--|$HOME *||');
});

test('a script can write to /dev/stdout and /dev/stderr', async () => {
  const result = await exec(shell('set -e; echo out > /dev/stdout; echo err > /dev/stderr'));
  expect(result).toMatchObject({ stdout: 'out\n', stderr: 'err\n', status: 0 });
});

test('runs without a temporary folder', async () => {
  expect(await exec(shell('echo out'), { TMPDIR: join(folder, 'absent') })).toMatchObject({
    stdout: 'out\n',
    status: 0,
  });
  expect(ending().body).toBe('out\n');
});

test('passes on every byte of a large binary output, and logs its end', async () => {
  const script = 'process.stdout.write(Buffer.alloc(5e6, 0xff)); process.stdout.write("end")';
  const output = await buffer(start(['backup', '--', process.execPath, '-e', script]).stdout);
  expect(output.equals(Buffer.concat([Buffer.alloc(5e6, 0xff), Buffer.from('end')]))).toBe(true);
  expect(ending().body).toMatch(/end$/);
  expect(Buffer.byteLength(ending().body)).toBeLessThanOrEqual(10_000);
});

test('sends the count, the expected time and the correlation id', async () => {
  const options = ['--count', '(\\d+) rows', '--expected-at', '2030-01-01 02:00+01:00', '--correlation-id', 'abc'];
  await exec(shell('echo 5 rows; echo 12 rows', ...options));
  const query = Object.fromEntries(new URL(ending().url, server.url).searchParams);
  expect(query).toMatchObject({ count: '12', expected_at: '2030-01-01T01:00:00.000Z', correlation_id: 'abc' });
});

test('says so when the output has no count, and invents none', async () => {
  expect((await exec(shell('echo done', '--count', '\\d+'))).stderr).toContain('no count');
  expect(ending().url).not.toContain('count');
});

test.each([
  ['SIGTERM', 143],
  ['SIGINT', 130],
  ['SIGUSR1', 138],
])('passes on %s, reports it, and dies of it', async (signal, status) => {
  const child = start(shell('exec sleep 60'));
  await vi.waitUntil(() => server.requests.length > 0, 60_000);
  child.kill(signal);
  expect(await finish(child)).toMatchObject({ signal });
  expect(paths()).toEqual(['backup/start', `backup/${status}`]);
  expect(ending().body).toContain(`Killed by ${signal}`);
});

test('a command that handles a signal decides its own status', async () => {
  const child = start(shell('trap "exit 9" TERM; echo ready; while :; do sleep 0.05; done'));
  await once(child.stdout, 'readable');
  child.kill('SIGTERM');
  expect(await finish(child)).toMatchObject({ status: 9 });
});

test('the command learns when its reader has gone', async () => {
  const child = start(['backup', '--', 'yes']);
  child.stdout.destroy();
  expect(await once(child, 'exit')).toEqual([141, null]);
  expect(paths()).toEqual(['backup/start', 'backup/141']);
});

test('does not wait for a process left in the background', async () => {
  const { stdout, status } = await exec(shell('sleep 600 & echo $!'));
  process.kill(Number.parseInt(stdout, 10));
  expect(status).toBe(0);
  expect(paths()).toEqual(['backup/start', 'backup/0']);
});

test.each([
  ['no-such-program', 127, 'command not found'],
  [folder, 126, 'cannot be run'],
])('a command that cannot start is a failed run (%#)', async (program, status, message) => {
  expect(await exec(['backup', '--', program])).toMatchObject({ status, stderr: expect.stringContaining(message) });
  expect(paths()).toEqual(['backup/start', `backup/${status}`]);
  expect(ending().body).toContain(message);
});

test("takes the job's own URL as an argument or from the environment", async () => {
  await exec([`${server.url}/ping/${KEY}/first`, '--', 'true']);
  await exec(['-', '--', 'true'], { TOCSIN_PING_URL: `${server.url}/ping/${KEY}/second` });
  expect(paths()).toEqual(['first/start', 'first/0', 'second/start', 'second/0']);
});

test('runs the command, with a warning, when Tocsin is down or not set up', async () => {
  for (const TOCSIN_URL of [`http://127.0.0.1:${await freePort()}`, '']) {
    const result = await exec(shell('echo ran; exit 4', '--timeout', '1s'), { TOCSIN_URL });
    expect(result).toMatchObject({ stdout: 'ran\n', status: 4, stderr: expect.stringContaining('not reported') });
    expect(result.stderr).not.toContain(KEY);
  }
});

test('refuses a bad pattern before running anything', async () => {
  const result = await exec(shell('echo ran', '--count', '('));
  expect(result).toMatchObject({ stdout: '', status: 2, stderr: expect.stringContaining('--count') });
  expect(paths()).toEqual([]);
});
