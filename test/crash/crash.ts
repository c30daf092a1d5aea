import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { audit } from './audit.ts';
import { CYCLE, startLoad } from './load.ts';

const BIN = join(import.meta.dirname, '../../bin/tocsin.ts');
const VICTIMS = ['serve', 'engine', 'both'];

async function until(what: string, test, patience = 60_000) {
  for (const end = Date.now() + patience; Date.now() < end; await setTimeout(50)) {
    const found = await test();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

function startServe(cwd: string) {
  const child = spawn(process.execPath, [BIN, 'serve', '--port', '0', '--tick', '500ms'], { cwd });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output = output.length < 10_000 ? output + chunk : output;
    });
  }
  const url = () => {
    if (child.exitCode !== null) throw new Error(`serve exited: ${output}`);
    return / at (http\S+),/.exec(output)?.[1];
  };
  // `serve` starts a new engine each time that one dies, and has no other child.
  const engine = () => Number.parseInt(spawnSync('pgrep', ['-P', String(child.pid)]).stdout, 10);
  return { child, exited: once(child, 'exit'), url, engine };
}

/** Kills `serve`, its engine or both, `kills` times under load, and then audits. Returns what it counted. */
export async function crashTest(kills: number, progress = (_: number) => {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'tocsin-crash-'));
  const load = await startLoad();
  writeFileSync(join(cwd, 'tocsin.yaml'), JSON.stringify(load.config));
  let serve = startServe(cwd);
  try {
    await until('serve', serve.url);
    load.servedFrom = Date.now();
    const keys = JSON.parse(execFileSync(process.execPath, [BIN, 'keys', '--json'], { cwd }));
    const acknowledged = () => Object.values(load.acknowledged).flat().length;
    const resume = async () => {
      load.pingUrl = `${await until('serve', serve.url)}/ping/${keys.ping_key}`;
    };

    for (let kill = 0; kill < kills; kill++) {
      const before = acknowledged();
      await resume();
      await until('a check-in to be acknowledged', () => acknowledged() > before);
      const [victim, engine] = [VICTIMS[kill % VICTIMS.length], await until('the engine', serve.engine)];
      await setTimeout(Math.random() * 700);
      if (victim !== 'serve') process.kill(engine, 'SIGKILL');
      if (victim !== 'engine') {
        serve.child.kill('SIGKILL');
        load.pingUrl = undefined;
        await serve.exited;
        serve = startServe(cwd);
      } else await until('a new engine', () => serve.engine() > 0 && serve.engine() !== engine);
      progress(kill + 1);
    }

    await resume();
    load.until = Date.now() + CYCLE / 2;
    await Promise.race([load.finished, until('the last check-ins', () => load.closed, 600_000)]);
    const headers = { authorization: `Bearer ${keys.api_token}` };
    const list = async (path: string, field: string) => {
      const found = [];
      for (let cursor = ''; cursor !== null; ) {
        const reply = await fetch(`${serve.url()}/v1${path}&limit=1000&cursor=${cursor}`, { headers });
        const page = await reply.json();
        found.push(...page[field]);
        cursor = page.next;
      }
      return found;
    };
    await setTimeout(Math.max(0, load.until + CYCLE / 2 - Date.now()));
    // A message that was being sent at a kill waits for its lease to end.
    const isSettled = async () =>
      (await list('/incidents?state=open', 'incidents')).length === 0 &&
      (await list('/outbox?state=pending', 'messages')).length === 0;
    await until('everything to be resolved and delivered', () => setTimeout(500).then(isSettled), 180_000);
    return await audit(load, list);
  } finally {
    serve.child.kill('SIGKILL');
    await Promise.all([serve.exited, load.close()]);
    rmSync(cwd, { recursive: true, force: true, maxRetries: 5 });
  }
}
