import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, project } from '../support/cli.ts';
import { eventually } from '../support/tools.ts';
import { deployment, service } from './support.ts';

test('an incident is listed, shown, acknowledged and closed, with who and why', async () => {
  const app = await deployment();
  await app.serve();
  await app.ping('nightly/3', 'disk full \u001b]0;owned\u0007');
  await eventually(() => app.told().length === 1);

  const listed = await app.json('incidents');
  expect(listed).toEqual(await app.api('/incidents'));
  const [{ id }] = listed.incidents;
  expect((await app.json('ack', id, '--note', 'on it \u001b[2J')).incident.acked_by).toBe(userInfo().username);

  const outputs = await Promise.all(
    [['status'], ['show', id], ['runs', 'nightly'], ['runs', 'nightly', '--logs']].map((args) => app.run(args)),
  );
  const [status, show, runs, logs] = outputs.map(({ stdout }) => stdout);
  expect(outputs.map((each) => each.status)).toEqual([0, 0, 0, 0]);
  expect(status).toMatch(new RegExp(`1 open incident\n.*\n${id} +acked +warning +failed`));
  expect(show).toContain('on it \\u001b[2J');
  expect(show).toMatch(/delivered +opened to ops/);
  expect(runs).toMatch(/failed +- +- +3 +disk full \\u001b/);
  expect(logs).toContain('| disk full \\u001b]0;owned\\u0007');
  expect(status + show + runs + logs).not.toContain('\u001b');

  await app.json('resolve', id, '--by', 'night shift', '--note', 'freed space');
  expect((await app.json('show', id)).transitions.at(-1)).toMatchObject({
    resolution: 'manual',
    by: 'night shift',
    note: 'freed space',
  });
  expect(await app.run(['ack', 'inc_0'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('tocsin incidents'),
  });
});

test('a mute holds messages until it is lifted, and a job is resolved with its tenants', async () => {
  const app = await deployment();
  await app.serve('--tick', '200ms');
  const { mute } = await app.json(
    'mute',
    '--job',
    'import',
    '--label',
    'tenant=a',
    '--for',
    '1h',
    '--note',
    'migration',
  );
  expect(await app.json('mute', 'list')).toMatchObject({
    mutes: [{ id: mute.id, labels: { tenant: 'a' }, note: 'migration' }],
  });
  await app.ping('import-a/fail');
  await app.ping('import-b/fail');
  await eventually(() => app.told().length > 0);
  expect(app.told()).toEqual(['opened import-b']);

  expect((await app.run(['incidents', '--job', 'import-a'])).stdout).toMatch(/^ID .*\ninc_\w+ +muted .*\n$/);
  expect((await app.run(['incidents', '--job', 'imprt'])).stderr).toContain('no job "imprt" is deployed');
  expect((await app.run(['incidents', '--job', 'nightly'])).stderr).toBe('');

  const lifted = await app.json('unmute', mute.id, '--note', 'done');
  expect(lifted.mute).toMatchObject({ lifted_by: userInfo().username, lifted_note: 'done' });
  await eventually(() => app.told().includes('opened import-a'));
  expect((await app.json('resolve', '--job', 'import')).resolved).toHaveLength(2);
  expect(await app.run(['mute', '--job', 'improt', '--for', '1h'])).toMatchObject({ status: 2 });
});

test('a dead message is listed with its cause, and retried', async () => {
  const app = await deployment();
  app.respond = (_, response) => response.writeHead(410).end();
  await app.serve();
  await app.ping('nightly/fail');
  await eventually(async () => (await app.api('/outbox?state=dead')).messages.length === 1);
  expect((await app.run(['outbox'])).stdout).toMatch(/:opened:1 +ops +dead .*HTTP 410/);

  app.respond = undefined;
  expect((await app.json('outbox', 'retry', '--note', 'mended')).retried).toMatchObject([{ retried_note: 'mended' }]);
  await eventually(async () => (await app.api('/outbox?state=delivered')).messages.length === 1);
});

test('listings follow every page, and TOCSIN_URL reaches the same deployment', async () => {
  const tenants = Array.from({ length: 1010 }, (_, n) => `t${n}`);
  const app = await deployment({ mode: 'shadow', jobs: { import: { schedule: 'every 1h', tenants } } });
  const { url } = await app.serve();
  await app.keys();
  for (let from = 0; from < tenants.length; from += 101)
    await Promise.all(tenants.slice(from, from + 101).map((tenant) => app.ping(`import-${tenant}/fail`)));

  const env = { TOCSIN_URL: url, TOCSIN_TOKEN: (await app.keys()).read_token };
  const elsewhere = project(undefined, env);
  expect((await elsewhere.json('incidents')).incidents).toHaveLength(1010);
  expect(new Set((await elsewhere.json('status')).jobs.map(({ name }) => name)).size).toBe(1010);
  expect(await elsewhere.run(['resolve', '--job', 'import'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('API token'),
  });

  const child = spawn(process.execPath, [BIN, 'incidents', '--json'], { env: { ...process.env, ...env } });
  child.stdout.once('data', () => child.stdout.destroy());
  expect([(await child.stderr.toArray()).join(''), child.exitCode ?? (await once(child, 'exit'))[0]]).toEqual(['', 0]);
});

test("keys made before the first start are the ones served, and a job's URL lasts through a rename", async () => {
  const app = await deployment();
  const keys = await app.keys();
  expect(Object.keys(keys)).toEqual(['api_token', 'read_token', 'ping_key', 'signing_keys']);
  expect(keys.signing_keys).toEqual({ ops: expect.stringMatching(/^whsec_/) });
  expect(statSync(join(app.cwd, '.tocsin/keys')).mode & 0o077).toBe(0);
  const path = async (job) => new URL((await app.json('url', job)).url).pathname;

  await (await app.serve()).kill();
  const before = await path('nightly');
  app.write('tocsin.yaml', { ...app.config, jobs: { daily: { schedule: 'every 1h', renamed_from: 'nightly' } } });
  await (await app.serve()).kill();
  app.write('tocsin.yaml', { ...app.config, jobs: { daily: { schedule: 'every 1h' } } });
  const { url } = await app.serve();
  expect(await path('daily')).toBe(before);
  expect((await fetch(`${url}${before}/fail`)).status).toBe(200);
  expect((await app.api('/incidents')).incidents).toMatchObject([{ job: 'daily' }]);
});

test.each([
  [['pause', '--data', 'typo'], 'there is no data folder typo'],
  [['resume'], 'there is no data folder .tocsin'],
  [['pause', '--data', ''], '--data is empty'],
  [['status', '--data', 'typo'], 'nothing has been served from typo'],
  [['keys', 'rotate', 'ping_key', '--data', 'typo'], 'there is no data folder typo'],
  [['keys', 'rotate', 'pong_key'], 'the keys are api_token, read_token, ping_key, link_key, signing_keys.ops'],
  [['mute', '--job', 'nightly'], 'a mute needs one end'],
  [['resolve'], 'give one of'],
  [['secret', 'set', '../keys'], "a secret's name"],
  [['secret', 'set', 'token', 'hunter2'], 'on standard input'],
  [['secret', 'set', 'token'], 'the value is empty'],
])('%j is refused, and creates nothing', async (args, cause) => {
  const app = await deployment();
  const { status, stderr } = await app.run(args);
  expect([status, stderr]).toEqual([2, expect.stringContaining(cause)]);
  expect(stderr).not.toContain('hunter2');
  expect(['typo', '.tocsin', 'notifications'].filter((name) => existsSync(join(app.cwd, name)))).toEqual([]);
});

test('--version prints the version of the package', async () => {
  const { version } = JSON.parse(readFileSync(join(BIN, '../../package.json'), 'utf8'));
  expect(await project().run(['--version'])).toMatchObject({ status: 0, stdout: `${version}\n` });
});

test("a job's URL given as TOCSIN_URL is not repeated in the error", async () => {
  for (const answer of [(response) => response.writeHead(404).end(), (response) => response.destroy()]) {
    const { url } = await service((_request, response) => answer(response));
    const env = { TOCSIN_URL: `${url}/ping/canary-key/nightly`, TOCSIN_TOKEN: 'token' };
    const { status, stderr } = await project(undefined, env).run(['status']);
    expect([status, stderr.includes(url), stderr.includes('canary')]).toEqual([1, true, false]);
  }
});

test('status says when the file is ahead of what is served, and a misused TOCSIN_URL is named', async () => {
  const app = await deployment();
  const { url } = await app.serve();
  app.write('tocsin.yaml', `# A comment changes nothing.\n${JSON.stringify(app.config)}`);
  expect((await app.run(['status'])).stdout).not.toContain('restart');
  app.write('tocsin.yaml', { ...app.config, mode: 'shadow' });
  expect((await app.run(['status'])).stdout).toContain('tocsin.yaml has changed: restart');

  const elsewhere = project(undefined, { TOCSIN_URL: `${url}/v1`, TOCSIN_TOKEN: (await app.keys()).read_token });
  for (const command of ['status', 'keys'])
    expect(await elsewhere.run([command])).toMatchObject({ status: 2, stderr: expect.stringContaining('TOCSIN_URL') });
});
