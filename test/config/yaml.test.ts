import { join } from 'node:path';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { expect, test } from 'vitest';
import { parseYaml, readYaml } from '../../lib/config/yaml.ts';
import { LIMITS } from '../../lib/domain/limits.ts';
import { folderWith } from './support.ts';

const parse = (text) => parseYaml(text, 'f.yaml')[0].value;
const readFile = (bytes) => readYaml(join(folderWith({ 'f.yaml': bytes }), 'f.yaml'));

test('reads back whatever is written as YAML, in block and flow style', () => {
  const text = fc.string({ unit: fc.constantFrom(...'ab1 :#"\'[]{},-*&!é') });
  const lines = fc
    .array(fc.constantFrom('a {', '}', ' ]', 'b'), { maxLength: 4 })
    .map((rest) => ['x', ...rest].join('\n'));
  const { tree } = fc.letrec((again) => ({
    tree: fc.oneof(
      { maxDepth: 4 },
      text,
      lines,
      fc.integer(),
      fc.boolean(),
      fc.array(again('tree'), { maxLength: 4 }),
      fc.dictionary(text, again('tree'), { maxKeys: 4 }),
    ),
  }));
  const roundTrip = (value, flowLevel) => {
    expect(parse(dump({ value }, { flowLevel }))).toEqual({ value });
  };
  fc.assert(fc.property(tree, fc.constantFrom(-1, 0, 2), roundTrip), { seed: 1, numRuns: 500 });
});

test.each([
  [
    'a number keeps its spelling',
    '[012345678901, 1.10, 1.5, 7, "7", !!str 7]',
    ['012345678901', '1.10', 1.5, 7, '7', '7'],
  ],
  ['infinities and NaN are numbers', '[.inf, -.inf, .nan]', [Infinity, -Infinity, Number.NaN]],
  ['dates and yes are text', '[2027-03-01, yes, no]', ['2027-03-01', 'yes', 'no']],
  [
    'own keys beat merged ones, and earlier beat later',
    '- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 3, <<: [*a, *b]}',
    [
      { x: 1, y: 1 },
      { y: 2, z: 2 },
      { x: 3, y: 1, z: 2 },
    ],
  ],
  [
    'a bracket may close level with its key',
    'a:\n  b: [\n    x, # note\n  ]\nc: {\n  d: 1\n}',
    { a: { b: ['x'] }, c: { d: 1 } },
  ],
  ['a bracket in a block of text stays put', 'a: |\n  up{\n  }\nb: >\n  up{\n  }\n', { a: 'up{\n}\n', b: 'up{ }\n' }],
  ['any line ending will do', 'a: |\r\n  x\r\n  y\rb: 1', { a: 'x\ny\n', b: 1 }],
])('%s', (_, text, value) => expect(parse(text)).toEqual(value));

test('a key named __proto__ is only a key', () => {
  const value = parse('__proto__: { admin: true }');
  expect([Object.keys(value), value.admin]).toEqual([['__proto__'], undefined]);
});

test('finds the line of a key, an item, a merged key, and what is nearest to an absent one', () => {
  const { lineAt } = readFile('\ufeff# note\r\nbase: &b\r\n  x: 1\r\n\r\nlist:\r\n  - a\r\n  - <<: *b\r\n    y: 2\r\n');
  const paths = [['base'], ['list', 0], ['list', 1, 'y'], ['list', 1, 'x'], ['list', 9], ['constructor']];
  expect(paths.map(lineAt)).toEqual([2, 6, 8, 3, 5, 2]);
});

const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;
const aliases = (count) => `[&a 1, ${'*a,'.repeat(count)}]`;
const chain = (length, link) => Array.from({ length }, (_, i) => `- &a${i} [${i ? link(`*a${i - 1}`) : 1}]`).join('\n');

test('takes nesting and aliases up to their limits', () => {
  expect(parse(nested(LIMITS.yamlDepth))).toHaveLength(1);
  expect(parse(aliases(LIMITS.yamlAliases))).toHaveLength(LIMITS.yamlAliases + 1);
});

test.each([
  ['a repeated key', 'a: 1\nb: 2\na: 3', /:3: this is a duplicate key/],
  ['a tab', 'a:\n\tb: 1', /:2: a tab indents/],
  ['an unquoted cron', 'a: * * * * *', /:1: .*starts with \* must be in quotes/],
  ['an unquoted step', 'a: 1\nb: */5 * * * *', /:2: a value that starts with \* must be in quotes/],
  ['an unquoted template', 'a: {{ name }}', /:1: .*starts with \{\{ must be in quotes/],
  ['an alias inside its anchor', 'a: &a [*a]', /no anchor/],
  ['a second document', 'a: 1\n---\nb: 2', /:3: a second YAML document/],
  ['UTF-16', Buffer.from('\ufeffa: 1', 'utf16le'), /save it as UTF-8/],
  ['too many bytes', `#${'x'.repeat(LIMITS.configBytes)}`, /larger than the limit of 8 MiB/],
  ['too many values', `[${'1,'.repeat(LIMITS.yamlValues)}]`, /more than the limit of \d+ values/],
  ['nesting just too deep', nested(LIMITS.yamlDepth + 1), /nested more than/],
  ['nesting far too deep', nested(100_000), /nested more than/],
  ['nesting through aliases', chain(40, (alias) => alias), /nested more than/],
  ['too many aliases', aliases(LIMITS.yamlAliases + 1), /more than the limit of \d+ aliases/],
  ['aliases that multiply', chain(20, (alias) => `${alias},`.repeat(9)), /aliases expand/],
])('refuses %s', (_, text, message) => expect(() => readFile(text)).toThrow(message));

test.each([
  'a: "hunter2',
  'a: !hunter2',
  'a: !hunter2^',
  'a: *hunter2',
  'a: |hunter2',
  'a: [b] hunter2',
  'a: "\\hunter2"',
])('the error for %s does not repeat it', (text) => expect(() => parse(text)).toThrow(/^f\.yaml:\d+: (?!.*unter2)/s));
