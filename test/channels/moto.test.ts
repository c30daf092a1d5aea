import { CreateEmailIdentityCommand, SESv2Client } from '@aws-sdk/client-sesv2';
import { CreateTopicCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { startMoto } from '../support/moto.ts';
import { lacks } from '../support/tools.ts';
import { channelOf, toolsWith } from './destination.ts';
import { message, storm } from './messages.ts';

describe.skipIf(lacks('moto_server'))('against Moto', () => {
  beforeAll(async () => {
    const moto = await startMoto();
    vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
    return async () => {
      vi.unstubAllEnvs();
      await moto.stop();
    };
  });

  async function sqs(action, input) {
    const headers = {
      'content-type': 'application/x-amz-json-1.0',
      'x-amz-target': `AmazonSQS.${action}`,
      authorization: 'AWS4-HMAC-SHA256 Credential=testing/20270301/eu-west-1/sqs/aws4_request',
    };
    return (await fetch(process.env.AWS_ENDPOINT_URL, { method: 'POST', headers, body: JSON.stringify(input) })).json();
  }

  test('email is retried until its sender is verified', async () => {
    const email = channelOf('email');
    const settings = {
      from: 'Tocsin <tocsin@example.com>',
      to: ['a@example.org', 'b@example.org'],
      region: 'eu-west-1',
    };
    expect(await email.send(message(), settings, toolsWith())).toMatchObject({ result: 'retry', status: 400 });
    expect(await email.diagnose(settings, toolsWith())).toContainEqual(expect.stringContaining('from: SES has not'));

    await new SESv2Client({ region: 'eu-west-1' }).send(
      new CreateEmailIdentityCommand({ EmailIdentity: 'example.com' }),
    );
    const delivered = { result: 'delivered', status: 200, receipt: expect.any(String) };
    expect(await email.send(message(), settings, toolsWith())).toEqual(delivered);
    expect(await email.sendDigest(storm(1000), settings, toolsWith())).toEqual(delivered);
  });

  test.each([
    ['alerts', 2],
    ['alerts.fifo', 1],
  ])('a message sent twice to the topic %s reaches a subscriber %i times', async (name, copies) => {
    const sns = channelOf('sns');
    const settings = { topic_arn: `arn:aws:sns:eu-west-1:123456789012:${name}` };
    expect(await sns.send(message(), settings, toolsWith())).toMatchObject({ result: 'retry', status: 404 });
    expect(await sns.diagnose(settings, toolsWith())).toEqual([expect.stringContaining('no such topic')]);

    const fifo = name.endsWith('.fifo');
    const client = new SNSClient({ region: 'eu-west-1' });
    await client.send(new CreateTopicCommand({ Name: name, Attributes: fifo ? { FifoTopic: 'true' } : {} }));
    const { QueueUrl } = await sqs('CreateQueue', { QueueName: name, Attributes: fifo ? { FifoQueue: 'true' } : {} });
    const Endpoint = settings.topic_arn.replace(':sns:', ':sqs:');
    await client.send(new SubscribeCommand({ TopicArn: settings.topic_arn, Protocol: 'sqs', Endpoint }));
    expect(await sns.diagnose(settings, toolsWith())).toEqual([]);

    await sns.send(message(), settings, toolsWith());
    expect(await sns.send(message(), settings, toolsWith())).toMatchObject({ result: 'delivered' });
    const { Messages } = await sqs('ReceiveMessage', { QueueUrl, MaxNumberOfMessages: 10 });
    expect(Messages.map(({ Body }) => JSON.parse(JSON.parse(Body).Message))).toEqual(Array(copies).fill(message()));
  });
});
