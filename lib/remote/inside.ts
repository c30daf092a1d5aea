import { loadConfig } from '../config/load.ts';
import { SECOND } from '../domain/time.ts';
import { AWS_CLIENT_DEFAULTS, bounded } from '../io/aws.ts';
import { DEFAULT_FOLDER, Folder } from '../local/folder.ts';
import { folderRuntime } from '../local/runtime.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Deployment } from './deployment.ts';

/** Doing something as a handler would: inside the deployed function, or else in this process. */

/** Longer than any handler may run. */
const PATIENCE = 90 * SECOND;

export async function invoke<Result>(
  deployment: Deployment,
  handler: 'observer' | 'sender',
  event: object,
): Promise<Result> {
  const FunctionName = (await deployment.stack())[handler];
  const { InvokeCommand, LambdaClient } = await import('@aws-sdk/client-lambda');
  const requestHandler = { ...AWS_CLIENT_DEFAULTS.requestHandler, socketTimeout: PATIENCE };
  // A retry of the SDK's could send a test twice.
  const client = new LambdaClient({ region: deployment.region, requestHandler, maxAttempts: 1 });
  const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify(event) });
  const { Payload, FunctionError } = await client.send(command, bounded(PATIENCE)).catch((error: Error) => {
    throw new Error(
      `${FunctionName} cannot be invoked (${error.name}); check that you have lambda:InvokeFunction on it`,
    );
  });
  const result = JSON.parse(Payload?.transformToString() || 'null');
  if (FunctionError) throw new Error(`${FunctionName} failed: ${result?.errorMessage}; see its log`);
  return result;
}

/** The file's configuration, with this shell's secrets and the data folder's. */
export async function runtimeHere({ folder = new Folder(DEFAULT_FOLDER) }: Deployment, file: string): Promise<Runtime> {
  const config = await loadConfig(file);
  const address = folder.exists() ? await folder.address() : undefined;
  return folderRuntime(folder, config, { url: address?.url ?? 'http://127.0.0.1:7474' });
}
