import { Duration, Validations } from 'aws-cdk-lib';
import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import { PolicyDocument, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { FilterCriteria, FilterRule, type IFunction, StartingPosition } from 'aws-cdk-lib/aws-lambda';
import { DynamoEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { CfnSchedule } from 'aws-cdk-lib/aws-scheduler';
import type { Construct } from 'constructs';
import { TABLE } from '../store/table.ts';

/** Each minute: one tick for each shard, and one sweep of the outbox. */
export function addSchedules(scope: Construct, observer: IFunction, sender: IFunction, shards: number): void {
  const invoke = new PolicyStatement({
    actions: ['lambda:InvokeFunction'],
    resources: [observer.functionArn, sender.functionArn],
  });
  const role = new Role(scope, 'SchedulerRole', {
    assumedBy: new ServicePrincipal('scheduler.amazonaws.com', {
      conditions: { StringEquals: { 'aws:SourceAccount': observer.stack.account } },
    }),
    inlinePolicies: { Invoke: new PolicyDocument({ statements: [invoke] }) },
  });

  const eachMinute = (id: string, handler: IFunction, input: object): void => {
    new CfnSchedule(scope, id, {
      scheduleExpression: 'rate(1 minute)',
      flexibleTimeWindow: { mode: 'OFF' },
      target: {
        arn: handler.functionArn,
        roleArn: role.roleArn,
        input: JSON.stringify(input),
        retryPolicy: { maximumRetryAttempts: 2, maximumEventAgeInSeconds: 60 },
      },
    });
  };
  for (let shard = 0; shard < shards; shard++) eachMinute(`Tick${shard}`, observer, { shard, shards });
  eachMinute('Sweep', sender, { sweep: true });

  // The next minute's invocation catches up, so old ones must not pile up behind an outage.
  for (const handler of [observer, sender]) {
    handler.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(1) });
  }
}

/** The stream only wakes the sender. The sweep is the guarantee, so a batch that fails is soon dropped. */
export function wakeOnNewMessages(sender: IFunction, table: Table): void {
  // The sender only changes and removes these items, so it cannot wake itself.
  const newMessage = FilterCriteria.filter({
    eventName: FilterRule.isEqual('INSERT'),
    dynamodb: { Keys: { [TABLE.partitionKey]: { S: FilterRule.beginsWith(TABLE.waiting) } } },
  });
  sender.addEventSource(
    new DynamoEventSource(table, {
      startingPosition: StartingPosition.TRIM_HORIZON,
      filters: [newMessage],
      batchSize: 1000,
      retryAttempts: 2,
      maxRecordAge: Duration.minutes(5),
    }),
  );
  Validations.of(sender.role ?? sender).acknowledge({
    id: 'AwsSolutions-IAM5[Resource::*]',
    reason: 'Lambda needs dynamodb:ListStreams to read a stream, and that action takes no resource.',
  });
}
