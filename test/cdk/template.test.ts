import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { LIMITS } from '../../lib/domain/limits.ts';
import { ACCOUNT, FULL, resolve, SECRET_ARN, SMALL, synth, WATCHED, withAws } from './support.ts';

const HANDLERS = ['observer', 'sender', 'api'];
const many = (count, make) => Object.fromEntries(Array.from({ length: count }, (_, index) => make(index)));

let small = {};
let full = {};
beforeAll(() => {
  small = synth(SMALL);
  full = synth(FULL);
});

describe('the table', () => {
  test('is on demand, retained and recoverable, with a stream of keys', () => {
    const [[, table]] = small.entries('DynamoDB::Table');
    expect(table).toMatchObject({
      DeletionPolicy: 'Retain',
      UpdateReplacePolicy: 'Retain',
      Properties: {
        BillingMode: 'PAY_PER_REQUEST',
        PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
        StreamSpecification: { StreamViewType: 'KEYS_ONLY' },
        TimeToLiveSpecification: { AttributeName: 'ttl', Enabled: true },
      },
    });
  });

  test('is adopted under its name and a new logical id, so that CloudFormation can import it', () => {
    const [[oldId, created]] = small.entries('DynamoDB::Table');
    const [[newId, adopted], ...others] = synth(withAws({ table: 'tocsin-restored' })).entries('DynamoDB::Table');
    expect(others).toEqual([]);
    expect(newId).not.toBe(oldId);
    expect(adopted).toEqual({ ...created, Properties: { ...created.Properties, TableName: 'tocsin-restored' } });
  });
});

describe('the functions', () => {
  test.each(HANDLERS)('%s runs on Node 24 and Arm, reserves nothing, and logs for a month', (name) => {
    const handler = small.handler(name);
    expect(handler).toMatchObject({ Runtime: 'nodejs24.x', Architectures: ['arm64'], MemorySize: 512 });
    expect(handler.ReservedConcurrentExecutions).toBeUndefined();
    expect(Object.keys(handler.Environment.Variables)).toEqual(['TOCSIN_TABLE', 'TOCSIN_URL']);
    expect(small.template.Resources[handler.LoggingConfig.LogGroup].Properties.RetentionInDays).toBe(30);
  });

  test('each shard has its schedule, the sweep has one, and none retries for long', () => {
    const targets = full.all('Scheduler::Schedule').map(({ Target }) => Target);
    expect(targets.map(({ Arn, Input }) => [Arn.match(/^[A-Z][a-z]+/)[0], JSON.parse(Input)])).toEqual([
      ...[0, 1, 2, 3].map((shard) => ['Observer', { shard, shards: 4 }]),
      ['Sender', { sweep: true }],
    ]);
    for (const { RetryPolicy } of targets) expect(RetryPolicy.MaximumEventAgeInSeconds).toBe(60);
    expect(full.all('Lambda::EventInvokeConfig').map((each) => each.MaximumRetryAttempts)).toEqual([0, 0]);
  });

  test('only a new message wakes the sender, and a bad batch cannot block the stream', () => {
    const [mapping] = small.all('Lambda::EventSourceMapping');
    expect(mapping).toMatchObject({
      StartingPosition: 'TRIM_HORIZON',
      MaximumRetryAttempts: 2,
      MaximumRecordAgeInSeconds: 300,
    });
    expect(mapping.FilterCriteria.Filters.map(({ Pattern }) => JSON.parse(Pattern))).toEqual([
      { eventName: ['INSERT'], dynamodb: { Keys: { pk: { S: [{ prefix: 'outbox#' }] } } } },
    ]);
  });

  test('the observer and sender join the VPC, and the API stays out', () => {
    expect(HANDLERS.map((name) => full.handler(name).VpcConfig?.SubnetIds.length)).toEqual([2, 2, undefined]);
    expect(full.all('EC2::SecurityGroup')).toHaveLength(1);
    const given = synth(withAws({ vpc: { ...FULL.aws.vpc, security_groups: ['sg-0123456789abcdef0'] } }));
    expect(given.handler('observer').VpcConfig.SecurityGroupIds).toEqual(['sg-0123456789abcdef0']);
    expect(given.all('EC2::SecurityGroup')).toEqual([]);
  });

  test('the same configuration gives the same template, and a changed one new code', () => {
    expect(synth(SMALL).template).toEqual(small.template);
    const changed = synth({ ...SMALL, mode: 'shadow' });
    expect(changed.handler('observer').Code).not.toEqual(small.handler('observer').Code);
    expect(JSON.parse(readFileSync(join(changed.assetOf('observer'), 'config.json'), 'utf8')).mode).toBe('shadow');
  });
});

