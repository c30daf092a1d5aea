import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

const FOLDERS = [join(homedir(), '.cache/tocsin-tools/bin'), ...process.env.PATH.split(delimiter)];
const find = (name) => FOLDERS.map((folder) => join(folder, name)).find(existsSync);

/** For `describe.skipIf`. In CI nothing is skipped: a missing program fails its tests. */
export const lacks = (...names) => !process.env.CI && !names.every(find);

export function tool(name) {
  const path = find(name);
  if (!path) throw new Error(`${name} is not installed; .ci/tools installs it`);
  return path;
}

/** Polls until `check` returns something truthy without throwing, and returns that. */
export async function eventually(check, timeout = 60_000) {
  const deadline = Date.now() + timeout;
  for (;;) {
    try {
      const value = await check();
      if (value) return value;
      if (Date.now() > deadline) throw new Error(`still waiting for ${check}`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await setTimeout(25);
  }
}

/** Starts a server program and waits until `readyUrl` answers 200. */
export async function startTool(name, args, readyUrl) {
  const child = spawn(tool(name), args, { stdio: 'ignore' });
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  await eventually(async () => (await fetch(readyUrl)).ok).catch(async (error) => {
    await stop();
    throw error;
  });
  return { pid: child.pid, stop };
}
