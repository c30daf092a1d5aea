import * as z from 'zod';
import { MINUTE } from '../domain/time.ts';
import { AWS_CLIENT_DEFAULTS, bounded, type Grant } from './aws.ts';

/** The settings of an adapter that reads from AWS, perhaps in another account. */
export const awsAccess = {
  region: z
    .string()
    .regex(/^[a-z]+(-[a-z]+)+-\d+$/, 'must be an AWS region, like eu-west-1')
    .optional()
    .describe("The AWS region to read from. Default: Tocsin's own"),
  role_arn: z
    .string()
    .regex(/^arn:[\w-]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, 'must be like arn:aws:iam::111122223333:role/TocsinRead')
    .optional()
    .describe("A read-only role to assume in the watched account. Default: Tocsin's own credentials"),
  external_id: z
    .string()
    .regex(/^[\w+=,.@:/-]{2,1224}$/, 'must be 2 to 1,224 letters, digits or any of _+=,.@:/-')
    .optional()
    .describe('The external ID that the role asks for'),
};

export type AwsAccess = z.infer<z.ZodObject<typeof awsAccess>>;

export function checkAwsAccess(access: AwsAccess, context: z.RefinementCtx): void {
  if (access.external_id && !access.role_arn) {
    context.addIssue({ code: 'custom', path: ['external_id'], message: 'has no effect without role_arn' });
  }
}

/** With a role, the permission to read belongs to that role, and Tocsin needs only to assume it. */
export function grantsFor({ role_arn }: AwsAccess, direct: Grant): Grant[] {
  return [role_arn ? { actions: ['sts:AssumeRole'], resources: [role_arn] } : direct];
}

interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

/** Who Tocsin is to a watched account, and where. */
export interface AwsIdentity {
  region: string;
  credentials(): Promise<AwsCredentials>;
}

const RENEW_BEFORE = 5 * MINUTE;

/** Loads the SDK, which a deployment that reads nothing from AWS never pays for. */
export async function awsIdentity({ region, role_arn, external_id }: AwsAccess): Promise<AwsIdentity> {
  const { AssumeRoleCommand, STSClient } = await import('@aws-sdk/client-sts');
  const { defaultProvider } = await import('@aws-sdk/credential-provider-node');
  const own = defaultProvider();
  const sts = new STSClient({ ...AWS_CLIENT_DEFAULTS, region, credentials: own });

  async function assume(): Promise<AwsCredentials> {
    const input = { RoleArn: role_arn, RoleSessionName: 'tocsin', ExternalId: external_id };
    const { Credentials: given } = await sts.send(new AssumeRoleCommand(input), bounded());
    if (!given?.AccessKeyId || !given.SecretAccessKey) throw new Error('STS gave no credentials');
    return {
      accessKeyId: given.AccessKeyId,
      secretAccessKey: given.SecretAccessKey,
      sessionToken: given.SessionToken,
      expiration: given.Expiration,
    };
  }

  return { region: await sts.config.region(), credentials: role_arn ? renewing(assume) : own };
}

/** Callers that ask at once share one call to STS. A failure is not kept. */
function renewing(assume: () => Promise<AwsCredentials>): () => Promise<AwsCredentials> {
  let held: AwsCredentials | undefined;
  let pending: Promise<AwsCredentials> | undefined;
  return async () => {
    if (held && Number(held.expiration) - Date.now() > RENEW_BEFORE) return held;
    pending ??= assume().finally(() => {
      pending = undefined;
    });
    held = await pending;
    return held;
  };
}
