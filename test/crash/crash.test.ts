import { expect, test } from 'vitest';
import { crashTest } from './crash.ts';

test('killing serve, its engine and both loses no check-in and no message', { timeout: 300_000 }, async () => {
  const { checkIns, messages } = await crashTest(3);
  expect(checkIns).toBeGreaterThan(3);
  expect(messages).toBeGreaterThan(checkIns);
});
