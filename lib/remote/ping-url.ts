import type { Config } from '../domain/config.ts';
import { isServing } from '../local/presence.ts';
import { openSnapshot } from '../local/snapshot.ts';
import { localClient } from '../local/table.ts';
import { pingIdOf } from '../runtime/keys.ts';
import { previewNames } from '../runtime/names.ts';
import { DynamoTable } from '../store/dynamo.ts';
import { Notes } from '../store/notes.ts';
import type { Table } from '../store/table.ts';
import type { Deployment } from './deployment.ts';

/** A job's own check-in URL. It derives from the name that the job first had, which only the table remembers. */
export async function pingUrlOf(deployment: Deployment, config: Config, job: string): Promise<string> {
  const base = config.url ?? (await deployment.url());
  const pingKey = (await deployment.keys.valid('ping_key'))[0];
  const table = await tableOf(deployment);
  const { jobs } = previewNames(config, table && (await new Notes(table).get('names')));
  return `${base}/ping/${pingIdOf(pingKey, jobs[job]?.key ?? job)}`;
}

/** Undefined for a folder that has never been served. */
async function tableOf(deployment: Deployment): Promise<Table | undefined> {
  const { folder, region } = deployment;
  if (!folder) return new DynamoTable({ name: (await deployment.stack()).table, client: { region } });
  const address = await folder.address();
  if (!address) return undefined;
  if (address.enginePid && !(await isServing(address))) return openSnapshot(folder);
  return new DynamoTable({ name: address.table, client: localClient(address.endpoint), embedded: true });
}
