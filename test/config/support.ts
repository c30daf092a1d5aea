import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ConfigError, loadConfig } from '../../lib/config/load.ts';

/** Seven lines, so that what follows starts on line 8. */
export const HEAD = `name: prod
mode: live
notify: [ops]
providers:
  prom: { type: prometheus, url: "https://prom.example.com" }
destinations:
  ops: { type: webhook, url: { secret: ops-url } }
`;

export const THRESHOLD = 'kind: threshold, provider: prom, window: 5m, query: up, above: 2';
export const FAILURES =
  'kind: failures, provider: prom, window: 5m, counts: attempts, attempted: a, failed: f, absent_failures: zero, min_failures: 3';

/** A folder with these files, removed when the test ends. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'tocsin-config-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export const load = (text, others = {}) =>
  loadConfig(join(folderWith({ 'tocsin.yaml': text, ...others }), 'tocsin.yaml'));

/** Each problem as `file:line: message`, without the folder. */
export async function problemsOf(loading) {
  const error = await loading.then(
    () => new Error('it was accepted'),
    (thrown) => thrown,
  );
  if (!(error instanceof ConfigError)) throw error;
  return error.message.replace(/^.*?tocsin-config-\w+[\\/]/gm, '').split('\n');
}
