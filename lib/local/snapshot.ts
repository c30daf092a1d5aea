import { constants, copyFileSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Table } from '../store/table.ts';
import { Engine } from './engine.ts';
import type { Folder } from './folder.ts';
import { openLocalTable } from './table.ts';

/** A copy of a stopped deployment's table, gone when this process ends. Nothing done to it can harm the original. */
export async function openSnapshot(folder: Folder): Promise<Table> {
  const scratch = mkdtempSync(join(tmpdir(), 'tocsin-snapshot-'));
  process.once('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));
  const copy = join(scratch, 'table.db');
  // After `kill -9`, the latest commits are only in the write-ahead log.
  for (const suffix of ['', '-wal'].filter((each) => existsSync(folder.tableFile + each)))
    copyFileSync(folder.tableFile + suffix, copy + suffix, constants.COPYFILE_FICLONE);
  const engine = await Engine.start(copy);
  engine.unref();
  return openLocalTable(engine.endpoint);
}
