import { afterAll, expect, test } from 'vitest';
import { Engine } from '../../lib/local/engine.ts';
import { simulate } from './simulate.ts';

const engine = await Engine.start();
afterAll(() => engine.stop());

const seeds = (count) => Array.from({ length: count }, (_, n) => n + 1);

test.each([
  ['in memory', 60, undefined],
  ['on the engine', 10, engine.endpoint],
])('no seed breaks an invariant %s', async (_, count, endpoint) => {
  let messages = 0;
  for (const seed of seeds(count)) {
    const result = await simulate(seed, { endpoint });
    expect(result.violation?.message, `npm run simulate -- --seed ${seed}`).toBeUndefined();
    messages += result.messages;
  }
  expect(messages).toBeGreaterThan(count);
});

test('a seed replays exactly, on either table', async () => {
  const digests = async (endpoint) => {
    const found = [];
    for (const seed of seeds(4)) found.push((await simulate(seed, { endpoint })).digest);
    return found;
  };
  const first = await digests();
  expect(new Set(first).size).toBe(4);
  expect(await digests()).toEqual(first);
  expect(await digests(engine.endpoint)).toEqual(first);
});
