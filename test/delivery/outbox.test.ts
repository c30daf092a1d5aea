import { expect, test } from 'vitest';
import { Observer } from '../../lib/observer/observer.ts';
import { Sender } from '../../lib/sender/sender.ts';
import { feed, history, refuse } from '../rules/kit.ts';
import { eventually } from '../support/tools.ts';
import { newTable } from '../support/world.ts';
import { broken, outbox, sweepEvery, worldWith } from './kit.ts';

const ops = { ops: {} };
const DAY = 24 * 60;

test("a receiver that is down for an incident's whole life later gets opened, then resolved", async () => {
  const world = await worldWith(ops, {}, {}, await newTable());
  feed(world, 'XX0');
  world.respond = refuse(503);
  await world.run(1, 4);
  world.respond = undefined;
  await world.run(5);
  expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
});

test('a receiver that commits and drops the connection gets the same id and body again', async () => {
  const world = await worldWith(ops);
  feed(world, 'XX');
  world.respond = (_request, response) => response.destroy();
  await world.run(1);
  world.respond = undefined;
  await world.run(2);
  const [first, second, ...rest] = world.receiver.requests.map(({ headers, body }) => [headers['webhook-id'], body]);
  expect([second, rest]).toEqual([first, []]);
});

test('eight ticks for one window, run at once, make one transition', async () => {
  const world = await worldWith(ops, {}, {}, await newTable());
  feed(world, '0X0');
  for (const minute of [1, 2, 3]) {
    world.at(minute);
    const reports = await Promise.all(Array.from({ length: 8 }, () => new Observer(world.runtime).tick()));
    expect(reports.flatMap(({ problems }) => problems)).toEqual([]);
    await world.sweep();
  }
  expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
  expect(await world.incidents()).toMatchObject([{ version: 2, observations: 1 }]);
});

