import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Owns the processes, servers and folders of one piece of work, and ends them in reverse order. */
class Scope {
  #endings = [];

  defer(end) {
    this.#endings.push(end);
  }

  /** Takes over anything that has a `stop` or a `close`. */
  async own(starting) {
    const started = await starting;
    this.defer(() => (started.stop ?? started.close).call(started));
    return started;
  }

  folder() {
    const folder = mkdtempSync(join(tmpdir(), 'tocsin-bench-'));
    this.defer(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
    return folder;
  }

  async close() {
    while (this.#endings.length > 0) await this.#endings.pop()();
  }
}

const open = new Set();

export async function scoped(work) {
  const scope = new Scope();
  open.add(scope);
  try {
    return await work(scope);
  } finally {
    await scope.close();
    open.delete(scope);
  }
}

export function closeAllScopes() {
  return Promise.allSettled([...open].map((scope) => scope.close()));
}
