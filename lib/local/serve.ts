import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import { createApp } from '../api/app.ts';
import { loadAdapters } from '../config/adapters.ts';
import type { Config } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { request } from '../io/http.ts';
import { type Log, openRuntime, type Platform, type Runtime } from '../runtime/runtime.ts';
import { Engine } from './engine.ts';
import { Folder, INSTANCE_HEADER } from './folder.ts';
import { Scheduler } from './scheduler.ts';
import { openLocalTable } from './table.ts';

export interface ServeOptions {
  config: Config;
  data: string;
  port: number;
  host?: string;
  tick: number;
  /** A DynamoDB-compatible server to use in place of the embedded engine. */
  endpoint?: string;
  log: Log;
  fetchSecret?: Platform['fetchSecret'];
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
  await refuseSecondServer(folder);
  mkdirSync(data, { recursive: true, mode: 0o700 });

  const server = await listen(options.port, host);
  const reachable = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
  const url = `http://${reachable}:${(server.address() as AddressInfo).port}`;
  const instance = randomUUID();
  let [engine, scheduler]: [Engine?, Scheduler?] = [];
  const stop = async (): Promise<void> => {
    const closed = once(server.close(), 'close');
    const impatience = setTimeout(() => server.closeAllConnections(), 2000);
    await Promise.all([scheduler?.stop(), closed]);
    clearTimeout(impatience);
    await engine?.stop();
  };

  const starting = (async () => {
    engine = options.endpoint ? undefined : await Engine.start(join(data, 'table.db'));
    const endpoint = options.endpoint ?? engine?.endpoint ?? '';
    const table = await openLocalTable(endpoint, options.endpoint && `tocsin-${config.name}`);
    const runtime = await openRuntime({
      config,
      adapters: await loadAdapters(config.plugins),
      table,
      parameters: folder,
      fetchSecret: options.fetchSecret ?? folder.secret,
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
    await folder.publish({ url, pid: process.pid, instance, endpoint, enginePid: engine?.pid });
    scheduler = new Scheduler(runtime, table);
    await scheduler.start();
    return { runtime, answer: getRequestListener(createApp(runtime).fetch) };
  })();

  // A request that arrives during start-up waits for it.
  server.on('request', (incoming, response) => {
    if (incoming.url === '/healthz') response.setHeader(INSTANCE_HEADER, instance);
    starting.then(({ answer }) => answer(incoming, response)).catch(() => response.destroy());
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
        ? `port ${port} is in use; choose another with --port`
        : `cannot listen on ${host}:${port} (${code})`,
    );
  });
  return server;
}

async function refuseSecondServer(folder: Folder): Promise<void> {
  const address = await folder.address();
  if (!address) return;
  const call = {
    url: `${address.url}/healthz`,
    method: 'GET',
    signal: AbortSignal.timeout(3000),
    maxBytes: 1024,
  } as const;
  const reply = await request(call).catch(() => undefined);
  if (reply?.headers[INSTANCE_HEADER] !== address.instance) return;
  throw new InputError(
    `${folder.path} is being served already, at ${address.url}; stop process ${address.pid}, or pass another --data`,
  );
}
