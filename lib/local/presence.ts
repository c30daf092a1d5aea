import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { InputError } from '../domain/errors.ts';
import { SECOND } from '../domain/time.ts';
import { type HttpError, request } from '../io/http.ts';
import type { Folder, Presence } from './folder.ts';

/** Who is serving a folder. A file cannot say, since `kill -9` leaves it behind, so the server itself is asked. */

/** `serve` answers this with its `instance`, at once, even while it starts. */
export const INSTANCE_PATH = '/instance';

const CLAIMS = 'claims';
const TRIES = 4;

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

export function isServing({ url, pid, instance }: Presence): Promise<boolean> {
  const signal = AbortSignal.timeout(3 * SECOND);
  return request({ url: url + INSTANCE_PATH, method: 'GET', signal, maxBytes: 1024 }).then(
    ({ text }) => text === instance,
    // One that is suspended or swamped still has the folder.
    ({ kind }: HttpError) => kind === 'timeout' && exists(pid),
  );
}

/**
 * Makes `self` the folder's only server, and returns the way to give it up. Each claims before it looks for others,
 * so of two that start together at least one sees the other. If both do, both step back and try again.
 */
export async function claim(folder: Folder, self: Presence): Promise<() => void> {
  const drop = (instance: string): void => rmSync(join(folder.path, CLAIMS, instance), { force: true });
  for (let tries = 1; ; tries++) {
    await folder.put(`${CLAIMS}/${self.instance}`, JSON.stringify(self), { overwrite: true });
    let rival: Presence | undefined;
    // A name with a dot is a file that is still being written.
    const others = readdirSync(join(folder.path, CLAIMS)).filter(
      (name) => name !== self.instance && !name.includes('.'),
    );
    for (const name of others) {
      const other = await folder.json<Presence>(`${CLAIMS}/${name}`);
      if (other && (await isServing(other))) rival = other;
      else if (other) drop(name);
    }
    if (!rival) return () => drop(self.instance);
    drop(self.instance);
    if (tries === TRIES || rival.instance === (await folder.address())?.instance) {
      throw new InputError(
        `${folder.path} is being served already, at ${rival.url}; stop process ${rival.pid}, or pass another --data`,
      );
    }
    await setTimeout(Math.random() * 300);
  }
}
