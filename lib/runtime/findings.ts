import pMap from 'p-map';
import { messageOf } from '../domain/errors.ts';
import type { Secrets } from './secrets.ts';

/** One line of `tocsin doctor`. It holds no secret. */
export interface Finding {
  kind: 'secret' | 'provider' | 'rule' | 'feed' | 'heartbeat' | 'destination' | 'function';
  name: string;
  status: 'ok' | 'warning' | 'failed';
  /** What was found and, unless it is ok, how to fix it. */
  message: string;
}

export function examineSecrets(secrets: Secrets, names: string[]): Promise<Finding[]> {
  const examine = (name: string): Promise<Finding> =>
    secrets.check(name).then(
      () => ({ kind: 'secret', name, status: 'ok', message: 'can be read' }),
      (error: unknown) => ({ kind: 'secret', name, status: 'failed', message: messageOf(error) }),
    );
  // SSM allows 40 reads a second.
  return pMap(names, examine, { concurrency: 4 });
}
