import { once } from 'node:events';
import { Agent, request as post } from 'node:http';
import { localClient } from '../../lib/local/table.ts';
import { DynamoTable } from '../../lib/store/dynamo.ts';
import { faultOfRequest } from './aws-limits.ts';

/** DynamoDB's own ways of failing, between the SDK and the engine, where the store's retries have to deal with them. */

const agent = new Agent({ keepAlive: true });

const WRITES = ['throttling', 'transaction conflict', 'lost reply'];
export const WIRE_FAULTS = {
  GetItem: ['throttling'],
  Query: ['throttling'],
  BatchGetItem: ['throttling', 'unprocessed keys'],
  PutItem: WRITES,
  DeleteItem: WRITES,
  TransactWriteItems: [...WRITES, 'throttled transaction'],
};

function reply(statusCode: number, body) {
  const headers = { 'content-type': 'application/x-amz-json-1.0' };
  return { response: { statusCode, headers, body: Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body)) } };
}

const refusal = (name: string, fields = {}) =>
  reply(400, { __type: `com.amazonaws.dynamodb.v20120810#${name}`, message: name, ...fields });

async function forward({ hostname, port, headers }, text: string) {
  const sent = { ...headers, 'content-length': Buffer.byteLength(text) };
  const [response] = await once(post({ hostname, port, headers: sent, method: 'POST', agent }).end(text), 'response');
  const chunks = [];
  await once(
    response.on('data', (chunk) => chunks.push(chunk)),
    'end',
  );
  return reply(response.statusCode, Buffer.concat(chunks));
}

/**
 * A `DynamoTable` that backs off without waiting. `choose(operation, input)` names each request's fault, if it has one.
 * `meanwhile` runs between a write and the loss of its reply.
 */
export function wiredTable(endpoint: string, name: string, choose, { embedded = false, meanwhile = undefined } = {}) {
  let lostToken: string | undefined;
  async function handle(request) {
    const operation = request.headers['x-amz-target'].split('.')[1];
    const text = typeof request.body === 'string' ? request.body : new TextDecoder().decode(request.body);
    const input = JSON.parse(text);
    const invalid = faultOfRequest(operation, input);
    if (invalid) return refusal('ValidationException', { message: invalid });

    // DynamoDB knows a transaction that it has made by its token, and does not cancel it when it comes again.
    const isRepeat = input.ClientRequestToken !== undefined && input.ClientRequestToken === lostToken;
    const fault = isRepeat ? undefined : choose(operation, input);
    const cancelled = (Code: string) =>
      refusal('TransactionCanceledException', {
        CancellationReasons: input.TransactItems.map((_, at) => ({ Code: at === 0 ? Code : 'None' })),
      });
    if (fault === 'throttling') return refusal('ProvisionedThroughputExceededException');
    if (fault === 'throttled transaction') return cancelled('ThrottlingError');
    if (fault === 'transaction conflict')
      return input.TransactItems ? cancelled('TransactionConflict') : refusal('TransactionConflictException');
    if (fault === 'unprocessed keys') {
      const asked = input.RequestItems[name];
      const part = (Keys) => ({ [name]: { ...asked, Keys } });
      const [read, left] = [asked.Keys.slice(0, asked.Keys.length >> 1), asked.Keys.slice(asked.Keys.length >> 1)];
      const partial = read.length > 0 && (await forward(request, JSON.stringify({ RequestItems: part(read) })));
      return reply(200, { ...(partial && JSON.parse(partial.response.body)), UnprocessedKeys: part(left) });
    }
    const answer = await forward(request, text);
    if (fault !== 'lost reply') return answer;
    lostToken = input.ClientRequestToken;
    await meanwhile?.();
    throw Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' });
  }

  // The SDK's own rule for what to send again, without its waits.
  const token = (tries: number) => ({ getRetryCount: () => tries, getRetryDelay: () => 0 });
  const retryStrategy = {
    acquireInitialRetryToken: async () => token(0),
    recordSuccess: () => {},
    async refreshRetryTokenForRetry(last, { errorType }) {
      if (last.getRetryCount() >= 3 || !['THROTTLING', 'TRANSIENT'].includes(errorType)) throw new Error('no retry');
      return token(last.getRetryCount() + 1);
    },
  };
  const client = { ...localClient(endpoint), requestHandler: { handle }, retryStrategy };
  return new DynamoTable({ name, client, embedded, clock: { now: Date.now, sleep: async () => {} } });
}
