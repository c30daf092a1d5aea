import { once } from 'node:events';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OutputRecord } from '../../lib/cli/child/output.ts';

async function record(text, pattern, chunkSize = 65_536) {
  const bytes = Buffer.from(text);
  const chunks = [];
  for (let start = 0; start < bytes.length; start += chunkSize) chunks.push(bytes.subarray(start, start + chunkSize));
  const stream = Readable.from(chunks);
  const output = new OutputRecord(pattern);
  output.follow(stream);
  await once(stream, 'end');
  return output;
}

test.each([
  ['3 rows\n0 rows\ndone\n', /(\d+) rows/g, 0],
  ['a 1\r\n42\r\n', /^\d+$/g, 42],
  ['5 rows\r6 rows', /(\d+) rows/g, 6],
  ['1,234,567 rows', /([\d,]+) rows/g, 1_234_567],
  ['wrote 8', /read (\d+)|wrote (\d+)/g, 8],
  ['12 done', /\d*/g, 12],
  ['1.234 rows', /(\S+) rows/g, undefined],
  ['9 rows\nno rows', /(\S+) rows/g, undefined],
  ['nothing', /\d+/g, undefined],
])('the count in %j by %s is %s', async (text, pattern, count) => {
  expect((await record(text, pattern, 2)).count()).toBe(count);
});

test('the count is the same wherever chunks end, even within one very long line', async () => {
  const size = fc.integer({ min: 5, max: 9000 });
  const lead = fc.oneof(fc.nat(30_000), fc.integer({ min: 7150, max: 7200 }), fc.integer({ min: 8180, max: 8200 }));
  const property = fc.asyncProperty(lead, fc.nat(20_000), size, async (before, after, chunkSize) => {
    const text = `7 rows ${'x'.repeat(before)}123456789 rows${'é'.repeat(after)}`;
    return (await record(text, /(\d+) rows/g, chunkSize)).count() === 123_456_789;
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});

test('the log is the end of the output, in whole characters', async () => {
  expect((await record(`${'€'.repeat(50_000)}!`, undefined, 1000)).log('?')).toBe(`${'€'.repeat(3332)}!?`);
});
