import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { deployment, isAlive, service } from '../cli/support.ts';
import { eventually } from '../support/tools.ts';

test('after kill -9 no engine is left, the folder still answers, and a restart loses nothing', async () => {
  const app = await deployment();
  app.respond = (_, response) => response.writeHead(503).end();
  const first = await app.serve();
  await app.ping('nightly/fail');
  await eventually(async () => (await app.api('/outbox')).messages[0].attempts.at(-1)?.result);
  const { enginePid } = app.address();
  expect(isAlive(enginePid)).toBe(true);
  await first.kill('SIGKILL');
  await eventually(() => !isAlive(enginePid));

  const table = readFileSync(join(app.cwd, '.tocsin/table.db'));
  const { incidents } = await app.json('incidents');
  expect(incidents).toMatchObject([{ job: 'nightly' }]);
  expect(await app.run(['status'])).toMatchObject({ status: 1, stdout: expect.stringContaining('is not running') });
  expect(await app.run(['ack', incidents[0].id])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('tocsin serve'),
  });
  expect(readFileSync(join(app.cwd, '.tocsin/table.db')).equals(table)).toBe(true);

  app.respond = undefined;
  const second = await app.serve('--port', new URL(first.url).port);
  expect(second.url).toBe(first.url);
  await eventually(async () => (await app.api('/outbox?state=delivered')).messages.length === 1);
  expect([app.told(), (await app.api('/incidents')).incidents[0].id]).toEqual([['opened nightly'], incidents[0].id]);
});

test('a signal lets the delivery under way be recorded, and stops the engine', async () => {
  const app = await deployment();
  const server = await app.serve();
  app.respond = async (_, response) => {
    server.child.kill('SIGINT');
    await setTimeout(100);
    server.child.kill('SIGINT');
    response.end();
  };
  await app.ping('nightly/fail');
  await eventually(() => server.child.exitCode !== null);
  expect([server.child.exitCode, isAlive(app.address().enginePid)]).toEqual([0, false]);
  expect((await app.json('outbox', '--state', 'all')).messages).toMatchObject([{ state: 'delivered', tries: 1 }]);
});

test('it carries on when its engine is killed', async () => {
  const app = await deployment();
  const server = await app.serve();
  await app.ping('nightly/fail');
  const { enginePid } = app.address();
  process.kill(enginePid, 'SIGKILL');
  await eventually(() => app.address().enginePid !== enginePid);
  await app.ping('nightly');
  await eventually(() => app.told().length === 2);
  expect(app.told()).toEqual(['opened nightly', 'resolved nightly']);
  await server.kill('SIGKILL');
  await eventually(() => !isAlive(app.address().enginePid));
});

test('of several servers started on one folder, one runs', async () => {
  const app = await deployment();
  const starts = await Promise.allSettled([app.serve(), app.serve(), app.serve()]);
  const refused = expect.stringContaining('is being served already');
  expect(starts.flatMap(({ reason }) => reason?.message ?? [])).toEqual([refused, refused]);
  expect(app.address().url).toBe(starts.find(({ value }) => value).value.url);
});

test('what stops it from starting is named, and a missing secret is only a warning', async () => {
  const app = await deployment({ destinations: { ops: { url: { secret: 'ops-url' } } } });
  const refusal = async (...args) => {
    const { status, stderr } = await app.run(['serve', '--port', '0', ...args]);
    return `${status} ${stderr}`;
  };
  const taken = await service();
  mkdirSync(join(app.cwd, 'damaged'));
  app.write('damaged/table.db', 'This is not a database, and must be left as it is.'.repeat(20));
  expect(await refusal('--port', String(taken.port))).toMatch(/^2 port \d+ is in use/);
  expect(await refusal('--data', 'tocsin.yaml')).toMatch(/^2 tocsin.yaml cannot be the data folder/);
  expect(await refusal('--data', 'damaged')).toMatch(/^1 .*cannot open damaged.table.db/);

  const server = await app.serve();
  await eventually(() => server.output.includes('set TOCSIN_SECRET_OPS_URL'));
  await server.kill();
  app.write('staging.yaml', { ...app.config, name: 'staging' });
  expect(await refusal('-c', 'staging.yaml')).toMatch(/^2 .tocsin holds the deployment "test", not "staging"/);
});

