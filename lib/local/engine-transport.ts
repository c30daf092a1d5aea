import type { DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import { type HttpError, request } from '../io/http.ts';

/** A page of DynamoDB is a megabyte, and a batch 16. */
const REPLY_BYTES = 64 * 1024 * 1024;
const TIMEOUT = 10_000;

/** A local engine wants a header of this form, and checks nothing in it. */
const AUTHORIZATION =
  'AWS4-HMAC-SHA256 Credential=local/20270101/us-east-1/dynamodb/aws4_request, SignedHeaders=host, Signature=0';

interface SdkRequest {
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** How the SDK reaches an engine on this machine. Signing and Node's own HTTP client would be a third of each call. */
export function engineTransport(endpoint: string): DynamoDBClientConfig {
  async function handle(
    { headers, body }: SdkRequest,
    options?: { abortSignal?: unknown },
  ): Promise<{ response: object }> {
    const signal = (options?.abortSignal as AbortSignal | undefined) ?? AbortSignal.timeout(TIMEOUT);
    const call = { url: endpoint, method: 'POST', body, signal, maxBytes: REPLY_BYTES } as const;
    const signed = { ...headers, authorization: AUTHORIZATION, 'x-amz-date': '20270101T000000Z' };
    const reply = await request({ ...call, headers: signed }).catch(({ kind, message }: HttpError) => {
      // The SDK tries again after an error with this code, which carries a call over the engine's restart.
      throw Object.assign(new Error(`the DynamoDB engine: ${message}`), kind === 'network' && { code: 'ECONNRESET' });
    });
    return { response: { statusCode: reply.status, headers: reply.headers, body: Buffer.from(reply.text) } };
  }
  return {
    signer: { sign: async (unsigned) => unsigned },
    requestHandler: { handle },
  };
}
