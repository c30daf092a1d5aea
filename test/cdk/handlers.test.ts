import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CreateEmailIdentityCommand, SESv2Client } from '@aws-sdk/client-sesv2';
import { CreateTopicCommand, SNSClient } from '@aws-sdk/client-sns';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { TocsinReadRole } from '../../lib/index.ts';
import { startMoto } from '../support/moto.ts';
import { lacks } from '../support/tools.ts';
import { allows } from './calls.ts';
import { deployTo } from './deployed.ts';
import { ACCOUNT, assemble, newStack, WATCHED } from './support.ts';

const HANDLERS = ['observer', 'sender', 'api'];

/** Lambda's whole time for a sweep that would otherwise wait most of a minute for a chance to send. */
const BRIEFLY = 6000;

describe.skipIf(lacks('moto_server'))('the synthesized functions', { timeout: 240_000 }, () => {
  let moto = null;
  beforeAll(async () => {
    moto = await startMoto();
  });
  afterAll(() => moto?.stop());

  const deployed = (more) => deployTo(moto, more);

  test("the table's stream delivers, once, and the sender does not wake itself", async () => {
    const cloud = await deployed();
    expect(await cloud.tick(1)).toEqual([]);
    expect(await cloud.readStream()).toEqual([]);

    expect(await cloud.tick(3)).toEqual([]);
    const Records = await cloud.readStream();
    expect(Records).toHaveLength(1);
    expect(await cloud.invoke('sender', { Records })).toEqual({});
    expect(await cloud.told()).toEqual(['incident.opened breach']);

    expect(await cloud.readStream()).toEqual([]);
    await cloud.invoke('sender', { Records });
    const [only, ...repeats] = await cloud.received();
    expect(repeats).toEqual([]);
    expect((await fetch(only.data.incident.url)).status).toBe(200);
  });

  test.each(['full', 'empty', 'none'])(
    'with no stream the sweep delivers, given a context that is %s',
    async (context) => {
      const cloud = Object.assign(await deployed(), { context });
      await cloud.tick(3);
      await cloud.tick(1);
      const reply = await cloud.ping('backup/fail?count=0', { method: 'POST', body: 'disk full: größer' });
      expect([reply.status, await reply.text()]).toEqual([200, 'OK']);
      expect(await cloud.told()).toEqual([]);

      expect(await cloud.fire('sender')).toEqual([]);
      const told = await cloud.told();
      expect(told.filter((each) => each.endsWith('breach'))).toEqual([
        'incident.opened breach',
        'incident.resolved breach',
      ]);
      expect(told.filter((each) => !each.endsWith('breach'))).toEqual(['incident.opened failed']);
      expect(JSON.stringify(await cloud.api('/jobs/backup/runs'))).toContain('disk full: größer');
      expect(cloud.logs.filter(({ level }) => level === 'error')).toEqual([]);
    },
  );

  test('with no SSM from the start, incidents are recorded, messages held and check-ins refused', async () => {
    const cloud = await deployed();
    cloud.down.add('ssm');
    expect(await cloud.tick(3)).toEqual([]);
    expect(await cloud.fire('sender', BRIEFLY)).toEqual([expect.stringMatching(/notifications cannot be read/)]);
    expect(cloud.metric('Paused')).toEqual([1]);
    expect((await cloud.ping('backup')).status).toBe(503);
    expect(await cloud.told()).toEqual([]);

    cloud.down.clear();
    cloud.advance(1);
    expect(await cloud.fire('sender')).toEqual([]);
    expect(await cloud.told()).toEqual(['incident.opened breach']);
  });

  test('when SSM goes, what was last read still takes check-ins and sends', async () => {
    const cloud = await deployed();
    await cloud.ping('backup/fail');
    await cloud.fire('sender');

    cloud.down.add('ssm');
    cloud.advance(10);
    expect((await cloud.ping('backup')).status).toBe(200);
    expect(await cloud.fire('sender')).toEqual([expect.stringMatching(/notifications cannot be read/)]);
    expect(await cloud.told()).toEqual(['incident.opened failed', 'incident.resolved failed']);
  });

  test('a pause outlasts both a cold start and SSM', async () => {
    const cloud = await deployed();
    await cloud.setParameter('notifications', 'off');
    await cloud.tick(3);
    await cloud.fire('sender', BRIEFLY);
    cloud.recycle();
    cloud.down.add('ssm');
    await cloud.fire('sender', BRIEFLY);
    expect(cloud.metric('Paused')).toEqual([1, 1]);
    expect(await cloud.told()).toEqual([]);
  });

  test("each alarm on Tocsin's own metrics has its metric, and reads it rightly", async () => {
    const cloud = await deployed(({ aws }) => ({ aws: { ...aws, shards: 2 } }));
    const alarms = cloud.stack.all('CloudWatch::Alarm').filter(({ Namespace }) => Namespace === 'Tocsin');
    /** Those that the log since the last call would raise, if it went on so. */
    function raised() {
      const lines = cloud.logs.splice(0).filter(({ _aws }) => _aws);
      const raises = ({
        Namespace,
        MetricName,
        Dimensions,
        Statistic,
        Threshold,
        ComparisonOperator,
        TreatMissingData,
      }) => {
        const declares = (set) =>
          set.Namespace === Namespace &&
          set.Metrics.some(({ Name }) => Name === MetricName) &&
          set.Dimensions.some((names) => String(names) === String(Dimensions.map(({ Name }) => Name)));
        const values = lines
          .filter((line) => line._aws.CloudWatchMetrics.some(declares))
          .filter((line) => Dimensions.every(({ Name, Value }) => line[Name] === Value))
          .map((line) => line[MetricName]);
        if (values.length === 0) return TreatMissingData === 'breaching';
        const value = {
          Sum: values.reduce((a, b) => a + b),
          Maximum: Math.max(...values),
          Minimum: Math.min(...values),
        };
        return {
          LessThanThreshold: value[Statistic] < Threshold,
          GreaterThanOrEqualToThreshold: value[Statistic] >= Threshold,
        }[ComparisonOperator];
      };
      return alarms.filter(raises).map(({ MetricName }) => MetricName);
    }
    async function period(value) {
      for (let minute = 0; minute < 5; minute++) await cloud.tick(value);
      await cloud.fire('sender', BRIEFLY);
      return raised();
    }

    expect(raised()).toEqual(['Ticks', 'OldestMessageSeconds']);
    expect(await period(1)).toEqual([]);
    expect(cloud.metric('Paused')).toEqual([]);
    await cloud.setParameter('notifications', 'off');
    expect(await period(1)).toEqual(['Paused']);

    await cloud.setParameter('notifications', 'on');
    await cloud.setParameter('secrets/ops-url', `${cloud.url}/nowhere`);
    await cloud.tick(3);
    cloud.advance(15);
    expect(await period(3)).toEqual(['OldestMessageSeconds']);
  });

  test('a new stack that adopts the table keeps the keys and closes the open incident', async () => {
    const cloud = await deployed();
    await cloud.tick(3);
    await cloud.fire('sender');
    await cloud.deploy({ ...cloud.config, aws: { ...cloud.config.aws, table: cloud.table.name } });
    await cloud.tick(3);
    await cloud.tick(1);
    await cloud.fire('sender');
    expect(await cloud.told()).toEqual(['incident.opened breach', 'incident.resolved breach']);
    expect(new Set((await cloud.received()).map(({ data }) => data.incident.id)).size).toBe(1);
  });

  test('each role allows every call that its function makes, and no action goes unused', async () => {
    const client = { endpoint: moto.url };
    const { TopicArn } = await new SNSClient(client).send(new CreateTopicCommand({ Name: 'incidents' }));
    const secret = await new SecretsManagerClient(client).send(
      new CreateSecretCommand({ Name: 'app', SecretString: 'x' }),
    );
    await new SESv2Client(client).send(new CreateEmailIdentityCommand({ EmailIdentity: 'tocsin@example.com' }));
    const metric = { namespace: 'AWS/SQS', metric: 'ApproximateAgeOfOldestMessage', stat: 'Maximum' };
    const queue = (provider) => ({ kind: 'threshold', provider, window: '1m', query: metric, above: 1 });

    const cloud = await deployed(({ destinations, rules }, url) => ({
      notify: ['ops', 'bus', 'mail'],
      heartbeat: { secret: 'heartbeat-url' },
      providers: {
        app: { type: 'http', url, bearer: { secret: secret.ARN } },
        own: { type: 'cloudwatch' },
        theirs: { type: 'cloudwatch', role_arn: `arn:aws:iam::${WATCHED}:role/tocsin-read` },
      },
      destinations: {
        ...destinations,
        bus: { type: 'sns', topic_arn: TopicArn },
        mail: { type: 'email', from: 'tocsin@example.com', to: ['oncall@example.com'] },
      },
      rules: { ...rules, ours: queue('own'), theirs: queue('theirs') },
    }));
    await cloud.setParameter('secrets/heartbeat-url', `${cloud.url}/readyz`);
    expect(await cloud.tick(3)).toEqual([]);
    await cloud.ping('backup/start');
    await cloud.ping('backup/fail');
    await cloud.ping('stranger');
    expect(await cloud.tick(1, 3, 1)).toEqual([]);
    await cloud.invoke('sender', { Records: await cloud.readStream() });
    expect(await cloud.fire('sender')).toEqual([]);
    const { incidents } = await cloud.api('/incidents?state=all');
    const { id } = incidents.find(({ job }) => job);
    for (const path of ['/status', '/outbox', '/jobs/backup/runs', `/incidents/${id}`]) await cloud.api(path);
    for (const action of ['ack', 'resolve']) await cloud.api(`/incidents/${id}/${action}`, { by: 'ada', note: 'seen' });
    for (const args of [['send-test', 'ops'], ['pause'], ['resume']]) {
      expect(await cloud.tocsin(...args)).toMatchObject({ status: 0, stderr: '' });
    }
    const { checks } = JSON.parse((await cloud.tocsin('doctor', '--json')).stdout);
    expect(checks.filter(({ kind }) => kind === 'function')).toEqual([]);

    const stack = newStack();
    new TocsinReadRole(stack, 'Read', { observerRoleArn: `arn:aws:iam::${ACCOUNT}:role/observer` });
    const [{ Action, Resource }] = assemble(stack).all('IAM::Role')[0].Policies[0].PolicyDocument.Statement;
    const policies = Object.fromEntries(HANDLERS.map((name) => [name, cloud.stack.permissionsOf(name)]));
    const readRole = Action.map((action) => ({ action, resource: Resource }));
    const calls = cloud.calls.filter(({ caller }) => caller !== 'operator');
    const refused = calls.filter((call) => !(policies[call.caller] ?? readRole).some((row) => allows(row, call)));
    expect(refused).toEqual([]);
    expect(new Set(calls.map(({ caller }) => (policies[caller] ? caller : 'read role')))).toEqual(
      new Set([...HANDLERS, 'read role']),
    );

    // Lambda itself makes these, and Secrets Manager the last.
    const onItsBehalf = /^logs:|Stream|GetRecords|GetShardIterator|^kms:/;
    const unused = Object.values(policies)
      .flat()
      .filter(({ action }) => !onItsBehalf.test(action) && !calls.some((call) => call.action === action));
    expect(unused.map(({ action }) => action)).toEqual([]);
  });
});
