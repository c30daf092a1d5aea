import { expect, test } from 'vitest';
import { MemoryTable } from '../../lib/store/memory.ts';
import { MINUTE, startWorld, T0 } from '../support/world.ts';
import { feed, history, lag, rangeOf } from './kit.ts';

class CountingTable extends MemoryTable {
  writes = [];
  commit(writes) {
    this.writes.push(...writes);
    return super.commit(writes);
  }
}

test('a quiet rule with 10,000 series costs two writes a tick, and still misses one that vanishes', async () => {
  const table = new CountingTable();
  const world = await startWorld({ rules: { lag: { ...lag, max_series: 10_000 } } }, { table });
  const sites = Array.from({ length: 10_000 }, () => crypto.randomUUID());
  world.provider = (request, response) => {
    const [first, last] = rangeOf(request);
    const samples = Array.from({ length: last - first + 1 }, (_, n) => first + n).flatMap((minute) => {
      const window_end = new Date(T0 + minute * MINUTE).toISOString();
      return sites.slice(minute > 4 ? 1 : 0).map((site) => ({ window_end, value: 0, labels: { site } }));
    });
    response.end(JSON.stringify(samples));
  };
  await world.at(1).tick();
  expect(Math.max(...table.writes.map(({ item }) => item.body.length))).toBeLessThan(100_000);
  for (const minute of [2, 3, 4]) {
    table.writes = [];
    await world.at(minute).tick();
    expect(table.writes).toHaveLength(2);
  }
  await world.run(5, 6);
  expect(await history(world)).toEqual([`no_data ${sites[0]} 6-`]);
});

test('a roster that has been replaced, or whose rule is removed, is deleted', async () => {
  const table = new MemoryTable();
  const world = await startWorld({ rules: { lag } }, { table });
  const rosters = async () => (await table.query({ partition: 'roster#lag' })).items.length;
  for (let n = 0; n < 6; n++) feed(world, '-'.repeat(n) + '0'.repeat(10), { site: `s${n}` });
  await world.run(1, 6);
  expect(await rosters()).toBe(1);
  await world.deploy({});
  await world.run(7);
  expect(await rosters()).toBe(0);
});
