import { expect, test } from 'vitest';
import { VirtualClock } from '../../lib/io/virtual-clock.ts';
import { Keys } from '../../lib/runtime/keys.ts';
import { MemoryParameters } from '../../lib/runtime/parameters.ts';
import { Secrets } from '../../lib/runtime/secrets.ts';

function vault() {
  const clock = new VirtualClock(0);
  const self = { value: 'old', reads: 0 };
  const secrets = new Secrets(clock, async () => {
    self.reads++;
    return self.value ?? Promise.reject(new Error('the store is down'));
  });
  const at = (second) => {
    clock.set(second * 1000);
    return secrets.read({ secret: 'token' });
  };
  return Object.assign(self, { secrets, at });
}

test('a changed secret is picked up within five minutes', async () => {
  const store = vault();
  await store.at(0);
  store.value = 'new';
  expect([await store.at(60), await store.at(299), store.reads]).toEqual(['old', 'new', 2]);
});

test('after a refusal it is read again, once, however soon the next use comes', async () => {
  const store = vault();
  await store.at(0);
  store.value = 'new';
  store.secrets.forget();
  expect([await store.at(0.1), await store.at(1), await store.at(2), store.reads]).toEqual(['old', 'new', 'new', 2]);
});

test('while its store is down the last value serves, without a read for each use, and doctor is not fooled', async () => {
  const store = vault();
  await store.at(0);
  store.value = undefined;
  expect([await store.at(300), await store.at(301), store.reads]).toEqual(['old', 'old', 2]);
  await expect(store.secrets.check('token')).rejects.toThrow('the store is down');
  store.value = 'new';
  expect(await store.at(330)).toBe('new');
});

test('a former key works until its overlap ends, and no other key changes', async () => {
  const clock = new VirtualClock(0);
  const keys = new Keys(new MemoryParameters(clock.now), clock);
  const [[former], token] = [await keys.valid('ping_key'), await keys.valid('api_token')];
  await keys.rotate('ping_key', 1000);
  const [current] = await keys.valid('ping_key');
  clock.set(999);
  expect(await keys.valid('ping_key')).toEqual([current, former]);
  clock.set(1000);
  expect([await keys.valid('ping_key'), await keys.valid('api_token')]).toEqual([[current], token]);
});
