import { describe, expect, test } from 'vitest';
import { ROUTES } from '../../lib/api/v1.ts';
import { broken, worldWith } from '../delivery/kit.ts';
import { feed } from '../rules/kit.ts';
import { startWorld } from '../support/world.ts';

const rules = { lag: { kind: 'threshold', provider: 'app', window: '1m', above: 10, remind_every: '2m' } };

async function firing(regions, minutes = 10) {
  const world = await startWorld({ rules, jobs: { sync: { schedule: '0 0 * * *', tenants: ['a', 'b'] } } });
  for (let minute = 0; minute <= minutes; minute++) {
    for (const region of regions) world.sample(minute, { labels: { region }, value: 50 });
  }
  return world;
}

test('an ack records who and why, and stops reminders', async () => {
  const world = await firing(['eu']);
  await world.run(0, 2);
  const [{ id }] = await world.incidents();
  const { incident } = await world.api(`/incidents/${id}/ack`, { by: 'on-call', note: 'looking' });
  await world.run(3, 8);
  expect(incident).toMatchObject({ acked_by: 'on-call', version: 1 });
  expect(world.told()).toEqual(['opened breach', 'reminder breach']);
  expect((await world.api(`/incidents/${id}`)).actions).toMatchObject([
    { type: 'acked', by: 'on-call', note: 'looking' },
  ]);
});

test("resolving all of a rule's incidents by hand is no recovery, and trouble that goes on opens new ones", async () => {
  const world = await firing(['eu', 'us']);
  await world.run(0);
  const { resolved } = await world.api('/incidents/resolve', { rule: 'lag', by: 'on-call' });
  await world.run(0);
  expect(await world.incidents()).toMatchObject(Array(2).fill({ resolution: 'manual', resolved_by: 'on-call' }));
  await expect(world.api(`/incidents/${resolved[0]}/ack`, {})).rejects.toThrow(/^409/);
  await world.run(1);
  expect(world.told()).toEqual(['opened breach', 'resolved manual', 'opened breach'].flatMap((each) => [each, each]));
  expect((await world.incidents('open')).filter(({ id }) => resolved.includes(id))).toEqual([]);
});

test('a mute by label holds only what it selects, and lifting it announces what is still open', async () => {
  const world = await firing(['eu', 'us']);
  const { mute } = await world.api('/mutes', { labels: { region: 'eu' }, for: '1h', by: 'on-call', note: 'migration' });
  await world.run(0);
  expect(world.accepted.map(({ data }) => data.incident.labels.region)).toEqual(['us']);
  expect((await world.api('/mutes')).mutes).toEqual([mute]);
  await world.api(`/mutes/${mute.id}`, { by: 'lead', note: 'done early' }, 'DELETE');
  await world.run(1);
  expect(world.accepted.map(({ data }) => data.incident.labels.region)).toEqual(['us', 'eu']);
  expect((await world.api('/mutes')).mutes).toEqual([]);
  expect((await world.api('/mutes?state=all')).mutes).toMatchObject([
    { id: mute.id, note: 'migration', lifted_by: 'lead', lifted_note: 'done early' },
  ]);
});

test("a mute of a job's name covers its tenants", async () => {
  const world = await firing([]);
  await world.api('/mutes', { job: 'sync', for: '1h' });
  await world.ping('sync-a/fail');
  await world.sweep();
  expect([(await world.incidents()).length, world.told()]).toEqual([1, []]);
});

test.each([
  [{ rule: 'lag' }, /^400 .*needs one end/],
  [{ for: '1h' }, /^400 .*give a rule, a job or labels/],
  [{ rule: 'lga', for: '1h' }, /^404 there is no rule "lga"/],
  [{ rule: 'lag', label: { region: 'eu' }, for: '1h' }, /^400 .*"label"/],
  [{ rule: 'lag', until: '2020-01-01T00:00:00Z' }, /^400 .*in the future/],
  [{ rule: 'lag', for: '5' }, /^400 for: .*has no unit/],
])('the mute %j is refused', async (body, error) => {
  const world = await firing([]);
  await expect(world.api('/mutes', body)).rejects.toThrow(error);
  expect((await world.api('/mutes')).mutes).toEqual([]);
});

test.each([[{ destinaton: 'ops' }], [['inc_1:opened:1']], ['inc_1:opened:1']])(
  'a retry of %j is refused, and not taken for a retry of everything',
  async (body) => {
    const world = await firing([]);
    await expect(world.api('/outbox/retry', body)).rejects.toThrow(/^400/);
  },
);