describe('the API', () => {
  test('takes every job starting and ending at once, and logs no path', () => {
    const jobs = many(2100, (index) => [`job-${index}`, { schedule: '0 * * * *' }]);
    const large = synth({ ...SMALL, jobs });
    const [stage] = large.all('ApiGatewayV2::Stage');
    expect(stage.StageName).toBe('$default');
    expect(stage.DefaultRouteSettings.ThrottlingBurstLimit).toBeGreaterThanOrEqual(4200);
    expect(stage.AccessLogSettings).toBeUndefined();
    expect(large.all('ApiGatewayV2::Integration')[0].PayloadFormatVersion).toBe('2.0');
    expect(large.handler('observer').MemorySize).toBe(1024);
  });

  test('gives links its own domain', () => {
    expect(full.handler('sender').Environment.Variables.TOCSIN_URL).toBe('https://tocsin.example.com');
    expect(full.all('ApiGatewayV2::ApiMapping')).toHaveLength(1);
    expect(full.all('Route53::RecordSet')).toMatchObject([{ Name: 'tocsin.example.com', Type: 'A' }]);
  });
});

describe('permissions', () => {
  const resourcesFor = (name, wanted) =>
    full
      .permissionsOf(name)
      .filter(({ action }) => action === wanted)
      .map(({ resource }) => resource.replace(`arn:aws:ssm:us-east-1:${ACCOUNT}:parameter/tocsin/prod/`, ''));

  test('each function reads only its own secrets', () => {
    expect(HANDLERS.map((name) => resourcesFor(name, 'ssm:GetParameter').sort())).toEqual([
      ['keys', 'secrets/heartbeat-url', 'secrets/prom-token'],
      ['keys', 'notifications', 'secrets/ops-url'],
      ['keys', 'notifications'],
    ]);
    expect(HANDLERS.map((name) => resourcesFor(name, 'secretsmanager:GetSecretValue'))).toEqual([
      [SECRET_ARN, `${SECRET_ARN}-??????`],
      [],
      [],
    ]);
  });

  test("each function has only its own adapters' grants", () => {
    const holders = (action) => HANDLERS.filter((name) => resourcesFor(name, action).length > 0);
    expect(holders('cloudwatch:GetMetricData')).toEqual(['observer']);
    expect(holders('ses:SendEmail')).toEqual(['sender']);
    expect(resourcesFor('observer', 'sts:AssumeRole')).toEqual([`arn:aws:iam::${WATCHED}:role/tocsin-read`]);
    expect(resourcesFor('sender', 'sns:Publish')).toEqual([FULL.destinations.bus.topic_arn]);
    expect(JSON.stringify(full.template)).not.toMatch(/\$\{(partition|region|account)\}/);
  });

  test.each(HANDLERS)('%s cannot scan, replace the keys or flip the switch', (name) => {
    const permissions = full.permissionsOf(name);
    expect(permissions.filter(({ action }) => /Scan|\*/.test(action))).toEqual([]);
    expect(resourcesFor(name, 'ssm:PutParameter')).toEqual(['keys']);
    expect(permissions.find(({ action }) => action === 'ssm:PutParameter').Condition).toEqual({
      StringNotEquals: { 'ssm:Overwrite': 'true' },
    });
  });

  test("the most destinations there can be still fit IAM's limits", () => {
    const secret = (index) => ({ secret: `slack-webhook-url-of-the-team-number-${index}` });
    const destinations = many(LIMITS.destinations, (index) => [`to-${index}`, { type: 'webhook', url: secret(index) }]);
    const crowded = synth({ ...SMALL, notify: ['to-0'], destinations });
    const [inline, ...managed] = crowded.policiesOf('sender').map((policy) => JSON.stringify(policy).length);
    expect(inline).toBeLessThan(10_240);
    expect(Math.max(...managed)).toBeLessThan(6144);
    expect(managed.length).toBeLessThanOrEqual(10);
    const readable = crowded.permissionsOf('sender').filter(({ resource }) => resource.includes('/secrets/'));
    expect(readable).toHaveLength(LIMITS.destinations);
  });

  test('the stack owns one parameter, so keys, secrets and the switch outlive it', () => {
    const [parameter, ...others] = small.all('SSM::Parameter');
    expect(others).toEqual([]);
    expect(parameter.Name).toBe('/tocsin/prod/stack');
    expect(Object.keys(JSON.parse(parameter.Value))).toEqual(['url', 'table', 'observer', 'sender']);
    expect(Object.keys(small.template.Outputs)).toEqual(['Url', 'TableName', 'ObserverRoleArn', 'StatusCommand']);
  });
});

