import { copyFileSync, cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Duration, RemovalPolicy, Stage, Validations } from 'aws-cdk-lib';
import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import type { Role } from 'aws-cdk-lib/aws-iam';
import { Architecture, type CfnFunction, Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Config } from '../domain/config.ts';
import { accessOf, type HandlerName } from './access.ts';
import { bundlesFolder } from './bundles.ts';
import type { Release } from './release.ts';
import { addRole, allow } from './role.ts';

/** A tick must end before the next. A sweep retries until the next has begun. API Gateway waits 30 seconds. */
const TIMEOUT_SECONDS = { observer: 60, sender: 70, api: 29 };

/** Past this many rules and jobs, a handler gets twice the memory, and with it twice the CPU. */
const LARGE = 2000;

const NETWORK_ACTIONS = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:UnassignPrivateIpAddresses',
];

export interface HandlerProps {
  name: HandlerName;
  release: Release;
  table: Table;
  url: string;
  network?: CfnFunction.VpcConfigProperty;
}

/** One of the three functions, with a role and a log of its own. */
export class Handler extends Construct {
  readonly function: LambdaFunction;
  readonly role: Role;

  constructor(scope: Construct, id: string, { name, release, table, url, network }: HandlerProps) {
    super(scope, id);
    const { config } = release;
    const logGroup = new LogGroup(this, 'Log', {
      retention: RetentionDays.ONE_MONTH,
      removalPolicy: RemovalPolicy.DESTROY,
    });
    this.role = addRole(this, table, accessOf(name, release));
    allow(this.role, { actions: ['logs:CreateLogStream', 'logs:PutLogEvents'], resources: [logGroup.logGroupArn] });

    const watched = Object.keys(config.rules).length + Object.keys(config.jobs).length;
    this.function = new LambdaFunction(this, 'Function', {
      description: `Tocsin ${config.name}: ${name}`,
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      code: Code.fromAsset(this.writeAsset(name, config)),
      handler: 'index.handler',
      memorySize: watched > LARGE ? 1024 : 512,
      timeout: Duration.seconds(TIMEOUT_SECONDS[name]),
      environment: { TOCSIN_TABLE: table.tableName, TOCSIN_URL: url },
      role: this.role,
      logGroup,
    });

    Validations.of(this.function).acknowledge({
      id: 'AwsSolutions-L1',
      reason: 'The runtime is the one that the bundle is tested on, and changes only with a release.',
    });
    const resource = this.function.node.defaultChild as CfnFunction;
    // To make a function wait for its policies the CDK makes it wait for its role too, which cfn-lint calls redundant.
    resource.addMetadata('cfn-lint', { config: { ignore_checks: ['W3005'] } });

    if (network) {
      // Set directly: the CDK's own way wants each subnet's zone, which only credentials could look up.
      resource.vpcConfig = network;
      const reason = 'Lambda requires these on every resource, to manage its network interfaces.';
      allow(this.role, { actions: NETWORK_ACTIONS, resources: ['*'] }, reason);
    }
  }

  /** The bundle, the plugins, and the configuration with no path of this machine in it. */
  private writeAsset(name: HandlerName, config: Config): string {
    const folder = join((Stage.of(this) as Stage).outdir, 'tocsin', this.node.addr);
    rmSync(folder, { recursive: true, force: true });
    cpSync(join(bundlesFolder(), name), folder, { recursive: true });

    const plugins = config.plugins.map((source, index) => {
      const path = `plugins/${index}-${basename(source)}`;
      mkdirSync(join(folder, 'plugins'), { recursive: true });
      copyFileSync(source, join(folder, path));
      return path;
    });
    writeFileSync(join(folder, 'config.json'), JSON.stringify({ ...config, plugins, fixtures: [] }));
    return folder;
  }
}
