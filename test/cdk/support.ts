import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { beforeAll } from 'vitest';
import { bundlesFolder } from '../../lib/cdk/bundles.ts';
import { Tocsin } from '../../lib/index.ts';
import { folderWith, ROOT } from './folders.ts';

export const ACCOUNT = '123456789012';
export const WATCHED = '111122223333';
export const SECRET_ARN = `arn:aws:secretsmanager:us-east-1:${ACCOUNT}:secret:feed-token`;

export const SMALL = {
  name: 'prod',
  mode: 'live',
  notify: ['ops'],
  aws: { watched_accounts: [WATCHED] },
  providers: { prom: { type: 'prometheus', url: 'https://prom.example.com', bearer: { secret: 'prom-token' } } },
  destinations: { ops: { type: 'webhook', url: { secret: 'ops-url' } } },
  rules: { slow: { kind: 'threshold', provider: 'prom', window: '5m', query: 'latency', above: 2 } },
  jobs: { backup: { schedule: '0 2 * * *' } },
};

/** Every option that changes the template. */
export const FULL = {
  ...SMALL,
  heartbeat: { secret: 'heartbeat-url' },
  aws: {
    watched_accounts: [WATCHED],
    vpc: { id: 'vpc-0123456789abcdef0', subnets: ['subnet-0123456789abcdef0', 'subnet-0123456789abcdef1'] },
    domain: {
      name: 'tocsin.example.com',
      certificate_arn: `arn:aws:acm:us-east-1:${ACCOUNT}:certificate/11111111-2222-3333-4444-555555555555`,
      hosted_zone_id: 'Z0123456789ABCDEFGHIJ',
    },
    alarm_email: 'oncall@example.com',
    dashboard: true,
    shards: 4,
  },
  providers: {
    ...SMALL.providers,
    own: { type: 'cloudwatch' },
    theirs: { type: 'cloudwatch', role_arn: `arn:aws:iam::${WATCHED}:role/tocsin-read` },
  },
  destinations: {
    ...SMALL.destinations,
    mail: { type: 'email', from: 'tocsin@example.com', to: ['oncall@example.com'] },
    bus: { type: 'sns', topic_arn: `arn:aws:sns:us-east-1:${ACCOUNT}:incidents` },
  },
  feeds: { billing: { url: 'https://billing.example.com/groups', bearer: { secret: SECRET_ARN } } },
};

export const withAws = (aws) => ({ ...SMALL, aws: { ...SMALL.aws, ...aws } });

// The first synth builds the bundles, which should not count against whichever test happens to be first.
beforeAll(() => void bundlesFolder(), 300_000);

export const newStack = (env, context) => new Stack(new App({ outdir: folderWith(), context }), 'Test', { env });

export function synth(config, env) {
  const stack = newStack(env);
  new Tocsin(stack, 'Default', { config });
  return assemble(stack);
}

/** The template, and ways to read it as CloudFormation would. */
export function assemble(stack) {
  const assembly = stack.node.root.synth();
  const { template, templateFullPath } = assembly.getStackArtifact(stack.artifactId);
  const entries = (type) => Object.entries(template.Resources).filter(([, { Type }]) => Type === `AWS::${type}`);
  const all = (type) => entries(type).map(([, { Properties }]) => resolve(Properties));
  const handler = (name) => all('Lambda::Function').find(({ Description }) => Description.endsWith(name));
  const policiesOf = (name) =>
    [...all('IAM::Policy'), ...all('IAM::ManagedPolicy')]
      .filter(({ Roles }) => `${Roles[0]}.Arn` === handler(name).Role)
      .map(({ PolicyDocument }) => PolicyDocument);
  return {
    template,
    file: templateFullPath,
    entries,
    all,
    handler,
    policiesOf,
    assetOf: (name) => join(assembly.directory, `asset.${handler(name).Code.S3Key.replace('.zip', '')}`),
    /** One row for each action on each resource. */
    permissionsOf: (name) =>
      policiesOf(name)
        .flatMap(({ Statement }) => Statement)
        .flatMap(({ Action, Resource, Condition }) =>
          [Action].flat().flatMap((action) => [Resource].flat().map((resource) => ({ action, resource, Condition }))),
        ),
  };
}

const PSEUDO = {
  'AWS::Partition': 'aws',
  'AWS::Region': 'us-east-1',
  'AWS::AccountId': ACCOUNT,
  'AWS::URLSuffix': 'amazonaws.com',
};

/** Works out intrinsic functions. A resource stands as its logical id, and an attribute as `Id.Attribute`. */
export function resolve(value, references = {}) {
  const inner = (each) => resolve(each, references);
  if (Array.isArray(value)) return value.map(inner);
  if (typeof value !== 'object' || value === null) return value;
  const resolved = Object.fromEntries(Object.entries(value).map(([key, each]) => [key, inner(each)]));
  const [name, argument] = Object.entries(resolved)[0] ?? [];
  const functions = {
    Ref: (id) => references[id] ?? PSEUDO[id] ?? id,
    'Fn::GetAtt': (path) => path.join('.'),
    'Fn::Join': ([glue, parts]) => parts.join(glue),
    'Fn::Split': ([glue, text]) => text.split(glue),
    'Fn::Select': ([index, list]) => list[index],
    'Fn::Contains': ([list, item]) => list.includes(item),
    'Fn::Not': ([condition]) => !condition,
  };
  return name in functions ? functions[name](argument) : resolved;
}

export function run(program, args, { cwd = ROOT, env } = {}) {
  return new Promise((done) => {
    execFile(program, args, { cwd, env: { ...process.env, ...env }, maxBuffer: 2 ** 26 }, (error, stdout, stderr) =>
      done({ status: error ? error.code : 0, stdout, stderr }),
    );
  });
}
