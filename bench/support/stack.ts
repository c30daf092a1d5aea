import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseConfig } from '../../lib/config/load.ts';
import { NO_USAGE } from '../../lib/domain/cost-usage.ts';
import { systemClock } from '../../lib/io/clock.ts';
import { Engine } from '../../lib/local/engine.ts';
import { LOCAL_TABLE, localClient, openLocalTable } from '../../lib/local/table.ts';
import { Keys } from '../../lib/runtime/keys.ts';
import { SsmParameters } from '../../lib/runtime/ssm.ts';
import { destinationOf } from '../../lib/store/outbox.ts';
import { startHandler } from './handler.ts';
import { startMeter } from './meter.ts';
import { startMetrics, startParameters, startReceiver, startServer } from './remotes.ts';
import { configOf, HOUR, MINUTE, range, T0 } from './workload.ts';

export const bundledHandlers = (folder) => (name) => join(folder, name, 'index.mjs');
export const sourceHandlers = (name) => join(import.meta.dirname, `../../lambdas/${name}.ts`);

/**
 * What the CDK deploys, on this machine and a virtual clock: each handler and each shard in a process of its own, on
 * one table of the embedded engine. `handlers(name)` is a handler's file. `usage` grows by all that AWS would charge.
 */
export async function startStack(scope, handlers, { metrics, start = T0, ...sections } = {}) {
  const usage = { ...NO_USAGE };
  const inserted = [];
  const folder = scope.folder();
  const engine = await scope.own(Engine.start());
  (await openLocalTable(engine.endpoint)).client.destroy();
  const meter = await scope.own(startMeter(engine.endpoint, usage, (keys) => inserted.push(keys)));
  const parameters = await scope.own(startParameters(usage));
  const receiver = await scope.own(startReceiver());
  const gateway = await scope.own(startServer(({ url }) => stack.request(url)));
  const given = configOf({ metrics: metrics ?? (await scope.own(startMetrics())), receiver, ...sections });
  const config = await parseConfig(given);
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));

  const keys = new Keys(new SsmParameters(config.name, localClient(parameters.url)), systemClock);
  const [[pingKey], [token]] = [await keys.valid('ping_key'), await keys.valid('api_token')];
  const env = {
    LAMBDA_TASK_ROOT: folder,
    TOCSIN_TABLE: LOCAL_TABLE,
    TOCSIN_URL: gateway.url,
    AWS_ENDPOINT_URL: parameters.url,
    AWS_ENDPOINT_URL_DYNAMODB: meter.url,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'local',
    AWS_SECRET_ACCESS_KEY: 'local',
    AWS_EC2_METADATA_DISABLED: 'true',
  };

  const processes = new Map();
  function processOf(name, instance = 0) {
    const key = `${name} ${instance}`;
    if (!processes.has(key)) processes.set(key, scope.own(startHandler(handlers(name), env)));
    return processes.get(key);
  }

  async function invoke(name, event, instance = 0) {
    // The sender sleeps until times that must come. The others only watch their deadline.
    const stillFor = name === 'sender' ? 5000 : HOUR;
    const invocation = await (await processOf(name, instance)).ask('invoke', { event, now: stack.now, stillFor });
    usage.invocations++;
    usage.cpuMs += invocation.cpu;
    usage.logBytes += invocation.logBytes;
    return invocation;
  }

  const stack = {
    config,
    usage,
    receiver,
    processOf,
    now: start,

    /** Moves the clock to this many minutes after the start. */
    at(minute) {
      stack.now = start + Math.round(minute * MINUTE);
      return stack;
    },

    /** One invocation for each shard, side by side. It throws unless each did all that was due. */
    async tick(shards = config.aws.shards) {
      const ticks = await Promise.all(range(shards).map((shard) => invoke('observer', { shard, shards }, shard)));
      if (!ticks.every(({ result }) => result.complete)) throw new Error('a tick left work undone');
      return ticks;
    },

    /** What AWS does each minute: the ticks, the stream's wake-up if there are new messages, and the sweep. */
    async minute(minute, shards = undefined) {
      const ticks = await stack.at(minute).tick(shards);
      const Records = inserted.splice(0).flatMap((Keys) => (destinationOf(Keys.pk.S) ? { dynamodb: { Keys } } : []));
      if (Records.length > 0) await invoke('sender', { Records });
      await invoke('sender', { sweep: true });
      return ticks;
    },

    /** A GET through the HTTP API. */
    async request(url, headers = {}) {
      const [rawPath, rawQueryString = ''] = url.split('?');
      const requestContext = { domainName: 'tocsin.test', http: { method: 'GET', path: rawPath } };
      usage.requests++;
      const { result } = await invoke('api', { version: '2.0', rawPath, rawQueryString, headers, requestContext });
      if (result.statusCode !== 200) throw new Error(`${rawPath} answered ${result.statusCode}: ${result.body}`);
      return { body: result.body };
    },

    ping: (path) => stack.request(`/ping/${pingKey}/${path}`),
    api: async (path) => JSON.parse((await stack.request(`/v1${path}`, { authorization: `Bearer ${token}` })).body),

    /** The usage that `work` adds. */
    async metered(work) {
      const before = { ...usage };
      await work();
      return Object.fromEntries(Object.entries(usage).map(([unit, count]) => [unit, count - before[unit]]));
    },
  };
  return stack;
}
