import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { eventually } from './tools.ts';

export const BIN = join(import.meta.dirname, '../../bin/tocsin.ts');

/** Saves a good part of each command's start-up. */
const NODE_COMPILE_CACHE = join(import.meta.dirname, '../../node_modules/.cache/tocsin-tests');

/** A folder that lasts as long as the test, in which to run `tocsin` as a user would. */
export function project(config = undefined, env = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'tocsin-'));
  const servers = [];
  onTestFinished(async () => {
    await Promise.all(servers.map((server) => server.kill('SIGKILL')));
    rmSync(cwd, { recursive: true, force: true, maxRetries: 5 });
  });
  const self = {
    cwd,
    /** Anything but text is written as JSON, which is YAML too. */
    write: (name, content) =>
      writeFileSync(join(cwd, name), typeof content === 'string' ? content : JSON.stringify(content)),

    /** Resolves to `{ status, stdout, stderr }`. */
    run: (args, { input = '', env: more = {} } = {}) =>
      new Promise((resolve) => {
        const options = { cwd, env: { ...process.env, NODE_COMPILE_CACHE, ...env, ...more }, maxBuffer: 1 << 28 };
        const done = (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr });
        execFile(process.execPath, [BIN, ...args], options, done).stdin.end(input);
      }),

    async json(...args) {
      const { status, stdout, stderr } = await self.run([...args, '--json']);
      if (status !== 0) throw new Error(`tocsin ${args.join(' ')} exited with ${status}: ${stderr}`);
      return JSON.parse(stdout);
    },

    /** Starts `tocsin serve` on a free port, unless `args` name one, and waits until it is up. */
    async serve(...args) {
      const child = spawn(process.execPath, [BIN, 'serve', '--port', '0', ...args], {
        cwd,
        env: { ...process.env, NODE_COMPILE_CACHE, ...env },
      });
      const exited = once(child, 'close');
      const server = {
        child,
        output: '',
        async kill(signal = 'SIGTERM') {
          child.kill(signal);
          return (await exited)[0];
        },
      };
      servers.push(server);
      for (const stream of [child.stdout, child.stderr]) {
        stream.on('data', (chunk) => {
          server.output += chunk;
        });
      }
      const url = () => /is serving \S+ at (http\S+),/.exec(server.output)?.[1];
      await eventually(() => url() || child.exitCode !== null);
      if (url()) return Object.assign(server, { url: url() });
      await exited;
      throw new Error(`serve exited: ${server.output}`);
    },
  };
  if (config) self.write('tocsin.yaml', config);
  return self;
}
