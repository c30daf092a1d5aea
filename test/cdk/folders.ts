import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';

export const ROOT = join(import.meta.dirname, '../..');

const scratch = mkdtempSync(join(tmpdir(), 'tocsin-cdk-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A new folder with these files in it. An object is written as JSON, which is also YAML. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, 'folder-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return folder;
}
