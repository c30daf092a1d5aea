import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { project } from '../support/cli.ts';
import { folderWith, HEAD, THRESHOLD } from './support.ts';

const CLI = join(import.meta.dirname, '../../bin/tocsin.ts');
const tocsin = (cwd, ...args) => spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: 'utf8' });
const textOf = (...path) => readFileSync(join(...path), 'utf8');

test('init starts a project in shadow mode that passes check and its own fixture', () => {
  const parent = folderWith();
  const folder = join(parent, 'new');
  expect(tocsin(parent, 'init', 'new')).toMatchObject({ status: 0, stdout: expect.stringContaining('shadow mode') });
  expect(JSON.parse(tocsin(folder, 'check', '--json').stdout)).toMatchObject({
    ok: true,
    mode: 'shadow',
    rules: 1,
    warnings: [],
  });
  expect(tocsin(folder, 'test')).toMatchObject({ status: 0, stdout: expect.stringContaining('request-failures') });
  expect(tocsin(folder, 'check', '--schema').stdout).toBe(textOf(folder, 'tocsin.schema.json'));
  expect(JSON.parse(textOf(folder, 'cdk.json'))).toEqual({ app: 'npx --no tocsin-app' });
  expect(JSON.parse(textOf(folder, 'package.json')).dependencies).toEqual(
    Object.fromEntries(['aws-cdk', 'aws-cdk-lib', 'constructs'].map((name) => [name, expect.stringMatching(/^\^\d/)])),
  );
});

test('init overwrites nothing, and adds no fixture for a rule that is not there', () => {
  const folder = folderWith({ 'tocsin.yaml': HEAD, 'package.json': '{}' });
  expect(tocsin(folder, 'init').stdout).toContain('npm install aws-cdk');
  expect([textOf(folder, 'tocsin.yaml'), textOf(folder, 'package.json')]).toEqual([HEAD, '{}']);
  expect(readdirSync(folder)).not.toContain('fixtures');
});

test('init does not ask for what is installed', () => {
  const packages = ['aws-cdk', 'aws-cdk-lib', 'constructs', 'tocsin'];
  const folder = folderWith(Object.fromEntries(packages.map((name) => [`node_modules/${name}/package.json`, '{}'])));
  expect(tocsin(folder, 'init').stdout).toContain('1. Put your own');
});

test("the starter's fixture says once what to do when its rule has been replaced", () => {
  const folder = folderWith();
  tocsin(folder, 'init');
  writeFileSync(join(folder, 'tocsin.yaml'), `${HEAD}rules: { r: { ${THRESHOLD} } }`);
  expect(tocsin(folder, 'test').stderr).toMatch(/^fixtures\/request-failures.yaml:6: .* delete this fixture.*\n$/);
});

test('a schedule that starts with * is named as the cause, between braces too', () => {
  const folder = folderWith({ 'tocsin.yaml': `${HEAD}jobs: { x: { schedule: */5 * * * *, grace: 15s } }` });
  expect(tocsin(folder, 'check').stderr).toMatch(/^tocsin.yaml:8: .*\*.*quotes|^tocsin.yaml:8: .*quotes.*\*/);
});

test('a secret that the configuration does not use is stored, with a note', async () => {
  const destinations = { ops: { type: 'webhook', url: { secret: 'ops-url' } } };
  const { run } = project({ name: 'test', mode: 'shadow', destinations });
  const set = (name) => run(['secret', 'set', name], { input: 'x' });
  expect(await set('ops_url')).toMatchObject({ status: 0, stderr: expect.stringContaining('did you mean "ops-url"') });
  expect((await set('ops-url')).stderr).not.toContain('does not use');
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
