import { expect, test } from 'vitest';
import { eventually } from '../support/tools.ts';
import { at, connect, failure, iso, json, MINUTE, parametersOf, serve } from './kit.ts';

async function answering(body, path = '') {
  const server = await serve((_, response) => json(response, body));
  return { server, ...connect('http', { url: server.url + path }) };
}

const valuesOf = ({ series }) => series.map(({ values }) => values);
const counts = (minute, attempted, failed, labels) => ({ window_end: iso(minute), attempted, failed, labels });

test("asks for the windows, after the URL's own query", async () => {
  const { server, read } = await answering([], '/windows?team=a%20b&flag');
  await read();
  expect(server.requests[0].url).toMatch(/^\/windows\?team=a%20b&flag&start=/);
  expect(parametersOf(server.requests[0])).toMatchObject({ start: iso(1), end: iso(3), step: '60' });
});

test('groups samples by their labels, in any order and of any plain type', async () => {
  const { read } = await answering([
    counts(3, '30', 3, { shard: 1, region: 'eu', zone: null }),
    counts(1, 10, 1, { region: 'eu', shard: '1' }),
    counts(2, 5, null),
  ]);
  expect(await read({ field: 'attempted' })).toStrictEqual({
    series: [
      { labels: { region: 'eu', shard: '1' }, values: [10, undefined, 30] },
      { labels: {}, values: [undefined, 5, undefined] },
    ],
  });
  expect(valuesOf(await read({ field: 'failed' }))).toStrictEqual([[1, undefined, 3]]);
});

test.for([
  ['on the grid', iso(2), [[undefined, 7, undefined]]],
  ['in another zone', '2025-03-01 11:02:00+01:00', [[undefined, 7, undefined]]],
  ['the last second of a window', '2025-03-01T10:01:59Z', [[undefined, 7, undefined]]],
  ['between two window ends', '2025-03-01T10:03:40Z', [[undefined, undefined, 7]]],
  ['stale', iso(0), []],
  ['closed, but newer than those asked for', iso(4), []],
  ['a moment ahead of the clock', '2025-03-01T10:04:03Z', []],
])('a lone sample that is %s', async ([, window_end, expected]) => {
  expect(valuesOf(await (await answering({ window_end, value: 7 })).read())).toStrictEqual(expected);
});

test.for([
  [{ window_end: '2025-03-01T10:02:00', value: 1 }, 'has no time zone'],
  [{ window_end: iso(5), value: 1 }, 'in the future'],
  [{ window_end: at(2), value: 1 }, 'must be a time like'],
  [{ samples: [] }, 'each with a window_end'],
  [counts(2, 1, 0), 'has no "value"'],
  [{ window_end: iso(2), value: 1, labels: { a: {} } }, 'a label must be text'],
  [{ window_end: iso(2), value: 1, labels: 'eu' }, 'labels must be an object'],
])('%j is an error', async ([body, cause]) => {
  const { read } = await answering(body);
  expect(await failure(read())).toMatchObject({ kind: 'query', message: expect.stringContaining(cause) });
});

test.for([
  [[counts(2, -1, 0)], 'attempted is negative'],
  [[counts(2, 5, -1)], 'failed is negative'],
  [[counts(2, 'NaN', 0)], 'not a count'],
  [[counts(2, 5, 6)], 'more than attempted'],
  [[counts(2, 5, 1), counts(2, 5, 1)], 'two samples'],
  [[counts(2, 5, 1), counts(2.5, 9, 9)], 'two samples'],
])('%j spoils only its own window, for both counts', async ([bad, cause]) => {
  const { read } = await answering([counts(1, 4, 4), ...bad, counts(3, 0, 0)]);
  for (const field of ['attempted', 'failed']) {
    const { series, faults } = await read({ field });
    expect(faults).toEqual([{ end: at(2), kind: 'query', message: expect.stringContaining(cause) }]);
    expect([series[0].values[0], series[0].values[2]]).toEqual([4, 0]);
  }
});

test('a value, unlike a count, may be negative', async () => {
  const { read } = await answering({ window_end: iso(1), value: -3 });
  expect(await read({ last: at(1) })).toEqual({ series: [{ labels: {}, values: [-3] }] });
});

test('reads of the same windows at the same moment share one request, and later ones do not', async () => {
  const { server, read } = await answering(counts(3, 9, 2));
  const fields = ['attempted', 'failed', 'attempted'];
  const replies = await Promise.all(fields.map((field) => read({ field })));
  expect(replies.map(({ series }) => series[0].values[2])).toEqual([9, 2, 9]);
  expect(server.requests).toHaveLength(1);
  await Promise.all([read({ field: 'failed' }), read({ field: 'failed', step: 2 * MINUTE })]);
  expect(server.requests).toHaveLength(3);
});

test('a reader that gives up does not end the request for the others', async () => {
  const held = [];
  const { url } = await serve((_, response) => held.push(response));
  const { read } = connect('http', { url });
  const impatient = new AbortController();
  const [leaving, staying] = [failure(read({ signal: impatient.signal })), read()];
  await eventually(() => held.length > 0);
  impatient.abort();
  expect((await leaving).kind).toBe('unavailable');
  json(held[0], { window_end: iso(1), value: 1 });
  expect(valuesOf(await staying)).toEqual([[1, undefined, undefined]]);
});
