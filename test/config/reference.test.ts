import { expect, test } from 'vitest';
import { builtInAdapters } from '../../lib/config/adapters.ts';
import { awsSchema } from '../../lib/config/aws.ts';
import { feedSchema } from '../../lib/config/feeds.ts';
import * as fixture from '../../lib/config/fixture-schema.ts';
import { jobSchema } from '../../lib/config/jobs.ts';
import { maintenanceSchema } from '../../lib/config/maintenance.ts';
import { KIND_KEYS, ruleSchema } from '../../lib/config/rule-schema.ts';
import { configSchema, defaultsSchema, destinationSchema, providerSchema, SECTIONS } from '../../lib/config/schema.ts';
import { choicesOf, formsOf, shapeOf } from '../../lib/config/tidy.ts';
import { TEMPLATE_NAMES } from '../../lib/domain/template.ts';

const INTRODUCTION = `# Configuration reference

<!-- Generated from the schemas. To update it: npx vitest run test/config/reference.test.ts -u -->

Every key of \`tocsin.yaml\` and of a fixture. \`tocsin check\` finds mistakes, and \`tocsin check --schema\` prints a JSON Schema for your editor.

| Value | Written as |
|---|---|
| duration | \`30s\`, \`5m\`, \`1h30m\`, \`7d\` |
| time | \`2027-03-01T10:05:00Z\`, always with a zone |
| secret | \`{ secret: some-name }\` |
| list | \`[a, b]\`; one value stands for a list of one |
| template | Text with placeholders: PLACEHOLDERS |

Names of rules, jobs, feeds, providers and destinations take letters, digits, \`_\`, \`-\` and \`.\`.`;

/** Keys whose own keys are listed elsewhere on the page. */
const LISTED_ELSEWHERE = new Set([...Object.keys(SECTIONS), 'candidate', 'match']);
const WORDS = { string: 'text', integer: 'whole number', boolean: '`true`, `false`', array: 'list', object: 'map' };
const isSecret = (form) => Object.keys(form.properties ?? {}).join() === 'secret';

function valuesOf(shape) {
  const words = formsOf(shape).flatMap((form) => {
    const choices = choicesOf(form.items ?? form)?.map((choice) => `\`${choice}\``);
    if (choices) return form.items ? `list of ${choices.join(', ')}` : choices;
    return isSecret(form)
      ? 'secret'
      : form.format === 'uri'
        ? 'URL'
        : (form.title ?? WORDS[form.type] ?? form.type ?? []);
  });
  return [...new Set(words)].join(', ');
}

function rowsOf(shape, prefix = '') {
  const forms = formsOf(shape).flatMap((form) => (form.items ? formsOf(form.items) : form));
  const keys = forms
    .filter((form) => !isSecret(form))
    .flatMap((form) => Object.entries(form.properties ?? {}).map(([key, part]) => [key, part, form]));
  return keys.flatMap(([key, part, form]) => [
    { key: prefix + key, values: valuesOf(part), meaning: part.description, required: form.required?.includes(key) },
    ...(LISTED_ELSEWHERE.has(key) ? [] : rowsOf(part, `${prefix}${key}.`)),
  ]);
}

const section = (title, schema, options) => table(title, shapeOf(schema), options);

function table(title, shape, { required = [], note = () => '' } = {}) {
  const rows = rowsOf(shape).map((row) => {
    expect.soft(row.meaning, `${title}: ${row.key} needs a description`).toBeTruthy();
    const key = `\`${row.key}\`${row.required || required.includes(row.key) ? ' (required)' : ''}`;
    const meaning = `${row.meaning}`.replace(/\.?$/, '.').replaceAll('|', '\\|');
    return `| ${key} | ${row.values} | ${note(row.key)}${meaning} |`;
  });
  return [title, '', '| Key | Value | Meaning |', '|---|---|---|', ...new Set(rows)].join('\n');
}

function kindsOf(key) {
  const kinds = Object.keys(KIND_KEYS).filter((kind) => KIND_KEYS[kind].includes(key.replace('critical.', '')));
  return kinds.length > 0 ? `*${kinds.join(', ')}:* ` : '';
}

test('docs/reference.md lists every key', async () => {
  const { providers, channels } = builtInAdapters();
  const placeholders = [...TEMPLATE_NAMES, 'labels.<name>'].map((name) => `\`{{ ${name} }}\``).join(', ');
  const page = [
    INTRODUCTION.replace('PLACEHOLDERS', placeholders),
    section('## Top level', configSchema),
    section('## `rules`', ruleSchema, { required: ['kind', 'provider'], note: kindsOf }),
    section('## `jobs`', jobSchema, { required: ['schedule'] }),
    section('## `feeds`', feedSchema, { required: ['url'] }),
    section('## `defaults`', defaultsSchema),
    section('## `maintenance`', maintenanceSchema, { required: ['schedule', 'length'] }),
    section('## `aws`', awsSchema),
    section('## `providers`', providerSchema),
    ...[...providers.values()].flatMap(({ type, schema, query }) => [
      section(`### \`type: ${type}\``, schema),
      ...(query ? formsOf(shapeOf(query)) : [])
        .filter((form) => form.properties)
        .map((form, index) => table(index === 0 ? 'A query is a map:' : 'Or:', form)),
    ]),
    section('## `destinations`', destinationSchema),
    ...[...channels.values()].map(({ type, schema }) => section(`### \`type: ${type}\``, schema)),
    section('## Fixtures', fixture.fixtureSchema, { required: ['config'] }),
    section('### `timeline`: a window', fixture.ruleEntrySchema),
    section('### `timeline`: a check-in', fixture.checkInSchema),
    section('### `timeline`: a repeated tick', fixture.replaySchema),
    section('### `timeline`: downtime', fixture.observerSchema),
    section('### `expect`', fixture.expectedSchema),
  ];
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot('../../docs/reference.md');
});
