import { expect, test } from 'vitest';
import { bucketOf } from '../../lib/store/watches.ts';
import { feed, history, lag, quickWorld, refuse } from './kit.ts';

/** A world in which `lag` has been told of at minute 1. */
async function firing(windows, settings = {}) {
  const world = await quickWorld({ rules: { lag: { ...lag, ...settings } } });
  feed(world, windows, { site: 'a', pod: '1' });
  await world.run(1, 2);
  return world;
}

test('a version that changes and is rolled back while firing keeps its incident, and pages once', async () => {
  const world = await firing('XXXXXX0');
  await world.deploy({ rules: { lag: { ...lag, version: 2, above: 15, fire_after: 3 } } });
  await world.run(3, 4);
  expect(await world.incidents()).toMatchObject([{ rule_version: '2', version: 1 }]);
  await world.deploy();
  await world.run(5, 7);
  expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
  expect(await history(world)).toEqual(['breach a 1-7 recovered']);
});

test('a stricter limit does not judge old windows again', async () => {
  const world = await firing('~~00');
  await world.deploy({ rules: { lag: { ...lag, above: 5 } } });
  await world.run(3, 4);
  expect(await history(world)).toEqual([]);
});

test('a rule renamed while firing sends nothing, and later resolves the same incident', async () => {
  const world = await firing('XXXXXX0');
  await world.deploy({ rules: { delay: { ...lag, renamed_from: 'lag' } } });
  await world.run(3, 4);
  await world.deploy({ rules: { delay: lag } });
  await world.run(5, 7);
  expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
  expect(await history(world)).toEqual(['breach a 1-7 recovered']);
});

test('a removed rule closes as removed, and starts from now if it comes back', async () => {
  const world = await firing('XXXXXXXX');
  await world.deploy({});
  await world.run(3, 4);
  await world.deploy();
  await world.run(8);
  expect(world.told()).toEqual(['opened breach', 'resolved removed', 'opened breach']);
  expect(await history(world)).toEqual(['breach a 1-3 removed', 'breach a 8-']);
});

test("a provider's incident ends as removed with its last rule", async () => {
  const world = await firing('00');
  world.provider = refuse(503);
  await world.run(3, 5);
  await world.deploy({});
  await world.run(6, 7);
  expect(world.told()).toEqual(['opened provider_down', 'resolved removed']);
});

test('series that an edit has replaced end as removed, and are not missed', async () => {
  const world = await firing('XXXXXXXX');
  feed(world, '00000000', { site: 'b', pod: '1' });
  await world.run(3);
  await world.deploy({ rules: { lag: { ...lag, by: ['site'] } } });
  await world.run(4, 8);
  expect(await history(world)).toEqual(['breach a 1-5 removed', 'breach a 4-']);
});

test.each(['ignore', 'healthy'])('an edit to no_data: %s ends the silence as removed', async (no_data) => {
  const world = await firing('00');
  await world.run(3, 4);
  await world.deploy({ rules: { lag: { ...lag, no_data } } });
  await world.run(5, 8);
  expect(world.told()).toEqual(['opened no_data', 'resolved removed']);
});

test('a longer or shorter every goes on from where the rule was', async () => {
  const world = await firing('XXXXXXXXXXX0');
  await world.deploy({ rules: { lag: { ...lag, every: '5m' } } });
  world.samples = world.samples.filter(({ window_end }) => /:(0[05]|1\d):00/.test(window_end));
  await world.run(3, 10);
  await world.deploy();
  await world.run(11, 12);
  expect(await history(world)).toEqual(['breach a 1-12 recovered']);
});

test.each([
  ['breach', 'XXXXXXXX', 'breach a 2-4 manual', 'breach a 6-'],
  ['silence', '00', 'no_data 4-4 manual', 'no_data 6-'],
])('a %s that was closed by hand opens again on new evidence only', async (_name, windows, ...expected) => {
  const world = await firing(windows, { fire_after: 2 });
  await world.run(3, 4);
  await world.api(`/incidents/${(await world.incidents())[0].id}/resolve`, { by: 'on-call' });
  await world.run(4, 8);
  expect(await history(world)).toEqual(expected);
});

test('a candidate is judged beside its rule and tells nobody', async () => {
  const world = await firing('~~', { candidate: { version: 2, above: 5 } });
  const { watches } = await world.runtime.store.buckets.read(bucketOf({ key: 'lag' }), world.runtime.report);
  expect(watches.map(({ value }) => value.open.breach)).toMatchObject([{ ruleVersion: '2', mode: 'shadow' }]);
  expect(world.told()).toEqual([]);
});
