import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { createApp } from '../api/app.ts';
import type { Config } from '../domain/config.ts';
import { InputError, messageOf } from '../domain/errors.ts';
import type { Log, Platform, Runtime } from '../runtime/runtime.ts';
import { Engine } from './engine.ts';
import { Folder } from './folder.ts';
import { claim, INSTANCE_PATH } from './presence.ts';
import { folderRuntime } from './runtime.ts';
import { Scheduler } from './scheduler.ts';
import { LOCAL_TABLE, openLocalTable } from './table.ts';

export interface ServeOptions {
  config: Config;
  data: string;
  port: number;
  host?: string;
  tick: number;
  /** A DynamoDB-compatible server to use in place of the embedded engine. */
  endpoint?: string;
  log: Log;
  onCommit?: Platform['onCommit'];
}

export interface Served {
  url: string;
  runtime: Runtime;
  /** Lets what is under way finish, and then stops the engine. */
  stop(): Promise<void>;
}

/** The three handlers in one process, on an embedded engine. */
export async function serve(options: ServeOptions): Promise<Served> {
  const { config, data, host = '127.0.0.1', tick, log } = options;
  const folder = new Folder(data);
  const server = await listen(options.port, host);
  const reachable = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
  const url = `http://${reachable}:${(server.address() as AddressInfo).port}`;
  const self = { url, pid: process.pid, instance: randomUUID() };
  let [engine, scheduler, release]: [Engine?, Scheduler?, (() => void)?] = [];
  const stop = async (): Promise<void> => {
    const closed = once(server.close(), 'close');
    const impatience = setTimeout(() => server.closeAllConnections(), 2000);
    await Promise.all([scheduler?.stop(), closed]);
    clearTimeout(impatience);
    await engine?.stop();
    release?.();
  };

  const starting = (async () => {
    folder.create();
    release = await claim(folder, self);
    await folder.adopt(config);
    engine = options.endpoint ? undefined : await Engine.start(folder.tableFile);
    const endpoint = engine?.endpoint ?? options.endpoint ?? '';
    const table = await openLocalTable(endpoint, engine ? LOCAL_TABLE : `tocsin-${config.name}`).catch((error) => {
      if (engine) throw error;
      throw new InputError(
        `DynamoDB does not answer at ${endpoint} (${messageOf(error)}); start it, or correct --endpoint`,
      );
    });
    const runtime = await folderRuntime(folder, config, {
      table,
      fetchSecret: folder.secret,
      url,
      log,
      tick,
      onCommit(step) {
        // In place of the stream.
        scheduler?.wake(step.messages.map(({ destination }) => destination));
        options.onCommit?.(step);
      },
    });
    await runtime.keys.valid('api_token');
    const publish = (): Promise<void> =>
      folder.publish({ ...self, tick, endpoint, table: table.name, enginePid: engine?.pid });
    await publish();
    engine?.on('died', () => scheduler?.interrupt());
    engine?.on('trouble', runtime.report).on('restarted', () => {
      log('warn', 'the DynamoDB engine stopped, and has been started again');
      publish().catch(runtime.report);
    });
    scheduler = new Scheduler(runtime, table);
    await scheduler.start();
    return { runtime, answer: getRequestListener(createApp(runtime).fetch) };
  })();

  // A request that arrives during start-up waits for it.
  server.on('request', (incoming, response) => {
    if (incoming.url === INSTANCE_PATH) response.end(self.instance);
    else starting.then(({ answer }) => answer(incoming, response)).catch(() => response.destroy());
  });
  try {
    return { url, runtime: (await starting).runtime, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function listen(port: number, host: string): Promise<Server> {
  const server = createServer().listen(port, host);
  await once(server, 'listening').catch(({ code }: NodeJS.ErrnoException) => {
    throw new InputError(
      code === 'EADDRINUSE'
        ? `port ${port} is in use, perhaps by another "tocsin serve"; choose another with --port`
        : `cannot listen on ${host}:${port} (${code}); check --host and --port`,
    );
  });
  return server;
}
