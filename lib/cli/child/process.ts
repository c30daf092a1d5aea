import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants as files, mkdtempSync, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import type { OutputRecord } from './output.ts';

const FORWARDED: NodeJS.Signals[] = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR1', 'SIGUSR2'];
const FROM_KEYBOARD: NodeJS.Signals[] = ['SIGINT', 'SIGQUIT'];

/** A process left in the background can hold the command's output open for ever. */
const LINGER_MS = 1000;

export interface Outcome {
  /** As a shell gives it: 127 or 126 if the command could not start, and 128 plus the number of a fatal signal. */
  status: number;
  signal?: NodeJS.Signals;
  /** Why the command could not start. */
  problem?: string;
}

interface Pipe {
  reader: Readable;
  writer: number;
}

/** Runs a command with this process's input, output and signals, and lets `record` read along. */
export async function runChild(program: string, args: string[], record: OutputRecord): Promise<Outcome> {
  const pipes = openPipes();
  try {
    const child = spawn(program, args, { stdio: ['inherit', pipes[0]?.writer ?? 'pipe', pipes[1]?.writer ?? 'pipe'] });
    for (const { writer } of pipes) closeSync(writer);
    for (const signal of FORWARDED) {
      // A terminal signals the command itself, and many programs take a second Ctrl-C to mean "skip the clean-up".
      process.on(signal, () => (isatty(0) && FROM_KEYBOARD.includes(signal)) || child.kill(signal));
    }
    const drains = [
      relay(pipes[0]?.reader ?? (child.stdout as Readable), process.stdout, record),
      relay(pipes[1]?.reader ?? (child.stderr as Readable), process.stderr, record),
    ];
    const [code, signal] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
    await Promise.race([Promise.all(drains.map((drain) => drain())), sleep(LINGER_MS)]);
    return signal === null ? { status: code } : { status: 128 + constants.signals[signal], signal };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return { status: 127, problem: `${program}: command not found` };
    return { status: 126, problem: `${program}: cannot be run (${code})` };
  }
}

/**
 * Node's own pipes are sockets, on which a script's `echo > /dev/stderr` fails. These are real ones.
 * With no `mkfifo` or no temporary folder there are none, and Node's have to do.
 */
function openPipes(): Pipe[] {
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), 'tocsin-'));
    const paths = [join(folder, 'out'), join(folder, 'err')];
    execFileSync('mkfifo', paths, { stdio: 'ignore' });
    return paths.map((path) => ({
      reader: new Socket({ fd: openSync(path, files.O_RDONLY | files.O_NONBLOCK), writable: false }),
      writer: openSync(path, files.O_WRONLY),
    }));
  } catch {
    return [];
  } finally {
    if (folder) rmSync(folder, { recursive: true });
  }
}

/** Copies output at the pace of its reader. The function returned takes what is left, however slow the reader. */
function relay(source: Readable, sink: Writable, record: OutputRecord): () => Promise<unknown> {
  const closed = new Promise((resolve) => source.on('close', resolve));
  record.follow(source);
  source.pipe(sink);
  // As in `command | head`: the command learns that nobody is reading.
  sink.on('error', () => source.destroy());
  return () => {
    source.unpipe(sink);
    source.on('data', (chunk) => sink.write(chunk)).resume();
    return closed;
  };
}

/** Ends this process as the command ended, once all output is written. */
export async function exitAs({ status, signal }: Outcome): Promise<never> {
  for (const sink of [process.stdout, process.stderr]) await new Promise((resolve) => sink.write('', resolve));
  // A shell stops its script only if the child died of Ctrl-C. Other signals would make Node dump core, or are ignored.
  if (signal && [...FORWARDED, 'SIGKILL'].includes(signal)) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
  process.exit(status);
}
