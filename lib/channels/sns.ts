import * as z from 'zod';
import { messageOf } from '../domain/errors.ts';
import { accepted, CLIENT_OPTIONS, failed, isNotFound, perDestination } from './aws.ts';
import { defineChannel } from './channel.ts';
import { BYTES, fit } from './text.ts';
import { noticeOf } from './wording.ts';

const schema = z.strictObject({
  topic_arn: z
    .string()
    .regex(
      /^arn:[\w-]+:sns:[a-z0-9-]+:\d{12}:[\w-]+(\.fifo)?$/,
      'must be like arn:aws:sns:eu-west-1:111122223333:alerts',
    )
    .describe('The topic, standard or FIFO'),
  kms_key_arn: z
    .string()
    .regex(/^arn:[\w-]+:kms:[a-z0-9-]+:\d{12}:key\/[\w-]+$/, "must be a key's ARN, not an alias")
    .optional()
    .describe('The KMS key that the topic is encrypted with, so that the sender is allowed to use it'),
});

const connect = perDestination(async ({ topic_arn }: z.infer<typeof schema>) => {
  const sdk = await import('@aws-sdk/client-sns');
  return { sdk, client: new sdk.SNSClient({ ...CLIENT_OPTIONS, region: topic_arn.split(':')[3] }) };
});

export const sns = defineChannel({
  type: 'sns',
  schema,
  // 250 a second, under a FIFO topic's 300.
  interval: 4,

  grants: ({ topic_arn, kms_key_arn }) => [
    { actions: ['sns:Publish', 'sns:GetTopicAttributes'], resources: [topic_arn] },
    ...(kms_key_arn ? [{ actions: ['kms:GenerateDataKey', 'kms:Decrypt'], resources: [kms_key_arn] }] : []),
  ],

  async send(message, settings, tools) {
    const { incident, message_id } = message.data;
    const { sdk, client } = await connect(settings);
    const publish = new sdk.PublishCommand({
      TopicArn: settings.topic_arn,
      Subject: fit(noticeOf(message).headline, 99, BYTES),
      Message: JSON.stringify(message),
      MessageAttributes: {
        type: { DataType: 'String', StringValue: message.type },
        severity: { DataType: 'String', StringValue: incident.severity },
        message_id: { DataType: 'String', StringValue: message_id },
      },
      ...(settings.topic_arn.endsWith('.fifo') && { MessageGroupId: incident.id, MessageDeduplicationId: message_id }),
    });
    return client.send(publish, { abortSignal: tools.signal }).then(accepted, (error) => {
      const outcome = failed(error, tools);
      // The same exception also stands for a wrong topic, which can be mended.
      if (outcome.status !== 400 || !/message too long/i.test(messageOf(error))) return outcome;
      return { result: 'rejected', status: 400, error: 'HTTP 400 (message too long)' };
    });
  },

  async diagnose(settings, tools) {
    const { sdk, client } = await connect(settings);
    try {
      const read = new sdk.GetTopicAttributesCommand({ TopicArn: settings.topic_arn });
      const key = (await client.send(read, { abortSignal: tools.signal })).Attributes?.KmsMasterKeyId;
      const needsKey = key && key !== 'alias/aws/sns' && !settings.kms_key_arn;
      return needsKey ? ["kms_key_arn: the topic is encrypted; set this to its key's ARN"] : [];
    } catch (error) {
      if (isNotFound(error)) return ['topic_arn: there is no such topic; create it, or correct the ARN'];
      return [`topic_arn: cannot read the topic: ${failed(error, tools).error}; check the credentials and its policy`];
    }
  },
});
