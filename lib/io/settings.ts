import * as z from 'zod';

/** Schema pieces that adapters and the configuration share. */

export const secretRef = z.strictObject(
  {
    secret: z
      .string()
      .regex(
        /^([A-Za-z0-9][\w.-]*|arn:[\w-]+:secretsmanager:\S+)$/,
        'give the name of a secret, or a Secrets Manager ARN',
      )
      .describe('The name of a secret, or a Secrets Manager ARN'),
  },
  { error: (issue) => (issue.code === 'invalid_type' ? 'must be a secret: write { secret: some-name }' : undefined) },
);

export const httpUrl = z
  .url({ protocol: /^https?$/, error: 'must be a URL that starts with http:// or https://' })
  .refine((url) => !/^\w+:\/\/[^/?#]*@/.test(url), 'must not hold a user name or password: use a secret');

export const textOrSecret = z.union([z.string(), secretRef]);
export const urlOrSecret = z.union([httpUrl, secretRef]);
