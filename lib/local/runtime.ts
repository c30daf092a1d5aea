import { loadAdapters } from '../config/adapters.ts';
import type { Config } from '../domain/config.ts';
import { openRuntime, type Platform, type Runtime } from '../runtime/runtime.ts';
import { MemoryTable } from '../store/memory.ts';
import type { Folder } from './folder.ts';

/** A runtime with a folder's keys, secrets and kill switch. Unless it is given a table, it records nothing. */
export async function folderRuntime(folder: Folder, config: Config, more: Partial<Platform> = {}): Promise<Runtime> {
  return openRuntime({
    config,
    adapters: await loadAdapters(config.plugins),
    table: new MemoryTable(),
    parameters: folder,
    fetchSecret: folder.secret,
    url: '',
    log: () => {},
    ...more,
  });
}
