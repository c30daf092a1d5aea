import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { systemClock } from '../../lib/io/clock.ts';
import { Folder } from '../../lib/local/folder.ts';
import { Keys } from '../../lib/runtime/keys.ts';
import { eventually } from '../../test/support/tools.ts';

/** So that no setting of the user's can point a command at a real deployment. */
const ENV = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: 'true' };

/** Starts a program that ends with `scope`. `output` grows by what it prints, and `ended` gives its exit status. */
export function launch(scope, program, args, { cwd = undefined, env = {} } = {}) {
  const child = spawn(program, args, { cwd, env: { ...ENV, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const running = { pid: child.pid, stdout: '', stderr: '', ended: once(child, 'close').then(([status]) => status) };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      running[name] += text;
    });
  }
  /** Waits for `check`, unless the program ends first. */
  running.until = async (check) => {
    const found = await eventually(() => child.exitCode !== null || check());
    if (child.exitCode !== null) throw new Error(`${program} ${args.join(' ')} ended: ${running.stderr.slice(-500)}`);
    return found;
  };
  scope.defer(async () => {
    child.kill('SIGTERM');
    const impatience = setTimeout(() => child.kill('SIGKILL'), 10_000);
    await running.ended;
    clearTimeout(impatience);
  });
  return running;
}

/** Runs a program to its end, and throws unless it exits as `expect` says: a quick failure is no figure. */
export async function run(scope, program, args, { expect = [0], ...options } = {}) {
  const began = performance.now();
  const running = launch(scope, program, args, options);
  const status = await running.ended;
  const ms = performance.now() - began;
  if (!expect.includes(status)) {
    throw new Error(`${args.join(' ')} exited with ${status}: ${(running.stderr || running.stdout).slice(-500)}`);
  }
  return { ms, status, stdout: running.stdout, stderr: running.stderr };
}

/** A folder with this configuration, in which to run the built CLI. */
export function project({ scope, dist, nodeFlags }, config = undefined) {
  const cwd = scope.folder();
  const command = (args, flags = []) => [...nodeFlags, ...flags, join(dist, 'tocsin.js'), ...args];
  const self = {
    cwd,
    write: (name, content) =>
      writeFileSync(join(cwd, name), typeof content === 'string' ? content : dump(content, { noRefs: true })),
    run: (args, { flags, ...options } = {}) => run(scope, process.execPath, command(args, flags), { cwd, ...options }),

    /** `tocsin serve`, with its table in a file. */
    async serve(...args) {
      const server = launch(scope, process.execPath, command(['serve', '--port', '0', ...args]), { cwd });
      const [, url] = await server.until(() => / at (http\S+),/.exec(server.stdout));
      const keys = new Keys(new Folder(join(cwd, '.tocsin')), systemClock);
      const [[pingKey], [token]] = [await keys.valid('ping_key'), await keys.valid('api_token')];
      return { url, ping: `/ping/${pingKey}`, headers: { authorization: `Bearer ${token}` } };
    },
  };
  if (config) self.write('tocsin.yaml', config);
  return self;
}
