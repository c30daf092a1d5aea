import { expect, test } from 'vitest';
import { startWorld, T0 } from '../support/world.ts';

const rule = { kind: 'threshold', provider: 'app', window: '1m', above: 10, max_series: 10_000, no_data: 'ignore' };
const settings = { mode: 'shadow', rules: { lag: { ...rule, critical: { above: 100 } } } };

function report(world, minute, from, to, value) {
  for (let n = from; n < to; n++) world.sample(minute, { labels: { n: String(n) }, value });
}

async function readAll(world, query, between = undefined) {
  const seen = [];
  for (let cursor = '', page = 0; cursor !== null; page++) {
    const { incidents, next } = await world.api(`/incidents?${query}&cursor=${cursor}`);
    seen.push(...incidents);
    cursor = next;
    await between?.(page);
  }
  return seen;
}

test('a reader paging 5,000 incidents while others open, change and resolve misses none', async () => {
  const world = await startWorld(settings);
  report(world, 0, 0, 5000, 50);
  await world.at(0).tick();
  const seen = await readAll(world, 'state=all&limit=1000', async (page) => {
    if (page > 1) return;
    const minute = page + 1;
    report(world, minute, 400 * page, 400 * page + 200, 1);
    report(world, minute, 400 * page + 200, 400 * page + 400, 500);
    report(world, minute, 5000 + 100 * page, 5100 + 100 * page, 50);
    await world.at(minute).tick();
  });
  const last = new Map(seen.map((incident) => [Number(incident.labels.n), `${incident.state} ${incident.severity}`]));
  const wanted = (n) => (n >= 800 ? 'open warning' : n % 400 < 200 ? 'resolved warning' : 'open critical');
  expect(last.size).toBe(5200);
  expect([...last].filter(([n, state]) => state !== wanted(n))).toEqual([]);
}, 240_000);

test('pages ascend by (updated_at, id), repeat nothing while all is still, and honour since and state', async () => {
  const world = await startWorld(settings);
  report(world, 0, 0, 7, 50);
  report(world, 1, 0, 3, 1);
  await world.run(0, 1);
  const all = (await readAll(world, 'state=all&limit=2')).map(({ updated_at, id }) => `${updated_at} ${id}`);
  expect(all).toEqual([...new Set(all)].sort());
  expect(all).toHaveLength(7);
  expect(await readAll(world, 'limit=2')).toHaveLength(4);
  expect(await readAll(world, `state=all&since=${new Date(T0 + 60_000).toISOString()}`)).toHaveLength(3);
});

test('an incident that the index shows only after the reader has passed its place is still given', async () => {
  const world = await startWorld(settings);
  report(world, 0, 0, 6, 50);
  await world.run(0);
  const [hidden] = await world.incidents();
  const query = world.table.query.bind(world.table);
  world.table.query = async (range, after) => {
    const page = await query(range, after);
    return { ...page, items: page.items.filter(({ pk }) => !range.index || !pk.endsWith(hidden.id)) };
  };
  const seen = await readAll(world, 'state=all&limit=2', () => {
    world.table.query = query;
  });
  expect(seen.map(({ id }) => id)).toContain(hidden.id);
});

test.each([
  ['limit=1001', 'limit'],
  ['limit=many', 'limit'],
  ['state=closed', 'state'],
  ['since=2027-03-01T10:00', 'no time zone'],
  ['cursor=nonsense', 'cursor'],
])('%s is refused with its cause', async (query, cause) => {
  const world = await startWorld();
  await expect(world.api(`/incidents?${query}`)).rejects.toThrow(new RegExp(`^400 .*${cause}`));
});
