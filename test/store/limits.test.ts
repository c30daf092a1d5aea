import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/domain/limits.ts';
import { Ledger } from '../../lib/ledger/update.ts';
import { MemoryTable } from '../../lib/store/memory.ts';
import { faultOfCommit } from '../simulation/aws-limits.ts';
import { startWorld, T0 } from '../support/world.ts';

/** Text that hardly deflates. */
const noise = (length) => randomBytes(length).toString('base64url').slice(0, length);

test('the fullest step of the largest incidents fits a transaction and its items', async () => {
  const table = new MemoryTable();
  const commit = table.commit.bind(table);
  let most = 0;
  table.commit = async (writes) => {
    expect(faultOfCommit(writes)).toBeUndefined();
    most = Math.max(most, writes.length);
    return commit(writes);
  };
  const names = Array.from({ length: 2 * LIMITS.destinationsPerIncident }, (_, n) => `d${n}`);
  const settings = (notify) => (world) => ({
    destinations: Object.fromEntries(names.map((name) => [name, { type: 'webhook', url: world.receiver.url }])),
    rules: { big: { kind: 'threshold', provider: 'app', window: '1m', above: 1, notify } },
  });
  const world = await startWorld(settings(names.slice(0, 10)), { table });
  const labels = { long: noise(LIMITS.labelCharacters - 20) };
  const seen = (slot, fields) => {
    const evidence = { query: noise(LIMITS.queryLength), link: noise(3 * LIMITS.queryLength) };
    return { slot, at: T0, dueAt: T0, labels, evidence, summary: noise(LIMITS.textLength), ...fields };
  };
  const both = (fields) => ['one', 'other'].map((slot) => seen(slot, fields));
  const apply = (observations, unfinished = false) =>
    new Ledger(world.runtime).update({ owner: { kind: 'rule', key: 'big' }, id: 'test' }, () => {
      return { state: {}, observations, unfinished };
    });

  await apply(both({ reason: 'breach', episode: 1 }));
  await world.deploy(settings(names.slice(10)));
  await apply([]);
  await apply([...both({ reason: 'breach', severity: 'critical' }), ...both({ resolution: 'recovered' })]);
  expect(most).toBe(83);
  const episode = (count) => both({ reason: 'breach', episode: count });
  await apply([...episode(2), ...both({ resolution: 'recovered' }), ...episode(3)], true);
  await apply([]);
  expect(await world.incidents()).toHaveLength(6);
});
