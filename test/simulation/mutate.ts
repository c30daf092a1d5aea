import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MUTATIONS } from './mutations.ts';

/** Shows that the simulation can fail: breaks a copy of the code in one way at a time. Arguments select by name. */

const SEEDS = '1000';
const root = join(import.meta.dirname, '../..');
const copy = mkdtempSync(join(tmpdir(), 'tocsin-mutant-'));
for (const path of ['lib', 'test/simulation', 'package.json'])
  cpSync(join(root, path), join(copy, path), { recursive: true });
symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'));

function simulate(...options: string[]): { violation?: string; seed?: string; failure: string } {
  const env = { ...process.env, NODE_COMPILE_CACHE: join(copy, 'cache') };
  const args = ['test/simulation/main.ts', '--memory', '--bail', ...options];
  const { stdout, stderr, status } = spawnSync(process.execPath, args, { cwd: copy, env, encoding: 'utf8' });
  const [violation, seed] = /^seed (\d+): .*/m.exec(stdout) ?? [];
  return { violation, seed, failure: status === 0 ? `not caught in ${SEEDS} seeds` : stderr };
}

const words = process.argv.slice(2);
const chosen = MUTATIONS.filter(([, name]) => words.length === 0 || words.some((word) => name.includes(word)));
let [caught, lastSeed] = [0, 1];
for (const [invariant, name, path, text, replacement] of chosen) {
  const file = join(copy, 'lib', path);
  const original = readFileSync(file, 'utf8');
  writeFileSync(file, original.replace(text, replacement));
  const stale = { failure: `lib/${path} no longer has the text to replace` };
  const { violation, seed, failure } = original.includes(text) ? simulate('--seeds', SEEDS) : stale;
  writeFileSync(file, original);
  console.log(`${violation ? 'caught' : 'MISSED'}  ${invariant}. ${name}: ${violation ?? failure}`);
  if (violation) [caught, lastSeed] = [caught + 1, Math.max(lastSeed, Number(seed))];
}
// A seed that fails anyway would seem to catch every mutation.
const { violation } = simulate('--seeds', String(lastSeed));
rmSync(copy, { recursive: true });
console.log(
  `${caught} of ${chosen.length} caught. Unchanged, the code ${violation ? `fails ${violation}` : 'passes those seeds'}.`,
);
process.exitCode = caught === chosen.length && !violation ? 0 : 1;
