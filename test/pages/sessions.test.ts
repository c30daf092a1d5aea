import { join } from 'node:path';
import { build } from 'esbuild';
import { handle } from 'hono/aws-lambda';
import { expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { MINUTE, startWorld } from '../support/world.ts';
import { cookieOf, linkTo, post, signIn, startNight, textOf } from './support.ts';

const DAY = 24 * 60;

test('a session lasts 30 days, and a link 14', async () => {
  const world = await startWorld({ jobs: { sync: { schedule: '0 * * * *' } } });
  await world.ping('sync/1');
  await world.sweep();
  const user = await signIn(world);
  const { path, id } = linkTo(world, 'sync');
  const statusesAt = async (minute) => [
    (await world.at(minute).app.request(path)).status,
    (await user.request('/')).status,
  ];
  expect(await statusesAt(14 * DAY - 1)).toEqual([200, 200]);
  expect(await statusesAt(14 * DAY)).toEqual([303, 200]);
  expect((await user.request(path)).status).toBe(200);
  expect(await statusesAt(30 * DAY - 1)).toEqual([303, 200]);
  expect(await statusesAt(30 * DAY)).toEqual([303, 303]);

  const form = await (await world.app.request((await world.app.request(path)).headers.get('location'))).text();
  expect(form).toContain('That link has expired');
  expect(form).toContain(`name="next" value="/incidents/${id}"`);
});

test('a session ends with the API token that began it', async () => {
  const world = await startWorld();
  const [token, early] = [await world.key('api_token'), await signIn(world)];
  await world.runtime.keys.rotate('api_token', 10 * MINUTE);
  const late = cookieOf(await post(world, '/sign-in', { name: 'late', token }));
  const cookies = [early.cookie, late, (await signIn(world)).cookie];
  const statuses = () =>
    Promise.all(cookies.map(async (cookie) => (await world.app.request('/', { headers: { cookie } })).status));
  expect(await statuses()).toEqual([200, 200, 200]);
  const init = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: '{"by":"late"}' };
  expect((await world.app.request('/v1/sign-in-links', init)).status).toBe(403);
  expect(await world.api('/sign-in-links', { by: 'new' })).toHaveProperty('url');
  world.at(10);
  expect(await statuses()).toEqual([303, 303, 200]);
});

test('a sign-in link works for five minutes', async () => {
  const world = await startWorld();
  const pass = new URL((await world.api('/sign-in-links', { by: 'Bereitschaft Köln' })).url).searchParams.get('pass');
  const cookie = cookieOf(await post(world.at(4.9), '/sign-in', { pass }));
  expect(await (await world.app.request('/', { headers: { cookie } })).text()).toContain('Bereitschaft Köln');
  const stale = await post(world.at(5), '/sign-in', { pass });
  expect([stale.status, cookieOf(stale)]).toEqual([401, undefined]);
});

test('a refused sign-in says why, and never repeats the token', async () => {
  const world = await startWorld();
  for (const [token, name, why] of [
    [await world.key('read_token'), 'on-call', 'That is the read token'],
    ['tocsin_mistyped', 'on-call', 'That is not the API token'],
    [await world.key('api_token'), ' ', 'Give your name'],
  ]) {
    const page = await (await post(world, '/sign-in', { token, name })).text();
    expect(page).toContain(why);
    expect(page).not.toContain(token);
  }
});

test('signing in leads only to a page of this site', async () => {
  const world = await startWorld();
  const token = await world.key('api_token');
  const after = async (next) => (await post(world, '/sign-in', { name: 'a', token, next })).headers.get('location');
  expect(await after('/?q=a+b&jobs=2')).toBe('/?q=a+b&jobs=2');
  for (const next of [
    '//evil.test',
    '/\\evil.test',
    'https://evil.test',
    '/\t/evil.test',
    '/a\r\nx: y',
    '/.//evil.test',
  ])
    expect(await after(next)).toBe('/');
});