test('an incident that has ended cannot be taken, even by whoever had taken it', async () => {
  const world = await firing(['eu']);
  await world.run(0);
  const [{ id }] = await world.incidents();
  for (const action of ['ack', 'resolve']) await world.api(`/incidents/${id}/${action}`, {});
  await expect(world.api(`/incidents/${id}/ack`, {})).rejects.toThrow(/^409/);
});

test('listings say what is held, if asked', async () => {
  const world = await firing(['eu', 'us']);
  const held = async (list, field) => (await world.api(`/${list}?explain=true`))[field].map((each) => each.held).sort();
  await world.tick();
  await world.api('/mutes', { labels: { region: 'eu' }, for: '1h' });
  expect(await held('incidents', 'incidents')).toEqual(['muted', null]);
  expect(await held('outbox', 'messages')).toEqual(['muted', null]);
  await world.setSwitch('off');
  expect(await held('outbox', 'messages')).toEqual(['paused', 'paused']);
  expect((await world.incidents())[0]).not.toHaveProperty('held');
});

test('incidents are found under the present and the former name of their rule or job', async () => {
  const world = await firing(['eu']);
  await world.run(0);
  await world.ping('sync-a/fail');
  const copy = { schedule: '0 0 * * *', tenants: ['a', 'b'], renamed_from: 'sync' };
  await world.deploy({ rules: { delay: { ...rules.lag, renamed_from: 'lag' } }, jobs: { copy } });
  const found = async (query) => (await world.api(`/incidents?${query}`)).incidents.map(({ reason }) => reason);
  for (const query of ['rule=lag', 'rule=delay']) expect(await found(query)).toEqual(['breach']);
  for (const query of ['job=sync', 'job=copy', 'job=copy-a']) expect(await found(query)).toEqual(['failed']);
  for (const query of ['job=copy-b', 'job=delay', 'rule=copy']) expect(await found(query)).toEqual([]);
});

test('a refusal of a query is in plain words', async () => {
  const refusal = '400 state: must be open, resolved or all; limit: must be at most 1000';
  await expect((await firing([])).api('/incidents?state=bad&limit=5000')).rejects.toThrow(refusal);
});

test('the OpenAPI document has every route, and replies fit their schemas', async () => {
  const world = await firing(['eu']);
  await world.run(0);
  await world.ping('sync-a/fail', { method: 'POST', body: 'log' });
  await world.api('/mutes', { rule: 'lag', for: '1h' });
  const { paths, webhooks } = await world.api('/openapi.json');
  expect(Object.values(paths).flatMap(Object.keys)).toHaveLength(ROUTES.length);
  expect(paths['/v1/incidents/{id}/ack'].post.parameters).toMatchObject([{ name: 'id', in: 'path', required: true }]);
  expect(Object.keys(webhooks.message.post.requestBody.content['application/json'].schema.properties)).toContain(
    'data',
  );

  const [{ id }] = await world.incidents();
  for (const path of ['/incidents', '/incidents/:id', '/jobs/:job/runs', '/outbox', '/mutes', '/status']) {
    const { output } = ROUTES.find((route) => route.method === 'GET' && route.path === path);
    const reply = await world.api(path.replace(':id', id).replace(':job', 'sync-a'));
    expect(output.parse(reply)).toEqual(reply);
  }
});

describe('a destination that has lost a message', () => {
  async function failing() {
    const world = await worldWith({ ops: {}, backup: {} });
    world.respond = broken('ops', 410);
    feed(world, 'XXXXXX', { site: 'a' });
    feed(world, '00XXXX', { site: 'b' });
    await world.run(1, 2);
    const own = async () => (await world.incidents()).filter(({ destination }) => destination === 'ops');
    return { world, own, id: (await own())[0].id };
  }

  test('does not recover because an earlier incident of it is resolved once more', async () => {
    const { world, own, id } = await failing();
    await world.api(`/incidents/${id}/resolve`, {});
    await world.run(3, 4);
    await world.api(`/incidents/${id}/resolve`, {});
    await world.run(5, 6);
    expect((await own()).map(({ resolution }) => resolution)).toEqual(['manual', null]);
  });

  test('does not recover because a close by hand failed halfway', async () => {
    const { world, own, id } = await failing();
    const commit = world.table.commit.bind(world.table);
    world.table.commit = (writes) => (writes.length > 1 ? Promise.reject(new Error('lost')) : commit(writes));
    await expect(world.api(`/incidents/${id}/resolve`, {})).rejects.toThrow(/^503/);
    world.table.commit = commit;
    await world.at(2.5).sweep();
    expect(await own()).toMatchObject([{ id, state: 'open' }]);
  });
});
