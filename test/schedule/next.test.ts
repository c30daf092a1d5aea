import { spawnSync } from 'node:child_process';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const BIN = fileURLToPath(new URL('../../bin/tocsin.ts', import.meta.url));
const AFTER = ['--after', '2025-03-29T00:00Z'];
const AS_TERMINAL = ['--import', 'data:text/javascript,process.stdout.isTTY=true'];

function next(args, nodeArgs = []) {
  return spawnSync(process.execPath, [...nodeArgs, BIN, 'next', ...args], { cwd: tmpdir(), encoding: 'utf8' });
}

test('prints JSON to a pipe, and needs no configuration', () => {
  const { stdout } = next(['40 2 * * *', '--tz', 'europe/paris', '-n', '2', ...AFTER]);
  expect(JSON.parse(stdout)).toEqual(['2025-03-29T01:40:00.000Z', '2025-03-30T01:00:00.000Z']);
});

test('prints local times to a terminal, unless asked for JSON', () => {
  const args = ['40 2 * * *', '--tz', 'Europe/Paris', ...AFTER];
  expect(next(args, AS_TERMINAL).stdout).toMatch(/Sun,? 30 Mar 2025,? 03:00:00 CEST +2025-03-30T01:00:00.000Z/);
  expect(JSON.parse(next([...args, '--json'], AS_TERMINAL).stdout)).toHaveLength(5);
});

test('counts an interval from the given time, and stops when a schedule ends', () => {
  expect(JSON.parse(next(['every 90s', '-n', '1', ...AFTER]).stdout)).toEqual(['2025-03-29T00:01:30.000Z']);
  expect(JSON.parse(next(['cron(0 0 1 1 ? 2024)', ...AFTER]).stdout)).toEqual([]);
});

test.each([
  [['0 0 2 * * *'], /6 fields/],
  [['0', '2', 'README.md'], /in quotes/],
  [['@daily', '-n', '0'], /whole number/],
  [['@daily', '--tz', 'IST'], /abbreviation/],
  [['@daily', '--after', '2030-01-01 10:00'], /no time zone/],
])('refuses %j', (args, message) => {
  expect(next(args)).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(message) });
});
