import { expect, test } from 'vitest';
import { pingIdOf } from '../../lib/runtime/keys.ts';
import { ask, routesOf, spyOnTable } from './routes.ts';
import { cookieOf, linkTo, signIn, startNight } from './support.ts';

const ANYONE = 'anyone';
const READERS = ['api token', 'read token'];

/** Who gets past each route's guard. Everyone else must be refused, and must change nothing. */
const ALLOWED = {
  'GET /healthz': ANYONE,
  'GET /readyz': ANYONE,
  'GET /sign-in': ANYONE,
  'POST /sign-out': ANYONE,
  'POST /sign-in': ['api token', 'sign-in link'],
  'GET /ping/*': ['ping key'],
  'POST /ping/*': ['ping key'],
  'PUT /ping/*': ['ping key'],

  'GET /': ['session'],
  'GET /incidents/:id': ['session', 'link'],
  'GET /jobs/:job': ['session'],
  'GET /outbox': ['session'],
  'POST /incidents/:id/ack': ['session'],
  'POST /incidents/:id/mute': ['session'],
  'POST /incidents/:id/resolve': ['session'],
  'POST /mutes/:id/lift': ['session'],
  'POST /outbox/retry': ['session'],

  'GET /metrics': READERS,
  'GET /v1/config': READERS,
  'GET /v1/decisions': READERS,
  'GET /v1/decisions/:id': READERS,
  'GET /v1/incidents': READERS,
  'GET /v1/incidents/:id': READERS,
  'GET /v1/jobs/:job/runs': READERS,
  'GET /v1/mutes': READERS,
  'GET /v1/openapi.json': READERS,
  'GET /v1/outbox': READERS,
  'GET /v1/status': READERS,
  'POST /v1/incidents/:id/ack': ['api token'],
  'POST /v1/incidents/:id/resolve': ['api token'],
  'POST /v1/incidents/resolve': ['api token'],
  'POST /v1/mutes': ['api token'],
  'DELETE /v1/mutes/:id': ['api token'],
  'POST /v1/outbox/retry': ['api token'],
  'POST /v1/sign-in-links': ['api token'],
};

/** Each credential goes in every place where any route looks for one. Only a real cookie has a browser's own place. */
async function credentialsOf(world) {
  const { cookie } = await signIn(world);
  const [cookieName, session] = cookie.split('=');
  const tokenIn = (url, name) => new URL(url).searchParams.get(name);
  const secrets = {
    'a wrong token': 'tocsin_0123456789abcdef',
    'api token': await world.key('api_token'),
    'read token': await world.key('read_token'),
    'ping key': await world.key('ping_key'),
    'signing key': (await world.key('signing_keys.ops')).replace(/\W/g, ''),
    link: tokenIn(linkTo(world, 'catalog-import').url, 't'),
    "another incident's link": tokenIn(linkTo(world, 'checkout-latency').url, 't'),
    'sign-in link': tokenIn((await world.api('/sign-in-links', { by: 'on-call' })).url, 'pass'),
    session,
    'a renamed session': session.replace(/\.[^.]+\./, `.${Buffer.from('root').toString('base64url')}.`),
    'a prolonged session': session.replace(/^[^.]+/, 'zzzzzz'),
  };
  const everywhere = (secret) => [
    {
      headers: { authorization: `Bearer ${secret}`, cookie: `${cookieName}=${secret}` },
      query: `t=${secret}`,
      form: { token: secret },
      pingKey: secret,
    },
    { form: { pass: secret } },
  ];
  return {
    nothing: [{}],
    ...Object.fromEntries(Object.entries(secrets).map(([name, secret]) => [name, everywhere(secret)])),
  };
}

function isRefusal(route, reply) {
  if (route.includes('/ping/')) return reply.status === 404;
  const toSignIn = route.startsWith('GET') && reply.headers.get('location')?.startsWith('/sign-in');
  return toSignIn || reply.status === 401 || reply.status === 403;
}

const isWrite = ({ name }) => !/^(Query|GetItem|BatchGetItem)Command$/.test(name);

test('every route lets in exactly those it should, and a refusal changes nothing', async () => {
  const world = await startNight();
  const credentials = await credentialsOf(world);
  const calls = spyOnTable(world);
  const admitted = {};
  for (const route of routesOf(world)) {
    const names = new Set();
    for (const [name, ways] of Object.entries(credentials)) {
      for (const way of ways) {
        calls.length = 0;
        const reply = await ask(world, route, way);
        expect(reply.status, `${route} with ${name}`).toBeLessThan(500);
        if (!isRefusal(route, reply)) names.add(name);
        else expect([calls.filter(isWrite), cookieOf(reply)], `${route} with ${name}`).toEqual([[], undefined]);
      }
    }
    admitted[route] = names.size === Object.keys(credentials).length ? ANYONE : [...names].sort();
  }
  const sorted = Object.entries(ALLOWED).map(([route, names]) => [route, names === ANYONE ? names : names.toSorted()]);
  expect(admitted).toEqual(Object.fromEntries(sorted));
});

