import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/domain/limits.ts';
import { load } from '../config/support.ts';

const CLI = join(import.meta.dirname, '../../bin/tocsin.ts');
const run = (source, input) => spawnSync(process.execPath, [CLI, 'import', source, '-'], { input, encoding: 'utf8' });
const onWindows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`;

test.each([
  [
    'prometheus',
    'groups:\n- rules:\n  - { alert: Down, expr: up == 0, labels: { note: "a\\u202eb\\e" } }',
    { rules: { Down: { labels: { note: 'a\u202eb\u001b' } } } },
  ],
  ['crontab', '0 2 * * * /bin/backup\n', { jobs: { backup: { schedule: '0 2 * * *' } } }],
  [
    'healthchecks',
    '{"checks": [\n{"name": "Größe", "slug": "size", "timeout": "60"}]}',
    { jobs: { size: { schedule: 'every 1m' } } },
  ],
])('import %s prints a configuration that loads, from a file saved on Windows', async (source, text, expected) => {
  const { status, stdout, stderr } = run(source, onWindows(text));
  expect({ status, stderr }).toEqual({ status: 0, stderr: expect.stringContaining(': 1. Not imported: 0.') });
  expect(await load(stdout)).toMatchObject(expected);
});

test.each([
  ['No jobs were imported', '@reboot /bin/warm'],
  ['utf-8', Buffer.from('\ufeff@daily /bin/x', 'utf16le')],
  ['import these in parts', '@daily /bin/x\n'.repeat(LIMITS.jobs + 1)],
  ['split it', '#'.repeat(LIMITS.configBytes + 1)],
])('import exits with 2 and prints no YAML: %s', (cause, input) => {
  expect(run('crontab', input)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(cause) });
});
