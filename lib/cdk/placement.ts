import { CfnRule, Fn, Stack, Token } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { AwsConfig } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';

interface Demand {
  id: string;
  /** The stack's account or region: a token if only CloudFormation will know it. */
  actual: string;
  /** Whether `actual` must be one of `values`, or none of them. */
  among: boolean;
  values: string[];
  refusal: string;
}

/** Refuses the wrong account or region: now where the stack knows its own, and otherwise before any resource is made. */
export function refuseWrongPlace(scope: Construct, { watchedAccounts, account, region }: AwsConfig): void {
  const stack = Stack.of(scope);
  const demands: Demand[] = [
    {
      id: 'NotAWatchedAccount',
      actual: stack.account,
      among: false,
      values: watchedAccounts,
      refusal: 'Tocsin must not share the fate of an account in aws.watched_accounts. Deploy it into another account.',
    },
    {
      id: 'TheRightAccount',
      actual: stack.account,
      among: true,
      values: account ? [account] : [],
      refusal: `aws.account is ${account}. Deploy with credentials for that account, or change aws.account.`,
    },
    {
      id: 'TheRightRegion',
      actual: stack.region,
      among: true,
      values: region ? [region] : [],
      refusal: `aws.region is ${region}. Deploy into that region, or change aws.region.`,
    },
  ];

  for (const { id, actual, among, values, refusal } of demands) {
    if (values.length === 0) continue;
    if (Token.isUnresolved(actual)) {
      const listed = Fn.conditionContains(values, actual);
      const assert = among ? listed : Fn.conditionNot(listed);
      new CfnRule(scope, id, { assertions: [{ assert, assertDescription: refusal }] });
    } else if (values.includes(actual) !== among) {
      throw new InputError(`Refusing to deploy into ${actual}. ${refusal}`);
    }
  }
}