test('no GET or HEAD but a check-in writes anything or sets a cookie', async () => {
  const world = await startNight();
  const { cookie } = await signIn(world);
  const headers = { cookie, authorization: `Bearer ${await world.key('api_token')}` };
  const query = new URL((await world.api('/sign-in-links', { by: 'on-call' })).url).search.slice(1);
  const calls = spyOnTable(world);
  for (const route of routesOf(world).filter((each) => !each.includes('/ping/'))) {
    for (const method of ['GET', 'HEAD']) {
      expect(cookieOf(await ask(world, route.replace(/^\w+/, method), { headers, query })), route).toBeUndefined();
    }
  }
  expect(calls.length).toBeGreaterThan(0);
  expect(calls.filter(isWrite)).toEqual([]);
});

test('a post from another site is refused, whatever cookie it carries', async () => {
  const world = await startNight();
  const { cookie } = await signIn(world);
  const form = { token: await world.key('api_token') };
  const calls = spyOnTable(world);
  const sources = [
    { origin: 'http://evil.test' },
    { origin: 'http://tocsin.test:8080' },
    { origin: 'http://tocsin.tes' },
    { origin: 'http:/' },
    { origin: 'null' },
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
    { origin: '' },
  ];
  for (const route of routesOf(world).filter((each) => /^POST \/(?!v1|ping)/.test(each))) {
    for (const source of route === 'POST /sign-in' ? sources.slice(0, -1) : sources) {
      const reply = await ask(world, route, { headers: { cookie, ...source }, form });
      expect([route, source, reply.status, cookieOf(reply)]).toEqual([route, source, 403, undefined]);
    }
  }
  expect(calls.filter(isWrite)).toEqual([]);
});

test('nothing that the read token or a link can fetch holds a credential', async () => {
  const world = await startNight();
  const names = ['api_token', 'read_token', 'ping_key', 'link_key', 'signing_keys.ops'];
  const secrets = [
    ...(await Promise.all(names.map(world.key))),
    pingIdOf(await world.key('ping_key'), 'catalog-import'),
    ...world.receiver.requests.map(({ body }) => new URL(JSON.parse(body).data.incident.url).searchParams.get('t')),
    `${world.receiver.url}/ops`,
  ];
  const reader = { headers: { authorization: `Bearer ${await world.key('read_token')}` } };
  const linked = { query: linkTo(world, 'catalog-import').path.split('?')[1] };
  for (const way of [reader, { ...reader, query: 'state=all' }, linked]) {
    let answered = 0;
    for (const route of routesOf(world)) {
      const reply = await ask(world, route, way);
      const seen = JSON.stringify([...reply.headers]) + (await reply.text());
      answered += Number(reply.status === 200 && seen.includes('catalog-import'));
      expect([route, secrets.filter((secret) => seen.includes(secret))]).toEqual([route, []]);
      expect(seen, route).not.toMatch(/[?&](t|pass)=[\w.-]{20}/);
    }
    expect(answered).toBeGreaterThan(0);
  }
});

test('a link shows no log, no form and nothing of any other rule or job', async () => {
  const world = await startNight();
  await world.api('/mutes', { job: 'nightly-backup', for: '1h' });
  await world.runtime.store.notes.beat(0, {
    at: world.clock.now(),
    shards: 1,
    problems: ['checkout-latency is unreadable'],
  });
  const { path } = linkTo(world, 'catalog-import');
  const page = await (await world.app.request(path)).text();
  expect(page).toContain('failed with exit status 3');
  expect(page).not.toMatch(/<form|no space left|nightly-backup|checkout-latency/);
  expect(await (await signIn(world)).get(path)).toContain('no space left');
});

test('no route scans the table, or reads more as runs pile up', async () => {
  const world = await startNight();
  const { store } = world.runtime;
  const headers = { cookie: (await signIn(world)).cookie, authorization: `Bearer ${await world.key('api_token')}` };
  const way = { headers, pingKey: await world.key('ping_key') };
  const calls = spyOnTable(world);
  const addRuns = async (from, to) => {
    for (let batch = from; batch < to; batch += 100) {
      const runs = Array.from({ length: 100 }, (_, n) => ({
        expectedAt: batch + n,
        deadline: 0,
        status: 'missing',
        events: [],
      }));
      await store.commit(runs.map((run) => store.runs.put('catalog-import', run, undefined, world.clock.now())));
    }
  };
  const readBy = async (routes) => {
    const counts = {};
    for (const route of routes) {
      const first = calls.length;
      await ask(world, route, way);
      counts[route] = calls.slice(first).reduce((total, { read }) => total + read, 0);
    }
    return counts;
  };
  const reads = routesOf(world).filter((route) => route.startsWith('GET') && !route.includes('/ping/'));
  await addRuns(0, 200);
  const before = await readBy(reads);
  await addRuns(200, 1200);
  expect(await readBy(reads)).toEqual(before);
  expect(before['GET /jobs/:job']).toBeGreaterThan(30);
  expect(Math.max(...Object.values(await readBy(routesOf(world))))).toBeLessThan(200);
  expect(calls.filter(({ name }) => /Scan|Statement/.test(name))).toEqual([]);
});
