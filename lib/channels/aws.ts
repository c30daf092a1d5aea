import { AWS_CLIENT_DEFAULTS } from '../io/aws.ts';
import type { ChannelTools, Outcome } from './channel.ts';
import { readRetryAfter } from './post.ts';

/** What the channels that send through the AWS SDK share. */

/** The outbox owns retries: one made by the SDK could send a second copy that no record shows. */
export const CLIENT_OPTIONS = { ...AWS_CLIENT_DEFAULTS, maxAttempts: 1 };

/** For an error whose name came from the reply, only these are safe to show. */
const CODES = [
  'AccessDeniedException',
  'AccountSuspendedException',
  'AuthorizationErrorException',
  'BadRequestException',
  'CredentialsProviderError',
  'ExpiredTokenException',
  'InternalErrorException',
  'InvalidClientTokenId',
  'InvalidParameterException',
  'InvalidParameterValueException',
  'InvalidSecurityException',
  'KMSAccessDeniedException',
  'KMSDisabledException',
  'KMSInvalidStateException',
  'KMSNotFoundException',
  'KMSThrottlingException',
  'LimitExceededException',
  'MailFromDomainNotVerifiedException',
  'MessageRejected',
  'NotFoundException',
  'SendingPausedException',
  'ThrottledException',
  'TooManyRequestsException',
  'UnrecognizedClientException',
  'ValidationException',
];

interface SdkError extends Error {
  $metadata?: { httpStatusCode?: number };
  $response?: { headers?: Record<string, string> };
}

/** Keeps one client for each destination, and with it the connection and the credentials. */
export function perDestination<S extends object, C>(create: (settings: S) => Promise<C>): (settings: S) => Promise<C> {
  const clients = new WeakMap<S, Promise<C>>();
  return (settings) => {
    const client = clients.get(settings) ?? create(settings);
    clients.set(settings, client);
    return client;
  };
}

export function accepted(output: { MessageId?: string; $metadata: { httpStatusCode?: number } }): Outcome {
  const status = output.$metadata.httpStatusCode;
  if (!output.MessageId) return { result: 'retry', status, error: `HTTP ${status} (no message id in the reply)` };
  return { result: 'delivered', status, receipt: output.MessageId };
}

export function failed(thrown: unknown, tools: ChannelTools): Extract<Outcome, { result: 'retry' }> {
  const { name, $metadata, $response } = thrown as SdkError;
  const status = $metadata?.httpStatusCode;
  const code = CODES.find((known) => known === name);
  if (tools.signal.aborted) return { result: 'retry', status, error: 'timed out' };
  if (status === undefined) return { result: 'retry', error: code ?? 'connection failed' };
  const retryAfter = readRetryAfter($response?.headers?.['retry-after'], tools.now);
  return { result: 'retry', status, error: code ? `HTTP ${status} (${code})` : `HTTP ${status}`, retryAfter };
}

export function isNotFound(thrown: unknown): boolean {
  return (thrown as SdkError).name === 'NotFoundException';
}
