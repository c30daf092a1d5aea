import { serve } from '@hono/node-server';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../support/server.ts';
import { eventually } from '../support/tools.ts';
import { MINUTE, startWorld, T0 } from '../support/world.ts';

const at = (minute) => new Date(T0 + minute * MINUTE).toISOString();
const group = (id, version, more = {}) => ({
  id,
  job: 'invoices',
  reason: 'failed',
  version,
  first_seen: at(0),
  last_seen: at(0),
  resolved_at: null,
  ...more,
});

/** A world with the feed `billing`, which answers with `remote.groups` unless `remote.respond` is set. */
async function withFeed(groups = []) {
  const remote = { groups, respond: undefined };
  const server = await listen((request, response) =>
    remote.respond ? remote.respond(request, response) : response.end(JSON.stringify(remote.groups)),
  );
  onTestFinished(() => server.close());
  const feeds = { billing: { url: { secret: 'billing-url' }, bearer: { secret: 'billing-token' } } };
  const world = await startWorld({ feeds });
  Object.assign(world.secrets, { 'billing-url': `${server.url}/canary-path`, 'billing-token': 'canary-token' });
  return { world, remote, requests: server.requests };
}

test('each transition is told once however often it is seen, and absence resolves nothing', async () => {
  const { world, remote } = await withFeed([group('a', 1)]);
  await world.run(0, 2);
  remote.groups = [];
  await world.run(3, 4);
  expect(world.told()).toEqual(['opened failed']);
  remote.groups = [group('a', 2, { reason: 'missing' }), group('a', 1)];
  await world.run(5, 6);
  remote.groups = [group('a', 2, { reason: 'missing', resolved_at: at(7) })];
  await world.run(7);
  await world.deploy();
  remote.groups.push(group('a', 2, { reason: 'missing' }));
  await world.run(8, 9);
  expect(world.told()).toEqual(['opened failed', 'changed missing', 'resolved recovered']);
  expect(await world.incidents()).toMatchObject([
    { job: 'invoices', feed: 'billing', first_seen: at(0), resolved_at: at(7) },
  ]);
});

test('the first poll imports only open groups; later, one first seen resolved is told in full', async () => {
  const { world, remote } = await withFeed([
    group('old', 2, { resolved_at: at(-5) }),
    group('quiet', 1, { mode: 'shadow' }),
  ]);
  await world.run(0);
  await world.deploy();
  await world.run(61);
  expect(world.told()).toEqual([]);
  remote.groups.push(group('brief', 2, { resolved_at: at(61) }), group('ancient', 2, { resolved_at: at(-200_000) }));
  await world.run(62, 63);
  expect(world.told()).toEqual(['opened failed', 'resolved recovered']);
});

test('a higher version after a resolution is a new incident', async () => {
  const { world, remote } = await withFeed([group('a', 1)]);
  await world.run(0);
  remote.groups = [group('a', 2, { resolved_at: at(1) })];
  await world.run(1);
  remote.groups = [group('a', 3)];
  await world.run(2);
  expect(world.told()).toEqual(['opened failed', 'resolved recovered', 'opened failed']);
  expect(new Set(world.accepted.map(({ data }) => data.incident.id)).size).toBe(2);
});

test.each([
  ['manual', 'manual'],
  ['expired', 'expired'],
  ['snoozed', 'manual'],
])('a remote ending of %s is no recovery', async (resolution, told) => {
  const { world, remote } = await withFeed([group('a', 1)]);
  await world.run(0);
  remote.groups = [group('a', 2, { resolved_at: at(1), resolution })];
  await world.run(1);
  expect(world.told()).toEqual(['opened failed', `resolved ${told}`]);
});

test('polls overlap, and read everything each hour', async () => {
  const { world, requests } = await withFeed();
  for (const minute of [0, 1, 1.5, 30, 60]) await world.at(minute).tick();
  const queries = requests.map(({ url }) => new URL(url, 'http://feed').searchParams);
  expect(queries.map((query) => query.get('since'))).toEqual([null, at(-5), at(-4), null]);
  expect(queries.every((query) => query.get('state') === 'all')).toBe(true);
  expect(requests[0].headers.authorization).toBe('Bearer canary-token');
});

test.each([
  ['HTTP 503', (_, response) => response.writeHead(503).end('canary-token')],
  ['the reply is not JSON', (_, response) => response.end('<html>canary-path')],
  [
    'a group cannot be read: first_seen',
    (_, response) => response.end(JSON.stringify([group('b', 1, { first_seen: 'canary' })])),
  ],
  ['its pages never end', (_, response) => response.end(JSON.stringify({ incidents: [], next: 'same' }))],
])('a feed that cannot be read is one incident of its own: %s', async (error, respond) => {
  const { world, remote } = await withFeed([group('a', 1)]);
  await world.run(0);
  remote.respond = respond;
  await world.run(1, 2);
  expect(world.told()).toEqual(['opened failed']);
  await world.run(3, 5);
  remote.respond = undefined;
  await world.run(6);
  expect(world.told()).toEqual(['opened failed', 'opened provider_down', 'resolved recovered']);
  expect(world.accepted[1].data.evidence.error).toContain(error);
  expect(await world.incidents('open')).toMatchObject([{ reason: 'failed' }]);
  expect(JSON.stringify([world.accepted, world.logs])).not.toContain('canary');
});

test('one poll holds the lease at a time', async () => {
  const { world, requests } = await withFeed([group('a', 1)]);
  await Promise.all(Array.from({ length: 6 }, () => world.tick()));
  expect(requests).toHaveLength(1);
});

test('a removed feed closes its incidents as removed, and tells of them again if it returns', async () => {
  const { world } = await withFeed([group('a', 1)]);
  await world.run(0);
  await world.deploy({});
  await world.run(1);
  await world.deploy();
  await world.run(2);
  expect(world.told()).toEqual(['opened failed', 'resolved removed', 'opened failed']);
});

test('a Tocsin that watches another, and dies at any write, pages once per transition', async () => {
  const jobs = Object.fromEntries(Array.from({ length: 7 }, (_, n) => [`job${n}`, { schedule: '0 0 * * *' }]));
  const first = await startWorld({ jobs });
  const server = serve({ fetch: (request) => first.app.fetch(request), port: 0, hostname: '127.0.0.1' });
  onTestFinished(() => void server.close());
  const { port } = await eventually(() => server.address());
  const second = await startWorld({
    feeds: { prod: { url: `http://127.0.0.1:${port}/v1/incidents?limit=3`, bearer: { secret: 'token' } } },
  });
  second.secrets.token = await first.key('read_token');

  let [minute, writesLeft] = [0, Number.POSITIVE_INFINITY];
  const commit = second.table.commit.bind(second.table);
  second.table.commit = (writes) => (writesLeft-- > 0 ? commit(writes) : Promise.reject(new Error('killed')));
  await second.run(minute);
  for (const action of ['/fail', '']) {
    for (const job of Object.keys(jobs)) await first.at(minute).ping(job + action);
    for (const writes of [1, 2, 3, 4, 5, Number.POSITIVE_INFINITY]) {
      writesLeft = writes;
      await second.at(++minute).tick();
      writesLeft = Number.POSITIVE_INFINITY;
      await second.deploy();
    }
    await second.run(++minute);
  }
  expect(second.told()).toEqual([...Array(7).fill('opened failed'), ...Array(7).fill('resolved recovered')]);
  expect(new Set(second.accepted.map(({ data }) => data.incident.job)).size).toBe(7);
});