test('the kill switch holds messages through a restart, and drops what began and ended under it', async () => {
  const app = await deployment();
  const first = await app.serve();
  await app.json('pause', '--by', 'night shift', '--note', 'storm');
  for (const path of ['nightly/fail', 'import-a/fail', 'import-a']) await app.ping(path);
  await first.kill();
  await app.serve();
  expect((await app.run(['status'])).stdout).toMatch(/Paused .* by night shift \(storm\)/);
  expect([app.told(), (await app.api('/incidents?state=all')).incidents.length]).toEqual([[], 2]);

  await app.json('resume');
  await eventually(async () => (await app.api('/outbox')).messages.length === 0);
  expect([app.told(), (await app.api('/outbox?state=suppressed')).messages.length]).toEqual([['opened nightly'], 2]);

  const file = join(app.cwd, '.tocsin/notifications');
  const values = { '': true, ' ON\r\n': false, onn: true, '\ufefftrue': false, off: true };
  for (const [value, paused] of Object.entries(values)) {
    writeFileSync(file, value);
    await eventually(async () => (await app.api('/status')).paused === paused);
  }
  rmSync(file);
  await eventually(async () => !(await app.api('/status')).paused);
  mkdirSync(file);
  await eventually(async () => !(await app.api('/status')).ok);
  expect(await app.api('/status')).toMatchObject({
    paused: false,
    problems: [expect.stringContaining('notifications cannot be read')],
  });
});

test('retention deletes what has finished, and keeps what is open', async () => {
  const app = await deployment({ retention: '2s' });
  await app.serve();
  for (const path of ['nightly/fail', 'import-a/fail', 'import-a']) await app.ping(path);
  await eventually(() => app.told().length === 3);
  const { incident } = JSON.parse(app.receiver.requests.findLast(({ body }) => body.includes('import-a')).body).data;
  await eventually(async () => (await app.api(`/incidents/${incident.id}`)).error?.includes('there is no incident'));
  expect((await app.api('/incidents?state=all')).incidents).toMatchObject([{ job: 'nightly', state: 'open' }]);
});

test('a secret that is changed after a 401 is used by the next attempt', async () => {
  const app = await deployment({ destinations: { ops: { headers: { 'x-key': { secret: 'key' } } } } });
  app.respond = ({ headers }, response) => response.writeHead(headers['x-key'] === 'new' ? 200 : 401).end();
  await app.run(['secret', 'set', 'key'], { input: 'old' });
  await app.serve();
  await app.ping('nightly/fail');
  await eventually(() => app.receiver.requests.length > 0);
  await app.run(['secret', 'set', 'key'], { input: 'new' });
  await eventually(async () => (await app.api('/outbox?state=delivered')).messages.length === 1);
});

test('keys rotate under load with no check-in refused and no signature rejected', async () => {
  const app = await deployment();
  const { url } = await app.serve();
  const before = await app.keys();
  let [keys, running, sent] = [before, true, 0];
  const [statuses, verdicts] = [new Set(), []];
  const verifies = ({ body, headers }, { signing_keys }) => {
    try {
      return Boolean(new Webhook(signing_keys.ops).verify(body, headers));
    } catch {
      return false;
    }
  };
  app.respond = (request, response) => {
    // One receiver has not been given the new key, and one has it as soon as it is printed.
    verdicts.push(verifies(request, before) && verifies(request, keys));
    response.end();
  };
  const load = async (job, key) => {
    while (running) {
      for (const action of ['/fail', '']) statuses.add((await fetch(`${url}/ping/${key()}/${job}${action}`)).status);
      sent += 2;
      await setTimeout(40);
    }
  };
  const loads = Promise.all([load('nightly', () => before.ping_key), load('import-a', () => keys.ping_key)]);
  keys = await app.json('keys', 'rotate', 'ping_key');
  keys = await app.json('keys', 'rotate', 'signing_keys.ops');
  const seen = verdicts.length;
  await eventually(() => verdicts.length > seen + 10);
  running = false;
  await loads;
  await eventually(() => verdicts.length >= sent);
  expect([[...statuses], [...new Set(verdicts)]]).toEqual([[200], [true]]);
  expect([keys.ping_key, keys.signing_keys.ops]).not.toContain(before.ping_key);
  expect(keys.signing_keys.ops).not.toBe(before.signing_keys.ops);

  await app.json('keys', 'rotate', 'ping_key', '--overlap', '0s');
  await eventually(async () => (await fetch(`${url}/ping/${keys.ping_key}/nightly/log`)).status === 404);
});
