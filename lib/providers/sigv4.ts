import { createHash, createHmac, type Hash, type Hmac } from 'node:crypto';
import { messageOf } from '../domain/errors.ts';
import { type AwsAccess, awsIdentity } from '../io/assume-role.ts';
import type { Call } from './endpoint.ts';
import { ProviderError } from './provider.ts';
import { quote } from './text.ts';
import { lazily, waitFor } from './waiting.ts';

/** Node's SHA-256 in the form that the SDK's signer takes. It passes only text and byte arrays. */
class Sha256 {
  readonly #hash: Hash | Hmac;

  constructor(key?: unknown) {
    this.#hash = key ? createHmac('sha256', key as Uint8Array) : createHash('sha256');
  }

  update(data: unknown): void {
    this.#hash.update(data as Uint8Array);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}

export interface Signer {
  /** The call's headers with its signature added. */
  sign(call: Call): Promise<Record<string, string>>;
  /** Drops the credentials, so that the next call fetches new ones. */
  forget(): void;
}

export function awsSigner(service: string, access: AwsAccess): Signer {
  const signer = lazily(async () => {
    const { SignatureV4 } = await import('@smithy/signature-v4');
    return new SignatureV4({ ...(await awsIdentity(access)), service, sha256: Sha256 });
  });

  async function sign({ url, method, headers, body }: Call): Promise<Record<string, string>> {
    const { protocol, hostname, host, pathname: path, searchParams } = new URL(url);
    const query = Object.fromEntries([...searchParams.keys()].map((name) => [name, searchParams.getAll(name)]));
    const unsigned = { method, protocol, hostname, path, query, body, headers: { ...headers, host } };
    return (await (await signer.get()).sign(unsigned)).headers;
  }

  return {
    forget: signer.forget,
    sign: (call) =>
      waitFor(sign(call), call.signal).catch((error: unknown) => {
        throw new ProviderError('unavailable', `no AWS credentials: ${quote(messageOf(error))}`);
      }),
  };
}
