import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadFixture } from '../../lib/config/fixture.ts';
import { fromCrontab, fromHealthchecks, fromPrometheus } from '../import/support.ts';
import { folderWith, HEAD, load, problemsOf } from './support.ts';

const CONFIG = `${HEAD}rules:
  deep:
    kind: threshold
    provider: prom
    window: 5m
    query: depth
    above: 2000
    severity: critical
`;

const FIXTURE = `config: tocsin.yaml
start: 2027-03-01T10:00:00Z
until: 2027-03-01T10:20:00Z
timeline:
  - at: 2027-03-01T10:05:00Z
    rule: deep
    value: 2000
expect:
  - type: opened
    severity: critical
`;

const RULES = `groups:
  - name: queues
    limit: 2000
    rules:
      - alert: Deep
        expr: depth > 9
        for: 5m
        labels:
          severity: critical
`;

const readFixture = (text) => loadFixture(join(folderWith({ 'tocsin.yaml': CONFIG, 'f.yaml': text }), 'f.yaml'));
const readRules = async (text) => (await fromPrometheus(text)).rules;

const SAME_MEANING = {
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'CR alone': (text) => text.replaceAll('\n', '\r'),
  'a byte-order mark': (text) => `\ufeff${text}`,
  'blank lines and trailing spaces': (text) => `\n${text.replaceAll('\n', '  \n\n')}`,
  'no last line break': (text) => text.trimEnd(),
  'document markers and comments': (text) => `# Title\n---\n${text.replaceAll('\n', ' # why\n')}...\n`,
  'another letter case': (text) => text.replace('critical', 'Critical'),
  'a quoted number': (text) => text.replace(' 2000', ' "2000"'),
  'a number with decimals': (text) => text.replace(' 2000', ' 2000.0'),
  'times in words, or with a space for the T': (text) => text.replace('5m', '5 minutes').replaceAll('T10', ' 10'),
  'short units, or an offset': (text) => text.replace('5m', '5 min').replace(/T10(\S+)Z/g, 'T11$1+01:00'),
};

const UNREADABLE = [
  ['Markdown fence', (text) => `\`\`\`yaml\n${text}\`\`\`\n`],
  ['no-break space', (text) => text.replace(/^((?:mode|start| +limit):) /m, '$1\u00a0')],
  ['a tab indents', (text) => text.replace(/^ +/gm, '\t')],
];

describe.each([
  ['tocsin.yaml', CONFIG, load, (text) => problemsOf(load(text))],
  ['a fixture', FIXTURE, readFixture, (text) => problemsOf(readFixture(text))],
  ['a rule file', RULES, readRules, async (text) => (await fromPrometheus(text)).skipped.map(({ text }) => text)],
])('%s', (_, clean, read, problems) => {
  test.each(Object.entries(SAME_MEANING))('means the same with %s', async (_, save) => {
    expect(save(clean)).not.toBe(clean);
    expect(await read(save(clean))).toEqual(await read(clean));
  });

  test.each(UNREADABLE)('is refused with the cause: %s', async (cause, save) => {
    expect(await problems(save(clean))).toEqual([expect.stringContaining(cause)]);
  });
});

test.each([
  ['above: 2000', 'above: 2,000', ':14: rules.deep.above: must be a number'],
  ['5m', '5M', ':12: rules.deep.window: "5M" could mean minutes or months'],
  ['mode:', '\u00a0mode:', ':2: …: this key has a no-break space'],
])('%s typed as %s is not guessed', async (clean, typed, message) => {
  expect(await problemsOf(load(CONFIG.replace(clean, typed)))).toEqual([expect.stringContaining(message)]);
});

test.each(['\u001b[32m@daily /bin/x\u001b[0m', '@daily /bin/x\0'])('the crontab line %j is reported', async (line) => {
  expect((await fromCrontab(line)).skipped).toMatchObject([{ text: expect.stringContaining('control character') }]);
});

test.each([
  ['', 'is empty'],
  ['{"checks": [],}', 'is not valid JSON at position 14'],
  ['{"error": "wrong api key"}', 'holds the error "wrong api key"'],
])('the list of checks %j is refused with the cause', async (text, cause) => {
  expect((await fromHealthchecks(text)).skipped).toMatchObject([{ text: expect.stringContaining(cause) }]);
});
