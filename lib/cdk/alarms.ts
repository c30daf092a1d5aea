import { Duration, Stack } from 'aws-cdk-lib';
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import {
  Alarm,
  type AlarmProps,
  AlarmWidget,
  ComparisonOperator,
  Dashboard,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { Construct } from 'constructs';
import type { AwsConfig } from '../domain/config.ts';

const PERIOD_MINUTES = 5;

interface Watched {
  name: string;
  aws: AwsConfig;
  observer: IFunction;
  sender: IFunction;
  httpApi: HttpApi;
}

/** Alarms on Tocsin itself. Those on its own metrics take silence for trouble, so none needs its code to work. */
export function addAlarms(scope: Construct, watched: Watched): Topic {
  const topic = addTopic(scope, watched.aws.alarmEmail);
  const action = new SnsAction(topic);
  const alarms = Object.entries(describeAlarms(watched)).map(([id, props]) => {
    const alarm = new Alarm(scope, id, props);
    alarm.addAlarmAction(action);
    alarm.addOkAction(action);
    return alarm;
  });

  if (watched.aws.dashboard) {
    const widgets = alarms.map((alarm) => new AlarmWidget({ alarm, title: alarm.node.id, width: 8 }));
    new Dashboard(scope, 'Dashboard', { widgets: [widgets] });
  }
  return topic;
}

function addTopic(scope: Construct, email: string | undefined): Topic {
  const topic = new Topic(scope, 'Alarms', { enforceSSL: true });
  // The policy that enforces TLS replaces the default one, which is what let CloudWatch publish.
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
    }),
  );
  if (email) topic.addSubscription(new EmailSubscription(email));
  return topic;
}

function describeAlarms({ name, aws, observer, sender, httpApi }: Watched): Record<string, AlarmProps> {
  const period = Duration.minutes(PERIOD_MINUTES);
  const own = (metricName: string, statistic: string): Metric =>
    new Metric({ namespace: 'Tocsin', metricName, dimensionsMap: { Deployment: name }, statistic, period });
  const errors = (metric: Metric, what: string): AlarmProps => ({
    alarmDescription: `Tocsin ${name}: ${what} keeps failing. Read its log.`,
    metric: metric.with({ period, statistic: 'Sum' }),
    threshold: 1,
    // Everything is tried again, so a single failure harms nothing.
    datapointsToAlarm: 2,
    evaluationPeriods: 3,
    treatMissingData: TreatMissingData.NOT_BREACHING,
  });

  return {
    NoTicks: {
      alarmDescription: `Tocsin ${name}: ticks are not completing, so rules and jobs go unwatched. Read the observer's log.`,
      metric: own('Ticks', 'Sum'),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      // A dead shard is five ticks short in every period. Ticks that slip past a period's end are made up in the next.
      threshold: aws.shards * PERIOD_MINUTES - 2,
      evaluationPeriods: aws.shards === 1 ? 1 : 2,
      treatMissingData: TreatMissingData.BREACHING,
    },
    ObserverErrors: errors(observer.metricErrors(), 'the observer'),
    SenderErrors: errors(sender.metricErrors(), 'the sender'),
    ApiErrors: errors(httpApi.metricServerError(), 'the API'),
    OldMessage: {
      alarmDescription: `Tocsin ${name}: a message has waited 15 minutes, or the sender is not running. Run "tocsin outbox --aws".`,
      metric: own('OldestMessageSeconds', 'Maximum'),
      threshold: Duration.minutes(15).toSeconds(),
      evaluationPeriods: 1,
      treatMissingData: TreatMissingData.BREACHING,
    },
    LeftPaused: {
      alarmDescription: `Tocsin ${name}: the kill switch has held every message for an hour. Run "tocsin resume --aws".`,
      metric: own('Paused', 'Minimum'),
      threshold: 1,
      evaluationPeriods: 60 / PERIOD_MINUTES,
      // OldMessage already reports a sender that says nothing.
      treatMissingData: TreatMissingData.NOT_BREACHING,
    },
  };
}
