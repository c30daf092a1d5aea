import { Aws, Validations } from 'aws-cdk-lib';
import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import { groupBy } from '../domain/group.ts';
import { TABLE } from '../store/table.ts';
import type { Access } from './access.ts';

const ITEM_ACTIONS = ['GetItem', 'BatchGetItem', 'PutItem', 'DeleteItem', 'ConditionCheckItem'];

/** The CDK moves statements into further policies when one is full, but never splits a statement. */
const RESOURCES_PER_STATEMENT = 10;

export function addRole(scope: Construct, table: Table, access: Access[]): Role {
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  const indexes = TABLE.indexes.map(({ name }) => `${table.tableArn}/index/${name}`);
  allow(role, { actions: ITEM_ACTIONS.map((action) => `dynamodb:${action}`), resources: [table.tableArn] });
  allow(role, { actions: ['dynamodb:Query'], resources: [table.tableArn, ...indexes] });
  for (const each of merged(access)) {
    allow(role, each, `${each.actions.join(', ')} takes no resource, or one whose name is not known when deploying.`);
  }
  return role;
}

/** `whyWildcard` answers cdk-nag for those of the resources that hold one. */
export function allow(role: Role, { actions, resources, conditions }: Access, whyWildcard?: string): void {
  for (let first = 0; first < resources.length; first += RESOURCES_PER_STATEMENT) {
    const some = resources.slice(first, first + RESOURCES_PER_STATEMENT);
    const arns = some.map((resource) => fill(resource, Aws.PARTITION, Aws.REGION, Aws.ACCOUNT_ID));
    role.addToPolicy(new PolicyStatement({ actions, resources: arns, conditions }));
  }
  if (!whyWildcard) return;
  for (const resource of resources.filter((resource) => resource.includes('*'))) {
    const finding = fill(resource, '<AWS::Partition>', '<AWS::Region>', '<AWS::AccountId>');
    Validations.of(role).acknowledge({ id: `AwsSolutions-IAM5[Resource::${finding}]`, reason: whyWildcard });
  }
}

function fill(resource: string, partition: string, region: string, account: string): string {
  return resource
    .replaceAll(`\${partition}`, partition)
    .replaceAll(`\${region}`, region)
    .replaceAll(`\${account}`, account);
}

/** Many adapters ask for the same actions, and a role's policies have little room. */
function merged(access: Access[]): Access[] {
  const kinds = groupBy(access, ({ actions, conditions }) => JSON.stringify([actions, conditions]));
  return [...kinds.values()].map((alike) => ({
    ...(alike[0] as Access),
    resources: [...new Set(alike.flatMap(({ resources }) => resources))],
  }));
}
