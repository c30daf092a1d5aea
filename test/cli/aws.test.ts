import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { parseConfig } from '../../lib/config/load.ts';
import { systemClock } from '../../lib/io/clock.ts';
import { VirtualClock } from '../../lib/io/virtual-clock.ts';
import { Keys } from '../../lib/runtime/keys.ts';
import { KillSwitch } from '../../lib/runtime/kill-switch.ts';
import { SsmParameters } from '../../lib/runtime/ssm.ts';
import { MemoryTable } from '../../lib/store/memory.ts';
import { Notes } from '../../lib/store/notes.ts';
import { startMoto } from '../support/moto.ts';
import { lacks } from '../support/tools.ts';
import { newTable } from '../support/world.ts';
import { deployment, service } from './support.ts';

describe.skipIf(lacks('moto_server'))('with --aws, on Moto', () => {
  let moto = null;
  beforeAll(async () => {
    moto = await startMoto();
    vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
    // Moto loads a service at its first call, which on a busy machine takes longer than Tocsin waits.
    await stored('/absent').catch(() => undefined);
  });
  afterAll(() => moto?.stop());
  const stored = async (Name) =>
    (await new SSMClient().send(new GetParameterCommand({ Name, WithDecryption: true }))).Parameter;

  test('pause and resume flip the kill switch, and the last value holds while SSM is down', async () => {
    const app = await deployment({ name: 'switch' });
    const [clock, notes] = [new VirtualClock(Date.now()), new Notes(new MemoryTable())];
    const live = new KillSwitch(new SsmParameters('switch'), notes, clock);
    const broken = await service((_, response) => response.writeHead(400).end('{"__type":"AccessDeniedException"}'));
    const cut = (kept) => new KillSwitch(new SsmParameters('switch', { endpoint: broken.url }), kept, clock).read();
    const paused = async () => {
      clock.set(clock.now() + 10_000);
      return (await live.read()).paused;
    };

    expect(await paused()).toBe(false);
    expect(await cut(notes)).toMatchObject({ paused: false, error: expect.stringContaining('ssm:GetParameter') });
    expect(await cut(new Notes(new MemoryTable()))).toMatchObject({ paused: true });
    expect(await app.run(['pause', '--aws'])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining('not deployed'),
    });
    expect(await stored('/tocsin/switch/notifications')).toMatchObject({ Value: 'off', Type: 'String' });
    expect(await paused()).toBe(true);
    expect(await cut(notes)).toMatchObject({ paused: true });
    await app.json('resume', '--aws');
    expect(await paused()).toBe(false);
  });

  test('a function that holds the old keys takes a rotated one at once', async () => {
    const app = await deployment({ name: 'keys' });
    const held = new Keys(new SsmParameters('keys'), systemClock);
    const [before] = await held.valid('ping_key');
    const after = (await app.json('keys', 'rotate', 'ping_key', '--aws')).ping_key;
    expect(await held.find('ping_key', (key) => key === after)).toBe(true);
    expect(await held.valid('ping_key')).toEqual([after, before]);
    expect((await stored('/tocsin/keys/keys')).Type).toBe('SecureString');
  });

  test('doctor and send-test run inside the real handlers, on secrets from SSM and Secrets Manager', async () => {
    const source = await service(({ headers }, response) =>
      response.writeHead(headers.authorization === 'Bearer t0ken' ? 200 : 401).end('[]'),
    );
    const { ARN } = await new SecretsManagerClient().send(
      new CreateSecretCommand({ Name: 'app', SecretString: 't0ken' }),
    );
    const handlers = {
      observer: await import('../../lambdas/observer.ts'),
      sender: await import('../../lambdas/sender.ts'),
    };
    const lambda = await service(async ({ url, body }, response) => {
      const { handler } = handlers[/functions\/(\w+)\/invocations/.exec(url)[1]];
      await handler(JSON.parse(body), { getRemainingTimeInMillis: () => 60_000 }).then(
        (result) => response.end(JSON.stringify(result)),
        ({ message }) =>
          response
            .writeHead(200, { 'x-amz-function-error': 'Unhandled' })
            .end(JSON.stringify({ errorMessage: message })),
      );
    });
    const table = await newTable();
    const app = await deployment(
      {
        providers: { app: { type: 'http', url: source.url, bearer: { secret: ARN } } },
        rules: { slow: { kind: 'threshold', provider: 'app', window: '1m', above: 1, no_data: 'ignore' } },
        destinations: { ops: { url: { secret: 'ops-url' } } },
      },
      { AWS_ENDPOINT_URL_LAMBDA: lambda.url },
    );
    expect(await app.run(['doctor', '--aws'])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('cdk deploy'),
    });

    app.write('config.json', await parseConfig(app.config));
    const env = {
      LAMBDA_TASK_ROOT: app.cwd,
      TOCSIN_TABLE: table.name,
      TOCSIN_URL: 'http://tocsin.test',
      AWS_ENDPOINT_URL_DYNAMODB: table.endpoint,
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    const stack = { url: env.TOCSIN_URL, table: table.name, observer: 'observer', sender: 'sender' };
    await new SsmParameters('test').put('stack', JSON.stringify(stack), { overwrite: true });

    expect(await app.run(['doctor', '--aws'])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('tocsin secret set ops-url --aws'),
    });
    await app.run(['secret', 'set', 'ops-url', '--aws'], { input: `${app.receiver.url}\n` });
    expect(await stored('/tocsin/test/secrets/ops-url')).toMatchObject({
      Value: app.receiver.url,
      Type: 'SecureString',
    });
    const { checks } = await app.json('doctor', '--aws');
    expect(checks.map(({ kind, status }) => `${kind} ${status}`)).toEqual([
      'secret ok',
      'secret ok',
      'provider ok',
      'rule ok',
      'destination ok',
    ]);

    await app.json('send-test', 'ops', '--aws');
    const verifier = new Webhook((await app.json('keys', '--aws')).signing_keys.ops);
    expect(app.receiver.requests.map(({ body, headers }) => verifier.verify(body, headers).type)).toEqual([
      'incident.opened',
      'incident.resolved',
    ]);
    expect((await app.json('url', 'nightly', '--aws')).url).toMatch(/^http:\/\/tocsin.test\/ping\/[\da-f-]{36}$/);
    expect(await new Notes(table).pulses()).toEqual([undefined]);
  });
});
