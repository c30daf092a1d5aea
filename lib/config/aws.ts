import * as z from 'zod';
import type { AwsConfig } from '../domain/config.ts';
import { LIMITS } from '../domain/limits.ts';
import { readFields } from './read.ts';
import type { Setting } from './setting.ts';
import { accountId } from './values.ts';

const id = (prefix: string): z.ZodString =>
  z.string().regex(new RegExp(`^${prefix}-\\w+$`), `must be an id that starts with ${prefix}-`);

export const awsSchema = z.strictObject({
  watched_accounts: z
    .array(accountId)
    .describe('The accounts that Tocsin watches, and so refuses to deploy into. It may be `[]`.'),
  account: accountId.optional().describe('Refuse to deploy into any other account.'),
  region: z
    .string()
    .toLowerCase()
    .regex(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'must be a region, like eu-west-1')
    .optional()
    .describe('Refuse to deploy into any other region.'),
  vpc: z
    .strictObject({
      id: id('vpc').describe("The VPC's id."),
      subnets: z.array(id('subnet')).min(1).describe('The ids of private subnets with a route out.'),
      security_groups: z.array(id('sg')).optional().describe('The ids of security groups. Default: a new one.'),
    })
    .optional()
    .describe('Run inside this VPC, to reach a private provider.'),
  domain: z
    .strictObject({
      name: z.hostname('must be a host name, like tocsin.example.com').toLowerCase().describe('The host name.'),
      certificate_arn: z
        .string()
        .startsWith('arn:', 'must be an ARN')
        .describe('Its ACM certificate, in the same region.'),
      hosted_zone_id: z.string().optional().describe('A Route 53 zone to add the record to. Default: none.'),
    })
    .optional()
    .describe('Serve the API and pages under your own name.'),
  alarm_email: z.email('must be an email address').optional().describe('Who is told when Tocsin itself is in trouble.'),
  dashboard: z.boolean().optional().describe('Add a CloudWatch dashboard. Default `false`.'),
  shards: z.int().min(1).max(LIMITS.shards).optional().describe('How many observers share the work. Default 1.'),
  table: z
    .string()
    .regex(/^[\w.-]{3,255}$/, 'must be the name of a DynamoDB table')
    .optional()
    .describe('A retained or restored table to use. Default: a new one.'),
});

export function resolveAws(setting: Setting): AwsConfig {
  const { watched_accounts: watchedAccounts = [], account, vpc, domain, ...rest } = readFields(awsSchema, setting);
  if (account !== undefined && watchedAccounts.includes(account)) {
    setting
      .at('account')
      .error('is one of watched_accounts, so Tocsin would fail with what it watches; deploy it into another account');
  }
  return {
    watchedAccounts,
    account,
    region: rest.region,
    vpc: vpc && { id: vpc.id, subnets: vpc.subnets, securityGroups: vpc.security_groups ?? [] },
    domain: domain && {
      name: domain.name,
      certificateArn: domain.certificate_arn,
      hostedZoneId: domain.hosted_zone_id,
    },
    alarmEmail: rest.alarm_email,
    dashboard: rest.dashboard ?? false,
    shards: rest.shards ?? 1,
    table: rest.table,
  };
}
