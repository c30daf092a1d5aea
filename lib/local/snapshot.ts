import { constants, copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Hono } from 'hono';
import { createApp } from '../api/app.ts';
import type { Table } from '../store/table.ts';
import { Engine } from './engine.ts';
import type { Address, Folder } from './folder.ts';
import { folderRuntime } from './runtime.ts';
import { scratchFolder } from './scratch.ts';
import { openLocalTable } from './table.ts';

/** A copy of a stopped deployment's table, gone when this process ends. Nothing done to it can harm the original. */
export async function openSnapshot(folder: Folder): Promise<Table> {
  const copy = join(scratchFolder('snapshot'), 'table.db');
  // After `kill -9`, the latest commits are only in the write-ahead log.
  for (const suffix of ['', '-wal'].filter((each) => existsSync(folder.tableFile + each)))
    copyFileSync(folder.tableFile + suffix, copy + suffix, constants.COPYFILE_FICLONE);
  const engine = await Engine.start(copy);
  engine.unref();
  return openLocalTable(engine.endpoint);
}

/** The API over such a copy. Undefined if the table is not in the folder. */
export async function stoppedApp(folder: Folder, { url, tick, enginePid }: Address): Promise<Hono | undefined> {
  const config = await folder.servedConfig();
  if (!enginePid || !config) return undefined;
  const table = await openSnapshot(folder);
  return createApp(await folderRuntime(folder, { ...config, plugins: [] }, { table, url, tick }));
}
