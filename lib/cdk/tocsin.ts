import { CfnOutput, Stack } from 'aws-cdk-lib';
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import { CfnSecurityGroup } from 'aws-cdk-lib/aws-ec2';
import type { CfnFunction, Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { Topic } from 'aws-cdk-lib/aws-sns';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import type { ConfigInput } from '../config/load.ts';
import type { AwsConfig } from '../domain/config.ts';
import { addAlarms } from './alarms.ts';
import { Handler } from './handler.ts';
import { addHttpApi, routeAllTo, urlOf } from './http-api.ts';
import { refuseWrongPlace } from './placement.ts';
import { Release } from './release.ts';
import { addTable } from './table.ts';
import { addSchedules, wakeOnNewMessages } from './triggers.ts';

export interface TocsinProps {
  /** The configuration, in the shape of `tocsin.yaml`. For one with fixtures or plugins, use `Tocsin.fromFile`. */
  config: ConfigInput | Release;
}

/** One deployment: the table, the three functions, what wakes them, and the alarms that watch them. */
export class Tocsin extends Construct {
  readonly table: Table;
  readonly observer: LambdaFunction;
  readonly sender: LambdaFunction;
  readonly api: LambdaFunction;
  readonly httpApi: HttpApi;
  /** Where the alarms on Tocsin itself go. */
  readonly alarmTopic: Topic;
  /** The base of every link and check-in URL. */
  readonly url: string;

  /** Reads a configuration file, and refuses it if one of its fixtures fails. */
  static async fromFile(scope: Construct, id: string, file: string): Promise<Tocsin> {
    return new Tocsin(scope, id, { config: await Release.fromFile(file) });
  }

  constructor(scope: Construct, id: string, props: TocsinProps) {
    super(scope, id);
    const release = props.config instanceof Release ? props.config : Release.fromInput(props.config);
    const { config, aws } = release;
    refuseWrongPlace(this, aws);

    this.table = addTable(this, aws.table);
    this.httpApi = addHttpApi(this, config, aws);
    this.url = config.url ?? urlOf(this.httpApi, aws);

    const shared = { release, table: this.table, url: this.url };
    const network = aws.vpc && networkIn(this, aws.vpc);
    const observer = new Handler(this, 'Observer', { ...shared, name: 'observer', network });
    this.observer = observer.function;
    this.sender = new Handler(this, 'Sender', { ...shared, name: 'sender', network }).function;
    this.api = new Handler(this, 'Api', { ...shared, name: 'api' }).function;

    addSchedules(this, this.observer, this.sender, aws.shards);
    wakeOnNewMessages(this.sender, this.table);
    routeAllTo(this.httpApi, this.api);
    this.alarmTopic = addAlarms(this, {
      name: config.name,
      aws,
      observer: this.observer,
      sender: this.sender,
      httpApi: this.httpApi,
    });
    this.publish(config.name, observer.role.roleArn);
  }

  /** Says where everything is: to the command line through a parameter, and to people through outputs. */
  private publish(name: string, observerRoleArn: string): void {
    const stack = Stack.of(this);
    new StringParameter(this, 'Whereabouts', {
      parameterName: `/tocsin/${name}/stack`,
      description: 'How "tocsin --aws" finds this deployment',
      stringValue: stack.toJsonString({
        url: this.url,
        table: this.table.tableName,
        observer: this.observer.functionName,
        sender: this.sender.functionName,
      }),
    });
    new CfnOutput(this, 'Url', { value: this.url });
    new CfnOutput(this, 'TableName', { value: this.table.tableName });
    new CfnOutput(this, 'ObserverRoleArn', { value: observerRoleArn });
    new CfnOutput(this, 'StatusCommand', { value: `AWS_REGION=${stack.region} npx tocsin status --aws` });
  }
}

function networkIn(scope: Construct, vpc: NonNullable<AwsConfig['vpc']>): CfnFunction.VpcConfigProperty {
  if (vpc.securityGroups.length > 0) return { subnetIds: vpc.subnets, securityGroupIds: vpc.securityGroups };
  const group = new CfnSecurityGroup(scope, 'SecurityGroup', {
    vpcId: vpc.id,
    groupDescription: 'Tocsin: calls out, and takes no connection',
  });
  return { subnetIds: vpc.subnets, securityGroupIds: [group.attrGroupId] };
}
