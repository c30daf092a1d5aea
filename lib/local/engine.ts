import { type ChildProcess, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { createRequire } from 'node:module';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

/** The shell becomes the engine, and leaves a child that ends it when our end of the pipe closes, however we die. */
const TETHERED = 'exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec "$0" "$@" </dev/null 3<&-';

const MISSING =
  'the embedded DynamoDB engine is not installed for this platform; put dynoxide on the PATH ' +
  '("npm install -g dynoxide"), or run DynamoDB Local and pass its URL as --endpoint';

function program(): string {
  try {
    return join(dirname(createRequire(import.meta.url).resolve('@dynoxide/linux-x64/package.json')), 'dynoxide');
  } catch {
    return 'dynoxide';
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function listens(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** A DynamoDB engine on loopback, which never outlives this process and is started again if it dies. */
export class Engine extends EventEmitter<{ died: []; restarted: []; trouble: [unknown] }> {
  readonly endpoint: string;
  private readonly port: number;
  private readonly file?: string;
  private child?: ChildProcess;
  private stopping = false;

  private constructor(port: number, file?: string) {
    super();
    this.port = port;
    this.file = file;
    this.endpoint = `http://127.0.0.1:${port}`;
  }

  /** Without a file, it keeps its data in memory. */
  static async start(file?: string): Promise<Engine> {
    const engine = new Engine(await freePort(), file);
    await engine.launch();
    return engine;
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** Lets this process end while the engine runs. */
  unref(): void {
    for (const handle of [this.child, this.child?.stdin as Socket, this.child?.stderr as Socket]) handle?.unref();
  }

  async stop(): Promise<void> {
    this.stopping = true;
    const { child } = this;
    if (child?.exitCode !== null || child.signalCode !== null) return;
    child.stdin?.end();
    await once(child, 'exit');
  }

  private async launch(): Promise<void> {
    const args = [
      '-c',
      TETHERED,
      program(),
      '--port',
      String(this.port),
      ...(this.file ? ['--db-path', this.file] : []),
    ];
    // Its own process group keeps Ctrl-C from ending it before we have finished with it.
    const child = spawn('sh', args, { stdio: ['pipe', 'ignore', 'pipe'], detached: true });
    this.child = child;
    let complaint = '';
    let failure: Error | undefined;
    child.stderr.on('data', (chunk) => {
      complaint = (complaint + chunk).slice(-500);
    });
    child.on('error', () => {
      failure = new Error(MISSING);
    });
    child.on('close', (status) => {
      failure ??= new Error(
        status === 127 ? MISSING : `the DynamoDB engine cannot open ${this.file ?? 'its table'}: ${complaint.trim()}`,
      );
    });
    // Its own word comes first: what answers may be another program, which took the port since it was found free.
    while (!complaint.includes('listening') || !(await listens(this.port))) {
      if (failure) throw failure;
      await setTimeout(5);
    }
    child.on('exit', () => void this.relaunch());
  }

  private async relaunch(): Promise<void> {
    if (!this.stopping) this.emit('died');
    for (let wait = 100; !this.stopping; wait = Math.min(2 * wait, 5000)) {
      try {
        await this.launch();
        this.emit('restarted');
        return;
      } catch (error) {
        if (!this.stopping) this.emit('trouble', error);
        await setTimeout(wait);
      }
    }
  }
}
