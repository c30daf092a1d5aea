import type { Hono } from 'hono';
import { createApp } from '../api/app.ts';
import type { Folder } from '../local/folder.ts';
import { isServing } from '../local/presence.ts';
import { folderRuntime } from '../local/runtime.ts';
import { openSnapshot } from '../local/snapshot.ts';
import { localClient } from '../local/table.ts';
import { DynamoTable } from '../store/dynamo.ts';
import type { Table } from '../store/table.ts';
import { addressOf, type Deployment } from './deployment.ts';

/** Reading a deployment's table where its API cannot help. */

/** The API over a copy of a stopped server's table. Undefined if the table is not in the folder. */
export async function stoppedApp(folder: Folder): Promise<Hono | undefined> {
  const [{ url, tick, enginePid }, config] = await Promise.all([addressOf(folder), folder.servedConfig()]);
  if (!enginePid || !config) return undefined;
  return createApp(
    await folderRuntime(folder, { ...config, plugins: [] }, { table: await openSnapshot(folder), url, tick }),
  );
}

export async function tableOf(deployment: Deployment): Promise<Table> {
  const { folder, region } = deployment;
  if (!folder) return new DynamoTable({ name: (await deployment.stack()).table, client: { region } });
  const address = await addressOf(folder);
  if (address.enginePid && !(await isServing(address))) return openSnapshot(folder);
  return new DynamoTable({ name: address.table, client: localClient(address.endpoint), embedded: true });
}
