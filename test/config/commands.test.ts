import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, HEAD, THRESHOLD } from './support.ts';

const CLI = join(import.meta.dirname, '../../bin/tocsin.ts');
const tocsin = (cwd, ...args) => spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: 'utf8' });
const textOf = (...path) => readFileSync(join(...path), 'utf8');

test('init starts a project in shadow mode that passes check and its own fixture', () => {
  const parent = folderWith();
  const project = join(parent, 'new');
  expect(tocsin(parent, 'init', 'new')).toMatchObject({ status: 0, stdout: expect.stringContaining('shadow mode') });
  expect(JSON.parse(tocsin(project, 'check', '--json').stdout)).toMatchObject({
    ok: true,
    mode: 'shadow',
    rules: 1,
    warnings: [],
  });
  expect(tocsin(project, 'test')).toMatchObject({ status: 0, stdout: expect.stringContaining('request-failures') });
  expect(tocsin(project, 'check', '--schema').stdout).toBe(textOf(project, 'tocsin.schema.json'));
  expect(JSON.parse(textOf(project, 'cdk.json'))).toEqual({ app: 'npx --no tocsin-app' });
  expect(JSON.parse(textOf(project, 'package.json')).dependencies).toEqual(
    Object.fromEntries(['aws-cdk', 'aws-cdk-lib', 'constructs'].map((name) => [name, expect.stringMatching(/^\^\d/)])),
  );
});

test('init overwrites nothing, and adds no fixture for a rule that is not there', () => {
  const folder = folderWith({ 'tocsin.yaml': HEAD, 'package.json': '{}' });
  expect(tocsin(folder, 'init').stdout).toContain('npm install aws-cdk');
  expect([textOf(folder, 'tocsin.yaml'), textOf(folder, 'package.json')]).toEqual([HEAD, '{}']);
  expect(readdirSync(folder)).not.toContain('fixtures');
});

test('check exits with 2 on a mistake, and with 0 on a warning', () => {
  const folder = folderWith({
    'bad.yaml': `${HEAD}rulez: {}`,
    'tocsin.yaml': `${HEAD}rules: { r: { ${THRESHOLD}, notify: [] } }`,
  });
  const message = 'rulez: unknown key; did you mean "rules"?';
  const bad = tocsin(folder, 'check', '-c', 'bad.yaml', '--json');
  expect(bad).toMatchObject({ status: 2, stderr: `bad.yaml:8: ${message}\n` });
  expect(JSON.parse(bad.stdout)).toMatchObject({ ok: false, problems: [{ file: 'bad.yaml', line: 8, message }] });
  expect(tocsin(folder, 'check')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('tocsin.yaml:8: warning: '),
  });
});
