import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { MemoryTable } from '../../lib/store/memory.ts';
import { readRange } from '../../lib/store/table.ts';
import { wiredTable } from '../simulation/wire.ts';
import { newTable } from '../support/world.ts';

const item = (sk, body = '{}') => ({ pk: 'p', sk, schema: 1, type: 'test', rev: randomUUID(), body });
const put = (value, expected = null) => ({ kind: 'put', item: value, expect: expected });
const many = (count) => Array.from({ length: count }, (_, n) => item(`k${String(n).padStart(3, '0')}`));

/** A table whose next requests meet `faults`, and the same table without them. */
async function faulty(faults, options = undefined) {
  const plain = await newTable();
  const requests = [];
  const choose = (operation) => requests.push(operation) && faults.shift();
  return { plain, requests, table: wiredTable(plain.endpoint, plain.name, choose, options) };
}

describe.each([
  ['the engine', newTable],
  ['memory', async () => new MemoryTable()],
])('on %s', (_, open) => {
  test('a commit is all or nothing', async () => {
    const table = await open();
    const [a, b] = many(2);
    expect(await table.commit([put(a)])).toBe(true);
    expect(await table.commit([put(b), put(item(a.sk))])).toBe(false);
    expect(await table.commit([put(b), { kind: 'check', item: a, expect: null }])).toBe(false);
    expect(await table.commit([{ kind: 'delete', item: a, expect: 'other' }])).toBe(false);
    expect(await table.get([b, a, a])).toEqual([undefined, a, a]);
  });

  test('a range is read whole, past the size of a page', async () => {
    const table = await open();
    const items = many(8).map((each) => ({ ...each, body: 'x'.repeat(300_000) }));
    for (const each of items) await table.commit([put(each)]);
    const keys = async (range) => (await readRange(table, { partition: 'p', ...range })).map(({ sk }) => sk.at(-1));
    expect((await keys({})).join('')).toBe('01234567');
    expect((await keys({ from: 'k001', to: 'k006', descending: true, limit: 5 })).join('')).toBe('65432');
  });
});

describe.each([1, 3])('a commit of %i', (size) => {
  test.each(['throttling', 'transaction conflict', 'lost reply'])('holds after %s', async (fault) => {
    const { table, plain, requests } = await faulty([fault, fault]);
    const items = many(size);
    expect(await table.commit(items.map((each) => put(each)))).toBe(true);
    expect(requests).toHaveLength(size > 1 && fault === 'lost reply' ? 1 : 3);
    expect(await plain.get(items)).toEqual(items);
  });

  test.each(['throttling', 'transaction conflict'])('throws under endless %s, and is no refusal', async (fault) => {
    const { table } = await faulty(Array(100).fill(fault));
    await expect(table.commit(many(size).map((each) => put(each)))).rejects.toThrow();
  });
});

test('a transaction that was cancelled for throttling is sent again', async () => {
  const { table } = await faulty(['throttled transaction']);
  expect(await table.commit(many(2).map((each) => put(each)))).toBe(true);
});

test('a write that is sent again does not undo a writer who came between', async () => {
  const [ours, theirs] = [item('k'), item('k')];
  const { table, plain } = await faulty(['lost reply'], { meanwhile: () => plain.commit([put(theirs, ours.rev)]) });
  expect(await table.commit([put(ours)])).toBe(false);
  expect(await plain.get([ours])).toEqual([theirs]);
});

test('commits that share a transaction keep their own verdicts', async () => {
  const faults = [undefined, undefined, 'transaction conflict'];
  const { table, plain, requests } = await faulty(faults, { embedded: true });
  const items = many(250);
  const taken = (n) => n % 50 === 7;
  await plain.commit(items.filter((_, n) => taken(n)).map(({ sk }) => put(item(sk))));
  const huge = table.commit([put(item('huge', 'x'.repeat(500_000)))]).catch(({ name }) => name);
  const verdicts = await Promise.all(items.map((each) => table.commit([put(each)])));
  expect(verdicts).toEqual(items.map((_, n) => !taken(n)));
  expect(await huge).toBe('ValidationException');
  expect(requests.length).toBeLessThan(30);
});

test('unprocessed keys are asked for again, and never pass for absent items', async () => {
  const faults = [];
  const { table, plain } = await faulty(faults);
  const items = many(230);
  await Promise.all(items.map((each) => plain.commit([put(each)])));
  faults.push(...Array(6).fill('unprocessed keys'));
  expect(await table.get(items)).toEqual(items);
  faults.push(...Array(100).fill('unprocessed keys'));
  await expect(table.get(items.slice(0, 4))).rejects.toThrow(/throttled/);
});
