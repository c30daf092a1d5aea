import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { startWorld } from '../support/world.ts';

const rules = { lag: { kind: 'threshold', provider: 'app', window: '1m', above: 10 } };

test('a lasting breach sends one signed opened, and its recovery one resolved', async () => {
  const world = await startWorld({ rules });
  for (let minute = 1; minute <= 12; minute++) world.sample(minute, { value: minute === 12 ? 1 : 50 });
  await world.run(0, 12);

  expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
  const verifier = new Webhook(await world.key('signing_keys.ops'));
  for (const { headers, body } of world.receiver.requests) {
    const signedAt = new Date(headers['webhook-timestamp'] * 1000);
    expect(headers['webhook-signature']).toBe(verifier.sign(headers['webhook-id'], signedAt, body));
  }
  const [incident] = await world.incidents();
  expect(incident).toMatchObject({ state: 'resolved', version: 2, observations: 11 });
  const { transitions, messages } = await world.api(`/incidents/${incident.id}`);
  expect(transitions.map(({ type }) => type)).toEqual(['opened', 'resolved']);
  expect(messages.map(({ state, tries }) => [state, tries])).toEqual([
    ['delivered', 1],
    ['delivered', 1],
  ]);
  expect(world.logs.filter(({ level }) => level !== 'info')).toEqual([]);
});

test('a failed check-in pages without a tick, and the next good run resolves it', async () => {
  const world = await startWorld({ jobs: { sync: { schedule: '*/5 * * * *' } } });
  await world.run(0);
  await Promise.all(
    Array.from({ length: 20 }, () => world.at(5.1).ping('sync/3', { method: 'POST', body: 'disk full' })),
  );
  await world.sweep();
  expect(world.told()).toEqual(['opened failed']);
  await world.at(10.1).ping('sync');
  await world.sweep();
  expect(world.told()).toEqual(['opened failed', 'resolved recovered']);

  const { runs } = await world.api('/jobs/sync/runs');
  expect(runs.map(({ status }) => status)).toEqual(['expected', 'succeeded', 'failed']);
  expect(runs[2].events).toMatchObject([{ kind: 'fail', exit_status: 3, log: 'disk full' }]);
  expect((await world.api('/status')).jobs).toMatchObject([{ name: 'sync', last_run: { status: 'succeeded' } }]);
});
