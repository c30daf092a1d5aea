import { expect, test } from 'vitest';
import { feed } from '../rules/kit.ts';
import { eventually } from '../support/tools.ts';
import { outbox, worldWith } from './kit.ts';

test('1,000 series make one Slack digest with receipts and 1,000 webhooks, while a third destination hangs', async () => {
  const world = await worldWith({ ops: {}, chat: { type: 'slack' }, stuck: {} });
  for (let n = 0; n < 1000; n++) feed(world, 'X', { site: `s${n}` });
  const hanging = [];
  world.respond = ({ url }, response) => (url === '/stuck' ? hanging.push(response) : response.end('ok'));
  await world.at(1).tick();
  const sweep = world.sweep();
  await eventually(() => world.accepted.length === 1001 && hanging.length > 0);
  expect(new Set(world.accepted.map(({ data }) => data?.incident.id).filter(Boolean)).size).toBe(1000);
  expect(JSON.stringify(world.accepted.filter(({ path }) => path === '/chat'))).toMatch(/1,?000/);

  world.respond = undefined;
  for (const response of hanging) response.end('ok');
  await sweep;
  const receipts = [];
  for (let cursor = ''; cursor !== undefined; ) {
    const { messages, next } = await world.api(`/outbox?state=delivered&limit=1000${cursor}`);
    receipts.push(...messages.filter(({ destination }) => destination === 'chat').map(({ attempts }) => attempts));
    cursor = next ? `&cursor=${next}` : undefined;
  }
  expect(receipts).toMatchObject(Array(1000).fill([{ result: 'delivered', digest: 1000 }]));
});

test.each([
  [10, 1],
  [11, 11],
])('of %s messages for people, the first request carries %s', async (series, carried) => {
  const world = await worldWith({ ops: { type: 'slack' } });
  for (let n = 0; n < series; n++) feed(world, 'X', { site: `s${n}` });
  await world.run(1);
  expect(world.accepted).toHaveLength(1);
  expect(await outbox(world, 'delivered')).toHaveLength(carried);
});
