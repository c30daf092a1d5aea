import fc from 'fast-check';
import { expect, test } from 'vitest';
import { liftSamples } from '../../lib/providers/prometheus-samples.ts';

function lift(text) {
  const lists = [];
  return { body: JSON.parse(liftSamples(text, lists)), lists };
}

const spell = (value) => (Number.isFinite(value) || Number.isNaN(value) ? String(value) : value > 0 ? '+Inf' : '-Inf');
const sample = fc.tuple(
  fc.integer({ min: 0, max: 4e12 }).map((ms) => (ms % 2 ? ms / 1000 : Math.floor(ms / 1000))),
  fc.double().map((value) => value + 0),
);
const label = fc.oneof(fc.string(), fc.constantFrom('values', '"values":[[1,"2"]]', '\\', '"],['));
const series = fc.record({ metric: fc.dictionary(label, label, { noNullPrototype: true }), values: fc.array(sample) });

test('it reads what JSON.parse would, however the reply is spaced and whatever its labels hold', () => {
  fc.assert(
    fc.property(fc.array(series, { maxLength: 4 }), fc.constantFrom(0, 1, '\t'), (all, indent) => {
      const sent = all.map(({ metric, values }) => ({
        metric,
        values: values.map(([at, value]) => [at, spell(value)]),
      }));
      const { body, lists } = lift(JSON.stringify(sent, null, indent));
      expect(body).toEqual(all.map(({ metric }, n) => ({ metric, values: [n] })));
      expect(lists).toEqual(all.map(({ values }) => values.flat()));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  '[0]',
  '[[1]]',
  '[["1","2"]]',
  '[[1,""]]',
  '[[1,"x"]]',
  '[[1,"2",3]]',
  '[[1,null]]',
  '[[1,"2"],7]',
  '[[1],[2,"3"]]',
])('%s is not taken for samples', (values) => {
  const { body, lists } = lift(`[{"values":[[1,"2"]]},{"values":${values}}]`);
  expect([body[1].values[0], lists]).toEqual([null, [[1, 2]]]);
});

test.each(['{"values":[[1,"2"]', '{"values":[[1,"2', '{"values":[[1', '{"values":[[1,"2"],]}'])(
  '%s is still not JSON',
  (text) => {
    expect(() => lift(text)).toThrow(SyntaxError);
  },
);
