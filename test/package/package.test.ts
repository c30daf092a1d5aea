import { execFile, spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { folderWith, ROOT } from '../cdk/folders.ts';
import { eventually } from '../support/tools.ts';

/** A user's environment has neither the checkout's programs nor what npm tells its scripts. */
const OUTSIDE = Object.fromEntries(Object.entries(process.env).filter(([key]) => !/^(npm_|INIT_CWD|NODE)/.test(key)));
const STOCK_PATH = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));

/** A folder of a user's, and a shell in it that has this PATH. */
function place(path) {
  const cwd = folderWith({ 'package.json': { private: true } });
  const env = { ...OUTSIDE, PATH: path.join(delimiter), NO_COLOR: '1' };
  const run = (program, args, options = {}) =>
    promisify(execFile)(program, args, { cwd, ...options, env: { ...env, ...options.env } }).then(
      ({ stdout }) => stdout,
      (error) => Promise.reject(new Error(error.message + error.stdout)),
    );
  return {
    cwd,
    run,
    install: (what) => run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', what]),
    tocsin: (...args) => run('npx', ['--no', '--', 'tocsin', ...args]),
    read: (file) => readFileSync(join(cwd, file), 'utf8'),

    /** Starts a command that goes on until the test ends, and gives a function that waits for its output to match. */
    start(...args) {
      const child = spawn(join(cwd, 'node_modules/.bin/tocsin'), args, { cwd, env });
      const exited = once(child, 'exit');
      onTestFinished(() => child.kill() && exited);
      let output = '';
      for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
      return async (pattern) => {
        await eventually(() => child.exitCode !== null || pattern.test(output));
        expect(output).toMatch(pattern);
        return pattern.exec(output);
      };
    },
  };
}

const packed = place(STOCK_PATH);
const cloned = place([dirname(process.execPath), ...STOCK_PATH]);

async function pack() {
  const [{ filename }] = JSON.parse(
    await packed.run('npm', ['pack', '--json', '--pack-destination', packed.cwd], { cwd: ROOT }),
  );
  return join(packed.cwd, filename);
}

/** A repository of the files as they are now, committed or not. */
async function commit() {
  const cwd = folderWith();
  const listed = await cloned.run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: ROOT,
  });
  for (const file of listed.split('\0').filter((file) => file && existsSync(join(ROOT, file)))) {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    cpSync(join(ROOT, file), join(cwd, file));
  }
  const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  for (const args of [['init'], ['add', '.'], [...author, 'commit', '-qm', 'test']])
    await cloned.run('git', args, { cwd });
  return `git+${pathToFileURL(cwd)}`;
}

beforeAll(async () => {
  await Promise.all([pack().then(packed.install), commit().then(cloned.install)]);
  for (const { cwd } of [packed, cloned]) cpSync(join(import.meta.dirname, 'project'), cwd, { recursive: true });
});

// So what works from one on some version of Node works from the other too.
test('the tarball and the git URL install the same files', () => {
  const [fromTarball, fromGit] = [packed, cloned].map(({ cwd }) =>
    readdirSync(join(cwd, 'node_modules/tocsin'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .map((file) => `${file.slice(cwd.length)} ${hash('sha256', readFileSync(file))}`)
      .sort(),
  );
  expect(fromGit).toEqual(fromTarball);
});

test('no bundled library is downloaded, but for the one that the types name', () => {
  const { dependencies } = JSON.parse(packed.read('node_modules/tocsin/package.json'));
  expect(Object.keys(dependencies)).toEqual(['zod']);
  expect(readdirSync(join(packed.cwd, 'node_modules'))).not.toContain('@aws-sdk');
});

describe.each([
  ["the tarball, on the machine's own Node", packed],
  ['the git URL, on Node 24', cloned],
])('from %s', (_, { cwd, run, tocsin, read, start }) => {
  // It also writes the JavaScript that the later tests run.
  beforeAll(() => run(join(ROOT, 'node_modules/.bin/tsc'), []));

  test('the demo opens an incident, delivers it and resolves it', async () => {
    const { input } = await start('demo')(/opened.*verified.*resolved/is);
    expect(input).not.toContain('Warning');
  });

  test("serve runs a plugin's provider and channel, and takes check-ins from both kinds of module", async () => {
    writeFileSync(join(cwd, 'dial.txt'), '2');
    const [, TOCSIN_URL] = await start('serve', '-c', 'plugged.yaml', '--port', '0')(/ at (http\S+),/);
    const journal = () => read('journal.txt').trim().split('\n');
    await eventually(journal);
    writeFileSync(join(cwd, 'dial.txt'), '0');
    const { ping_key: TOCSIN_PING_KEY } = JSON.parse(await tocsin('keys', '-c', 'plugged.yaml', '--json'));
    for (const job of ['job.mjs', 'job.cjs']) await run('node', [job], { env: { TOCSIN_URL, TOCSIN_PING_KEY } });
    await eventually(() => journal().length >= 4);
    expect(journal().sort()).toEqual([
      'incident.opened cjs empty',
      'incident.opened esm empty',
      'incident.opened pressure breach',
      'incident.resolved pressure breach',
    ]);
  });

  test('init makes a project that passes test and synth', async () => {
    expect((await tocsin('--version')).trim()).toBe(JSON.parse(read('node_modules/tocsin/package.json')).version);
    await tocsin('init');
    expect(await tocsin('test')).toContain('1 passed, 0 failed');
    const template = await run('node', [join(ROOT, 'node_modules/aws-cdk/bin/cdk'), 'synth', '--json', '--no-notices']);
    const functions = Object.values(JSON.parse(template).Resources).filter(
      ({ Type }) => Type === 'AWS::Lambda::Function',
    );
    const assets = functions.map(({ Properties }) =>
      join(cwd, 'cdk.out', `asset.${Properties.Code.S3Key.slice(0, -4)}`),
    );
    expect(assets.map((asset) => existsSync(join(asset, 'index.mjs')))).toEqual([true, true, true]);
  });

  test("the constructs work in a user's own app", async () => {
    await run('node', ['app.mjs']);
    expect(read('own.out/Own.template.json')).toContain('Tocsin own: observer');
    expect(read('own.out/Watched.template.json')).toContain('tocsin-read');
  });
});
