import { RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, ProjectionType, StreamViewType, Table } from 'aws-cdk-lib/aws-dynamodb';
import type { Construct } from 'constructs';
import { TABLE } from '../store/table.ts';

const TYPES = { S: AttributeType.STRING, N: AttributeType.NUMBER };

/** With `adopted`, declares the table of that name, which `cdk deploy --import-existing-resources` then takes over. */
export function addTable(scope: Construct, adopted: string | undefined): Table {
  // CloudFormation imports only under a logical id that is new to the stack.
  const table = new Table(scope, adopted ? `Table-${adopted}` : 'Table', {
    tableName: adopted,
    partitionKey: { name: TABLE.partitionKey, type: AttributeType.STRING },
    sortKey: { name: TABLE.sortKey, type: AttributeType.STRING },
    timeToLiveAttribute: TABLE.ttl,
    billingMode: BillingMode.PAY_PER_REQUEST,
    stream: StreamViewType.KEYS_ONLY,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy: RemovalPolicy.RETAIN,
  });
  for (const { name, partitionKey, sortKey } of TABLE.indexes) {
    table.addGlobalSecondaryIndex({
      indexName: name,
      partitionKey: { name: partitionKey.name, type: TYPES[partitionKey.type] },
      sortKey: { name: sortKey.name, type: TYPES[sortKey.type] },
      projectionType: ProjectionType.KEYS_ONLY,
    });
  }
  return table;
}
