import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../domain/hash.ts';
import { DAY } from '../domain/time.ts';

/** The folder that holds a bundle for each handler. The package ships it; a checkout builds it from its sources. */
export function bundlesFolder(): string {
  if (!import.meta.filename.endsWith('.ts')) return join(import.meta.dirname, 'handlers');

  const root = join(import.meta.dirname, '../..');
  const cache = join(root, 'node_modules/.cache/tocsin-handlers');
  const folder = join(cache, stampOfSources(root));
  if (!existsSync(folder)) {
    mkdirSync(cache, { recursive: true });
    removeOldBuilds(cache);
    buildInto(folder, root);
  }
  return folder;
}

function stampOfSources(root: string): string {
  const sources = ['lib', 'lambdas'].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)),
  );
  const files = [...sources, 'package-lock.json', '.ci/build.mjs'];
  return digest(
    files.map((file) => [file, statSync(join(root, file)).mtimeMs]),
    16,
  );
}

/** A build appears whole, by a rename, so that two processes can make it at once. */
function buildInto(folder: string, root: string): void {
  const draft = mkdtempSync(`${folder}-`);
  try {
    execFileSync(process.execPath, [join(root, '.ci/build.mjs'), draft], { stdio: ['ignore', 2, 2] });
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
}

function removeOldBuilds(cache: string): void {
  for (const build of readdirSync(cache).map((name) => join(cache, name))) {
    const made = statSync(build, { throwIfNoEntry: false })?.mtimeMs;
    if (made && made < Date.now() - DAY) rmSync(build, { recursive: true, force: true });
  }
}
