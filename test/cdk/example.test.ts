import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../lib/config/load.ts';
import { Tocsin } from '../../lib/index.ts';
import { BIN } from '../support/cli.ts';
import { ROOT } from './folders.ts';
import { assemble, newStack, run } from './support.ts';

const cwd = join(ROOT, 'examples/team');
const tocsin = (...args) => run(process.execPath, [BIN, ...args], { cwd });

test.each([
  ['tocsin.yaml', 120, 43, '111122223333'],
  ['staging.yaml', 15, 3, '222233334444'],
])("the team's %s has at most %i lines, and passes check and synth", async (name, lines, jobs, watched) => {
  const file = join(cwd, name);
  expect(readFileSync(file, 'utf8').trimEnd().split('\n').length).toBeLessThanOrEqual(lines);
  const checked = await tocsin('check', '-c', name, '--json');
  expect(JSON.parse(checked.stdout)).toMatchObject({ ok: true, rules: 4, jobs, warnings: [] });

  const stack = newStack({ account: '444455556666', region: 'eu-west-1' });
  await Tocsin.fromFile(stack, 'Default', file);
  const { assetOf, permissionsOf } = assemble(stack);
  expect(permissionsOf('observer').filter(({ action }) => action === 'sts:AssumeRole')).toEqual([
    { action: 'sts:AssumeRole', resource: `arn:aws:iam::${watched}:role/tocsin-read` },
  ]);
  const deployed = JSON.parse(readFileSync(join(assetOf('observer'), 'config.json'), 'utf8'));
  expect(deployed).toEqual({ ...(await loadConfig(file)), fixtures: [] });
});

test("the team's fixtures pass", async () => {
  expect(await tocsin('test')).toMatchObject({ status: 0, stdout: expect.stringContaining('5 passed, 0 failed') });
});
