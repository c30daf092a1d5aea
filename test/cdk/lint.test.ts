import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CfnParameter } from 'aws-cdk-lib';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { AwsSolutionsChecks } from 'cdk-nag';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { Tocsin, TocsinReadRole } from '../../lib/index.ts';
import { lacks, tool } from '../support/tools.ts';
import { ROOT } from './folders.ts';
import { ACCOUNT, assemble, FULL, newStack, resolve, run, SMALL, synth } from './support.ts';

const READ_ROLE = join(ROOT, 'docs/read-role.yaml');
/** What `cdk init` turns on in a user's own app. */
const FLAGS = JSON.parse(readFileSync(join(ROOT, 'node_modules/aws-cdk-lib/recommended-feature-flags.json'), 'utf8'));
const OBSERVER = `arn:aws:iam::${ACCOUNT}:role/observer`;

describe('cdk-nag', () => {
  function findings(add, env, context) {
    const stack = newStack(env, context);
    add(stack);
    const { violations } = new AwsSolutionsChecks(stack.node.root).validateScope(stack.node.root);
    return violations.map(({ ruleName }) => ruleName);
  }

  test.each([
    ['a small deployment', (stack) => new Tocsin(stack, 'Tocsin', { config: SMALL })],
    ['every option', (stack) => new Tocsin(stack, 'Tocsin', { config: FULL })],
    ['the read role', (stack) => new TocsinReadRole(stack, 'Read', { observerRoleArn: OBSERVER })],
  ])('finds nothing in %s', (_, add) => {
    expect(findings(add)).toEqual([]);
    expect(findings(add, { account: ACCOUNT, region: 'us-east-1' })).toEqual([]);
    expect(findings(add, undefined, FLAGS)).toEqual([]);
  });

  test("still reports the rest of a user's stack", () => {
    const add = (stack) => [new Tocsin(stack, 'Tocsin', { config: SMALL }), new Bucket(stack, 'Bucket')];
    expect(findings(add)).toContain('AwsSolutions-S1');
  });
});

test.skipIf(lacks('cfn-lint'))('cfn-lint finds nothing', async () => {
  const files = [synth(SMALL).file, synth(FULL).file, READ_ROLE];
  const python = join(dirname(tool('cfn-lint')), 'python');
  const result = await run(python, ['-c', 'from cfnlint.runner import main; main()', '--template', ...files]);
  expect(result).toMatchObject({ stdout: '', status: 0 });
});

test('the plain template makes the same read role as the construct', () => {
  const stack = newStack();
  new TocsinReadRole(stack, 'Read', { observerRoleArn: new CfnParameter(stack, 'ObserverRoleArn').valueAsString });
  const [[, fromConstruct]] = assemble(stack).entries('IAM::Role');
  const { Parameters, Resources } = load(readFileSync(READ_ROLE, 'utf8'));
  const given = { ObserverRoleArn: OBSERVER, RoleName: Parameters.RoleName.Default };

  const role = resolve(Resources.Role, given);
  expect(role).toEqual(resolve(fromConstruct, given));
  expect(role.Properties.AssumeRolePolicyDocument.Statement).toMatchObject([
    { Principal: { AWS: `arn:aws:iam::${ACCOUNT}:root` }, Condition: { ArnEquals: { 'aws:PrincipalArn': OBSERVER } } },
  ]);
});
