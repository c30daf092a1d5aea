import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import {
  DescribeStreamCommand,
  DynamoDBStreamsClient,
  GetRecordsCommand,
  GetShardIteratorCommand,
} from '@aws-sdk/client-dynamodb-streams';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { onTestFinished } from 'vitest';
import { MINUTE } from '../../lib/domain/time.ts';
import { Engine } from '../../lib/local/engine.ts';
import { listen } from '../support/server.ts';
import { needsOf, signerOf } from './calls.ts';
import { synth } from './support.ts';

/**
 * A synthesized stack, run on loopback. Each function is a process with its asset and the template's environment.
 * Their AWS calls are noted in `calls`, and go on to the embedded engine or to Moto, unless the service is in `down`.
 */
export async function startCloud(moto) {
  const engine = await Engine.start();
  const processes = new Map();
  const answers = new EventEmitter();
  const ssm = new SSMClient({ endpoint: moto.url });
  const tables = new Map();
  // The clock starts early in a minute, so that no test straddles two by chance.
  let ahead = MINUTE - (Date.now() % MINUTE) + 1000;

  const aws = await listen(async (request, response) => {
    const { caller, service } = signerOf(request);
    if (cloud.down.has(service)) return response.destroy();
    if (service === 'lambda') {
      const name = /functions\/([A-Z][a-z]+)/.exec(request.url)[1].toLowerCase();
      return response.end(JSON.stringify((await cloud.invoke(name, JSON.parse(request.body))).result));
    }
    cloud.calls.push(...needsOf(request).map((need) => ({ caller, ...need })));
    const { method, url, headers, body } = request;
    const behind = service === 'dynamodb' ? engine.endpoint : moto.url;
    const reply = await fetch(behind + url, { method, headers, body: body || undefined });
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });

  const gateway = await listen(async (request, response) => {
    const { result, error } = await cloud.invoke('api', gatewayEvent(request));
    if (error) return response.writeHead(500).end();
    const body = Buffer.from(result.body, result.isBase64Encoded ? 'base64' : 'utf8');
    response.writeHead(result.statusCode, { ...result.headers, 'set-cookie': result.cookies ?? [] }).end(body);
  });
  const filled = (text) =>
    text
      .replace(/https:\/\/HttpApi\w+\.execute-api\.us-east-1\.amazonaws\.com/, gateway.url)
      .replace(cloud.tableId, cloud.table.name);

  function start(name) {
    const { Handler, Environment } = cloud.stack.handler(name);
    const given = Object.entries(Environment.Variables).map(([key, value]) => [key, filled(value)]);
    const child = fork(join(import.meta.dirname, 'function.ts'), [Handler], {
      cwd: cloud.stack.assetOf(name),
      env: { ...Object.fromEntries(given), ...cloud.environmentOf(name) },
      execArgv: [],
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
    createInterface(child.stdout).on('line', (text) => {
      const line = JSON.parse(text);
      if (line.answers) answers.emit(line.answers, line);
      else cloud.logs.push(line);
    });
    processes.set(name, child);
    return child;
  }

  const cloud = {
    url: gateway.url,
    calls: [],
    logs: [],
    down: new Set(),
    /** How much of a context the handlers are given: `full`, `empty` or `none`. */
    context: 'full',
    now: () => Date.now() + ahead,

    advance(minutes) {
      ahead += minutes * MINUTE;
    },

    /** What Lambda itself adds. The access key names the caller. */
    environmentOf: (caller) => ({
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: caller,
      AWS_SECRET_ACCESS_KEY: 'testing',
      AWS_ENDPOINT_URL: aws.url,
      AWS_EC2_METADATA_DISABLED: 'true',
    }),

    /** Replaces the stack. A table that it declares is made, unless one of that name is there to adopt. */
    async deploy(config) {
      cloud.recycle();
      cloud.config = config;
      cloud.stack = synth(config);
      const [[id, { Properties }]] = cloud.stack.entries('DynamoDB::Table');
      const name = Properties.TableName ?? id;
      if (!tables.has(name)) tables.set(name, await createTable(engine.endpoint, name, Properties));
      Object.assign(cloud, { tableId: id, table: tables.get(name) });
      await cloud.setParameter('stack', filled(cloud.stack.all('SSM::Parameter')[0].Value));
    },

    /** The next invocation of each function is a cold start. */
    recycle() {
      for (const child of processes.values()) child.kill('SIGKILL');
      processes.clear();
    },

    setParameter: (name, Value) =>
      ssm.send(
        new PutParameterCommand({
          Name: `/tocsin/${cloud.config.name}/${name}`,
          Value,
          Type: 'String',
          Overwrite: true,
        }),
      ),

    /** Resolves to `{ result }` or `{ error }`. */
    async invoke(name, event, timeout = cloud.stack.handler(name).Timeout * 1000) {
      const id = randomUUID();
      (processes.get(name) ?? start(name)).send({ id, event, context: cloud.context, timeout, ahead });
      const [{ result, error }] = await once(answers, id);
      return { result, error };
    },

    /** Fires each of a function's schedules, and gives their errors. */
    async fire(name, timeout = undefined) {
      const targets = cloud.stack.all('Scheduler::Schedule').map(({ Target }) => Target);
      const own = targets.filter(({ Arn }) => Arn.toLowerCase().startsWith(name));
      const outcomes = await Promise.all(own.map(({ Input }) => cloud.invoke(name, JSON.parse(Input), timeout)));
      return outcomes.flatMap(({ error }) => error ?? []);
    },

    /** The table's new stream records that pass the template's filter. */
    async readStream() {
      const [{ FilterCriteria }] = cloud.stack.all('Lambda::EventSourceMapping');
      const patterns = FilterCriteria.Filters.map(({ Pattern }) => JSON.parse(Pattern));
      return (await cloud.table.newRecords()).filter((record) => patterns.some((pattern) => fits(pattern, record)));
    },
  };

  onTestFinished(async () => {
    cloud.recycle();
    await Promise.all([aws.close(), gateway.close()]);
    await engine.stop();
  });
  return cloud;
}

async function createTable(endpoint, name, properties) {
  const { AttributeDefinitions, KeySchema, GlobalSecondaryIndexes, BillingMode, StreamSpecification } = properties;
  const { TableDescription } = await new DynamoDBClient({ endpoint }).send(
    new CreateTableCommand({
      TableName: name,
      AttributeDefinitions,
      KeySchema,
      GlobalSecondaryIndexes,
      BillingMode,
      StreamSpecification: { ...StreamSpecification, StreamEnabled: true },
    }),
  );
  const streams = new DynamoDBStreamsClient({ endpoint });
  const StreamArn = TableDescription.LatestStreamArn;
  const [{ ShardId }] = (await streams.send(new DescribeStreamCommand({ StreamArn }))).StreamDescription.Shards;
  let { ShardIterator } = await streams.send(
    new GetShardIteratorCommand({ StreamArn, ShardId, ShardIteratorType: 'TRIM_HORIZON' }),
  );
  return {
    name,
    async newRecords() {
      const { Records, NextShardIterator } = await streams.send(new GetRecordsCommand({ ShardIterator }));
      ShardIterator = NextShardIterator;
      return Records;
    },
  };
}

function fits(pattern, value) {
  if (Array.isArray(pattern))
    return pattern.some((rule) => (rule.prefix ? value?.startsWith(rule.prefix) : rule === value));
  return Object.entries(pattern).every(([key, inner]) => fits(inner, value?.[key]));
}

/** Payload 2.0, on the `$default` route and stage. */
function gatewayEvent({ method, url, headers: { cookie, ...headers }, body }) {
  const [rawPath, rawQueryString = ''] = url.split('?');
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath,
    rawQueryString,
    headers,
    cookies: cookie?.split('; '),
    requestContext: {
      domainName: headers.host,
      stage: '$default',
      http: { method, path: rawPath, sourceIp: '127.0.0.1' },
    },
    body: body ? Buffer.from(body).toString('base64') : undefined,
    isBase64Encoded: body !== '',
  };
}