describe('alarms', () => {
  const ticksAlarm = (stack) => stack.all('CloudWatch::Alarm').find(({ MetricName }) => MetricName === 'Ticks');

  test('silence from the observer or the sender is an alarm', () => {
    expect(small.all('CloudWatch::Alarm').map((alarm) => [alarm.MetricName, alarm.TreatMissingData])).toEqual([
      ['Ticks', 'breaching'],
      ['Errors', 'notBreaching'],
      ['Errors', 'notBreaching'],
      ['5xx', 'notBreaching'],
      ['OldestMessageSeconds', 'breaching'],
      ['Paused', 'notBreaching'],
    ]);
  });

  test.each([1, 4, LIMITS.shards])('one dead shard of %i alarms, and a tick that slips does not', (shards) => {
    const { Threshold, Period, Statistic, ComparisonOperator } = ticksAlarm(synth(withAws({ shards })));
    expect([Statistic, ComparisonOperator]).toEqual(['Sum', 'LessThanThreshold']);
    expect(((shards - 1) * Period) / 60 + 1).toBeLessThan(Threshold);
    expect((shards * Period) / 60 - 1).toBeGreaterThanOrEqual(Threshold);
  });

  test('every alarm reaches the email address', () => {
    const [[topic]] = full.entries('SNS::Topic');
    for (const alarm of full.all('CloudWatch::Alarm')) expect(alarm.AlarmActions).toEqual([topic]);
    expect(full.all('SNS::Subscription')).toEqual([
      { Protocol: 'email', Endpoint: 'oncall@example.com', TopicArn: topic },
    ]);
    expect(full.all('SNS::TopicPolicy')[0].PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } }),
    );
  });

  test('alarms and metrics cost at most $1.50 a month, and a dashboard only if asked for', () => {
    const alarms = small.all('CloudWatch::Alarm');
    const cents = 10 * alarms.length + 30 * alarms.filter(({ Namespace }) => Namespace === 'Tocsin').length;
    expect(cents).toBeLessThanOrEqual(150);
    expect([small, full].map((stack) => stack.all('CloudWatch::Dashboard').length)).toEqual([0, 1]);
  });
});

describe('the wrong place', () => {
  const pinned = withAws({ account: ACCOUNT, region: 'eu-west-1' });

  test.each([
    [SMALL, { account: WATCHED }, /111122223333.*aws\.watched_accounts/],
    [pinned, { account: '999999999999' }, /999999999999.*aws\.account is 123456789012/],
    [pinned, { region: 'us-east-1' }, /us-east-1.*aws\.region is eu-west-1/],
  ])('is refused at synth where it is known', (config, env, message) => {
    expect(() => synth(config, env)).toThrow(message);
  });

  test('is refused by CloudFormation where it is not', () => {
    const { Rules } = synth(pinned).template;
    const broken = (account, region) =>
      ['NotAWatchedAccount', 'TheRightAccount', 'TheRightRegion'].filter(
        (id) => !resolve(Rules[id].Assertions[0].Assert, { 'AWS::AccountId': account, 'AWS::Region': region }),
      );
    expect(broken(ACCOUNT, 'eu-west-1')).toEqual([]);
    expect(broken(WATCHED, 'eu-west-1')).toEqual(['NotAWatchedAccount', 'TheRightAccount']);
    expect(broken(ACCOUNT, 'us-east-1')).toEqual(['TheRightRegion']);
  });
});