test("under a proxy's path on https, links keep the path and the cookie is Secure", async () => {
  const world = await startWorld({ url: 'https://ops.example.com/tocsin' });
  const fields = { name: 'a', token: await world.key('api_token') };
  const reply = await post(world, '/sign-in', fields, { origin: 'https://ops.example.com' });
  expect(reply.headers.get('location')).toBe('/tocsin/');
  expect(reply.headers.get('set-cookie')).toMatch(/^__Host-.*; Secure/);
  const page = await (await world.app.request('/', { headers: { cookie: cookieOf(reply) } })).text();
  expect(page).toContain('href="/tocsin/outbox"');
  expect(page).not.toMatch(/(href|action)="\/(?!tocsin\/)/);
});

test("API Gateway's events can sign in, read a page and act", async () => {
  const world = await startNight();
  const host = 'abc123.execute-api.eu-west-1.amazonaws.com';
  const invoke = (method, target, { form, cookies } = {}) => {
    const [rawPath, rawQueryString = ''] = target.split('?');
    const body = form && Buffer.from(String(new URLSearchParams(form))).toString('base64');
    const headers = { host, origin: `https://${host}`, 'content-type': 'application/x-www-form-urlencoded' };
    const requestContext = { domainName: host, http: { method, path: rawPath }, stage: '$default' };
    const event = { version: '2.0', routeKey: '$default', rawPath, rawQueryString, headers, cookies, requestContext };
    return handle(world.app)({ ...event, body, isBase64Encoded: Boolean(body) });
  };
  const { id, path } = linkTo(world, 'checkout-latency');
  const linked = await invoke('GET', path);
  expect(linked).toMatchObject({ statusCode: 200, isBase64Encoded: false });
  expect(linked.headers['content-security-policy']).toMatch(
    /^default-src 'none'; style-src 'sha256-[^ ]+; script-src 'sha256-/,
  );

  const signedIn = await invoke('POST', '/sign-in', { form: { name: 'on-call', token: await world.key('api_token') } });
  const [cookie, ...attributes] = signedIn.cookies[0].split('; ');
  expect(attributes.sort()).toEqual(['HttpOnly', 'Max-Age=2592000', 'Path=/', 'SameSite=Lax', 'Secure']);
  const cookies = ['other=1', cookie];
  const acked = await invoke('POST', `/incidents/${id}/ack`, {
    form: { note: 'café', back: `/incidents/${id}` },
    cookies,
  });
  const page = await invoke('GET', acked.headers.location, { cookies });
  expect(textOf(page.body)).toContain('Acknowledged by on-call café');
});

test('a check-in loads none of the pages', async () => {
  const entryPoints = [join(import.meta.dirname, '../../lib/api/app.ts')];
  const { metafile } = await build({
    entryPoints,
    bundle: true,
    packages: 'external',
    platform: 'node',
    write: false,
    metafile: true,
  });
  const imports = Object.entries(metafile.inputs).flatMap(([file, input]) =>
    file.includes('api/pages/') ? [] : input.imports,
  );
  expect(imports.filter(({ path }) => path.includes('api/pages/')).map(({ kind }) => kind)).toEqual(['dynamic-import']);
});

test('tocsin open prints a link that signs in to serve, and the read token gets none', async () => {
  const folder = project({ name: 'local', mode: 'shadow', jobs: { sync: { schedule: '0 * * * *' } } });
  const server = await folder.serve();
  const { stdout } = await folder.run(['open', 'sync', '--by', 'night shift']);
  const link = new URL(stdout);
  expect(textOf(await (await fetch(link)).text())).toContain('signed in as night shift');
  const reply = await fetch(`${server.url}/sign-in`, { method: 'POST', body: link.searchParams, redirect: 'manual' });
  const page = await fetch(server.url + reply.headers.get('location'), { headers: { cookie: cookieOf(reply) } });
  expect(await page.text()).toContain('<h1>sync</h1>');

  const env = { TOCSIN_URL: server.url, TOCSIN_TOKEN: (await folder.json('keys')).read_token };
  expect(await folder.run(['open'], { env })).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('use the API token'),
  });
});