test('retries start at a second, and back off to five minutes', async () => {
  const world = await worldWith(ops);
  feed(world, 'X');
  const times = [];
  world.respond = (_request, response) => {
    times.push(world.clock.now() / 1000);
    response.writeHead(500).end();
  };
  await world.run(1);
  await sweepEvery(world, 1, 1120);
  expect(times.slice(1).map((time, n) => time - times[n])).toEqual([1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
});

test.each([
  ['slack', 200],
  ['teams', 202],
  ['webhook', 204],
])('%s is left alone for its Retry-After, and then hears of an incident that is over', async (type, status) => {
  const world = await worldWith({ ops: { type } });
  feed(world, 'X0');
  world.respond = (_request, response) => response.writeHead(429, { 'retry-after': '90' }).end();
  await world.run(1);
  world.respond = (_request, response) => response.writeHead(status).end(status === 200 ? 'ok' : '');
  await world.run(2);
  await sweepEvery(world, 1, 29);
  expect(world.receiver.requests).toHaveLength(1);
  await sweepEvery(world, 1, 10);
  expect(world.accepted.map((body) => /recovered/i.test(JSON.stringify(body)))).toEqual([false, true]);
});

test('two senders keep the order of one incident past a slow failure, while another incident goes ahead', async () => {
  const world = await worldWith(ops, { critical: { above: 50 } }, {}, await newTable());
  feed(world, 'XC0', { site: 'a' });
  feed(world, '00X', { site: 'b' });
  for (const minute of [1, 2, 3]) await world.at(minute).tick();
  let slow = null;
  const ofA = () => world.receiver.requests.filter(({ body }) => body.includes('"site":"a"'));
  world.respond = ({ body }, response) => {
    if (slow || !body.includes('"site":"a"')) response.end();
    else slow = response;
  };
  const senders = Promise.all([world.sweep(), new Sender(world.runtime).sweep()]);
  await eventually(() => slow && world.accepted.length === 1);
  expect(ofA()).toHaveLength(1);
  slow.statusCode = 503;
  slow.end();
  await senders;
  await sweepEvery(world, 2, 1);
  const ids = ofA().map(({ headers }) => headers['webhook-id'].replace(/^inc_\w+:/, ''));
  expect(ids).toEqual(['opened:1', 'opened:1', 'changed:2', 'resolved:3']);
});

test('a message is dead after 72 hours, not counting a pause, and can then be retried', async () => {
  const world = await worldWith(ops);
  feed(world, 'X');
  world.respond = refuse(500);
  await world.run(1);
  await world.setSwitch('off');
  await sweepEvery(world, DAY * 60, 4);
  await world.setSwitch('on');
  await sweepEvery(world, 300, 71 * 12);
  expect(await outbox(world)).toMatchObject([{ state: 'pending' }]);
  await sweepEvery(world, 300, 2 * 12);
  expect(await outbox(world)).toMatchObject([{ state: 'dead' }]);

  world.respond = undefined;
  expect((await world.api('/outbox/retry', { destination: 'ops', by: 'on-call' })).retried).toHaveLength(1);
  await sweepEvery(world, 1, 1);
  expect(world.told()).toEqual(['opened breach']);
});

test('a dead message that a later one has overtaken is not retried', async () => {
  const world = await worldWith(ops);
  feed(world, 'X0');
  world.respond = refuse(410);
  await world.run(1);
  world.respond = undefined;
  await world.run(2);
  const { retried, refused } = await world.api('/outbox/retry', { destination: 'ops', by: 'on-call' });
  expect([retried.length, refused.length]).toEqual([0, 1]);
});

test('a failing destination is reported on the others, with what is stuck, until it works', async () => {
  const world = await worldWith({ ops: {}, backup: {} });
  feed(world, 'X'.repeat(30));
  world.respond = broken('ops', 500);
  await world.run(1, 20);
  expect(world.told('/backup')).toEqual(['opened breach', 'opened destination_failing']);
  const [breach, failing] = world.accepted.map(({ data }) => data);
  expect(failing).toMatchObject({
    incident: { destination: 'ops', severity: 'critical' },
    evidence: { stuck: [breach.message_id] },
  });
  world.respond = undefined;
  await world.run(21, 30);
  expect(world.told('/backup').slice(2)).toEqual(['resolved recovered']);
  expect(world.told('/ops')).toEqual(['opened breach']);
});

test('destination_failing opens after five minutes of failure', async () => {
  const world = await worldWith({ ops: {}, backup: {} });
  feed(world, 'X');
  world.respond = broken('ops', 500);
  await world.run(1);
  await sweepEvery(world, 1, 299);
  expect(world.told('/backup')).toEqual(['opened breach']);
  await sweepEvery(world, 1, 3);
  expect(world.told('/backup')).toEqual(['opened breach', 'opened destination_failing']);
});

test.each([500, 410])('two destinations that both answer %s do not feed each other', async (status) => {
  const world = await worldWith({ ops: {}, backup: {} });
  feed(world, 'X');
  world.respond = refuse(status);
  await world.run(1, 120);
  expect((await history(world)).map((line) => line.split(' ')[0]).sort()).toEqual([
    'breach',
    'destination_failing',
    'destination_failing',
  ]);
  expect(await outbox(world)).toHaveLength(4);
});

test("no failure shows a destination's secret URL, and each says what went wrong", async () => {
  const world = await worldWith({ ops: {}, chat: { type: 'slack' } });
  world.secrets.chat += '/canary-7f3a';
  feed(world, 'X');
  const failures = [
    (_request, response) => response.writeHead(429).end(),
    (_request, response) => response.destroy(),
    ({ url }, response) => response.writeHead(404).end(`no such path: ${url}`),
  ];
  world.respond = (request, response) => {
    if (request.url === '/ops') return response.end();
    return (failures.length > 1 ? failures.shift() : failures[0])(request, response);
  };
  await world.run(1, 15);
  const messages = await outbox(world);
  expect(world.told()).toEqual(['opened breach', 'opened destination_failing']);
  const shown = [world.logs, messages, world.accepted, await world.incidents(), await world.api('/status')];
  expect(JSON.stringify(shown)).not.toContain('canary');
  const { attempts } = messages.find(({ destination }) => destination === 'chat');
  expect(attempts.slice(0, 3).map(({ error }) => error)).toEqual(
    [/429/, /connection failed/, /404/].map((pattern) => expect.stringMatching(pattern)),
  );
});
