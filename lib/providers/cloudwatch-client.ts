import type { Readable } from 'node:stream';
import type { CloudWatchClient, GetMetricDataInput, GetMetricDataOutput } from '@aws-sdk/client-cloudwatch';
import { messageOf } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { type AwsAccess, awsIdentity } from '../io/assume-role.ts';
import { AWS_CLIENT_DEFAULTS } from '../io/aws.ts';
import { ProviderError } from './provider.ts';
import { quote } from './text.ts';
import { lazily } from './waiting.ts';

export type GetMetricData = (input: GetMetricDataInput, signal: AbortSignal) => Promise<GetMetricDataOutput>;

/** CloudWatch refused the call for what one of its queries said. */
export class RejectedQuery extends ProviderError {}

/** One call to CloudWatch, which throws nothing but `ProviderError`. */
export function cloudwatchClient(access: AwsAccess): GetMetricData {
  const connection = lazily(async () => {
    const sdk = await import('@aws-sdk/client-cloudwatch');
    const identity = await awsIdentity(access);
    // Asked for now, so that a refusal by STS is not taken for one by CloudWatch.
    await identity.credentials();
    const client = new sdk.CloudWatchClient({ ...AWS_CLIENT_DEFAULTS, ...identity });
    limitReplies(client);
    return { sdk, client };
  });

  return async (input, abortSignal) => {
    const { sdk, client } = await connection.get().catch((error: unknown) => {
      throw new ProviderError('unavailable', `no AWS credentials: ${quote(messageOf(error))}`);
    });
    try {
      return await client.send(new sdk.GetMetricDataCommand(input), { abortSignal });
    } catch (error) {
      if (refusesCredentials(error as AwsError)) connection.forget();
      throw classify(error as AwsError);
    }
  };
}

/** The SDK would read a reply of any size. */
function limitReplies(client: CloudWatchClient): void {
  client.middlewareStack.add(
    (next) => async (args) => {
      const result = await next(args);
      const response = result.response as { body: Readable | Buffer };
      const chunks: Buffer[] = [];
      let size = 0;
      for await (const chunk of response.body as Readable) {
        size += chunk.length;
        if (size > LIMITS.replyBytes) {
          throw new ProviderError('query', `the reply is larger than ${LIMITS.replyBytes} bytes`);
        }
        chunks.push(chunk);
      }
      response.body = Buffer.concat(chunks);
      return result;
    },
    { step: 'deserialize', priority: 'low' },
  );
}

interface AwsError extends Error {
  code?: string;
  $metadata?: { httpStatusCode?: number };
}

function refusesCredentials({ name, $metadata }: AwsError): boolean {
  const status = $metadata?.httpStatusCode;
  return status === 401 || status === 403 || /^(AccessDenied|ExpiredToken|UnrecognizedClient)/.test(name);
}

/** Quotes only the messages that are about the query or the policy. Others can echo the signed request. */
function classify(error: AwsError): ProviderError {
  if (error instanceof ProviderError) return error;
  const status = error.$metadata?.httpStatusCode;
  if (status === undefined) return new ProviderError('unavailable', `connection failed (${error.code ?? error.name})`);
  if (status === 200) return new ProviderError('query', 'the reply could not be read as metric data');
  const name = quote(error.name);
  if (status === 413 || /^(Validation|InvalidParameter|Missing\w*Parameter|Malformed)/.test(name)) {
    return new RejectedQuery('query', `${name}: ${quote(error.message)}`);
  }
  const detail = name.startsWith('AccessDenied') ? `: ${quote(error.message)}` : '';
  return new ProviderError('unavailable', `HTTP ${status}: ${name}${detail}`);
}
