import { expect, test } from 'vitest';
import { KillSwitch } from '../../lib/runtime/kill-switch.ts';
import { MemoryTable } from '../../lib/store/memory.ts';
import { startWorld } from '../support/world.ts';

/** Races too narrow for a seed to be likely to find. */

const rules = { lag: { kind: 'threshold', provider: 'app', window: '1m', above: 10, critical: { above: 100 } } };
const start = () => startWorld({ rules }, { table: new MemoryTable() });

test('a read that misses a part of a transaction does not leave that part to be sent alone', async () => {
  const world = await start();
  await world.setSwitch('off');
  for (const [at, value] of [50, 500, 1].entries()) world.sample(at, { value });
  await world.run(0);
  await world.at(2).tick();
  const query = world.table.query.bind(world.table);
  world.table.query = async (range) => {
    const { items } = await query(range);
    return { items: items.filter(({ body }) => !body.includes('"type":"changed"')) };
  };
  await world.sweep();
  world.table.query = query;
  await world.at(3).setSwitch('on');
  await world.sweep();
  expect(world.told()).toEqual([]);
  expect((await world.api('/outbox?state=suppressed')).messages).toHaveLength(3);
});

test('an incident after the resume is not suppressed by a sender that has yet to hear of the resume', async () => {
  const world = await start();
  await world.setSwitch('off');
  await world.run(0);
  const { get } = world.parameters;
  world.parameters.get = (name) =>
    name === 'notifications' ? Promise.reject(new Error('SSM failed')) : get.call(world.parameters, name);
  await world.at(0.5).setSwitch('on');
  for (const [at, value] of [50, 1].entries()) world.sample(at + 1, { value });
  await world.run(1, 2);
  expect(world.told()).toEqual([]);
  world.parameters.get = get;
  await world.at(2.5).sweep();
  expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
});

test('a slow reader of the kill switch does not put "on" on record over a newer "off"', async () => {
  const world = await start();
  const { store, clock } = world.runtime;
  const reading = (get) => new KillSwitch({ freshFor: 0, get }, store.notes, clock).read();
  await reading(async () => {
    await world.at(1).setSwitch('off');
    await world.runtime.killSwitch.read();
    return undefined;
  });
  expect(await reading(() => Promise.reject(new Error('SSM failed')))).toMatchObject({ paused: true });
});

test('a mute holds the rest of a queue that is being sent', async () => {
  const world = await start();
  for (const [at, value] of [50, 500].entries()) world.sample(at, { value });
  for (const at of [0, 1]) await world.at(at).tick();
  world.respond = async (_, response) => {
    await world.api('/mutes', { rule: 'lag', for: '1h' });
    world.at(1.1);
    response.end();
  };
  await world.sweep();
  expect(world.told()).toEqual(['opened breach']);
});

test('one claim that fails does not hold up the rest of a digest', async () => {
  const destinations = { ops: { type: 'slack', url: { secret: 'slack' } } };
  const world = await startWorld({ rules, destinations }, { table: new MemoryTable() });
  world.secrets.slack = world.receiver.url;
  for (let n = 0; n < 12; n++) world.sample(0, { value: 50, labels: { n: String(n) } });
  await world.tick();
  const commit = world.table.commit.bind(world.table);
  let claims = 0;
  world.table.commit = (writes) =>
    writes[0].item.type === 'message' && ++claims === 3 ? Promise.reject(new Error('throttled')) : commit(writes);
  await world.sweep();
  expect(world.receiver.requests).toHaveLength(1);
  expect((await world.api('/outbox?state=delivered')).messages).toHaveLength(11);
});

test('a check-in reaches its webhook in seven calls to the table', async () => {
  const world = await startWorld({ jobs: { sync: { schedule: '*/5 * * * *' } } }, { table: new MemoryTable() });
  await world.run(0);
  const calls = [];
  for (const method of ['get', 'query', 'commit']) {
    const real = world.table[method].bind(world.table);
    world.table[method] = (...given) => {
      if (world.accepted.length === 0 && given[0].length !== 0) calls.push(method);
      return real(...given);
    };
  }
  await world.at(5).ping('sync/fail');
  await world.sender.wake(['ops']);
  expect(world.told()).toEqual(['opened failed']);
  expect(calls.length).toBeLessThanOrEqual(7);
});
