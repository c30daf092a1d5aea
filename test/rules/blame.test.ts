import { expect, test } from 'vitest';
import { diagnose } from '../../lib/domain/health.ts';

const rules = ['a', 'b'].map((key) => ({ key, errorAfter: 3 }));
const failing = (since, ticks) => ({ kind: 'unavailable', message: 'timed out', since, ticks });
const blamedOnProvider = (cursors) => [...diagnose(rules, ({ key }) => cursors[key]).outage.keys()];

test('a failure that a stale tick found first is the provider’s, although another rule has an answer dated later', () => {
  const cursors = { a: { at: 5, failing: failing(1, 3) }, b: { at: 5, answeredAt: 2, failing: failing(5, 1) } };
  expect(blamedOnProvider(cursors)).toEqual(['a']);
});

test('a failure is the rule’s own if another was answered in the same tick', () => {
  expect(blamedOnProvider({ a: { at: 5, failing: failing(1, 3) }, b: { at: 5, answeredAt: 5 } })).toEqual([]);
});
