import { CreateTableCommand, DynamoDBClient, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import { ScanCommand } from '@aws-sdk/lib-dynamodb';
import { bounded } from '../io/aws.ts';
import { DynamoTable } from '../store/dynamo.ts';
import { expiring } from '../store/record.ts';
import { type Item, TABLE } from '../store/table.ts';
import { engineTransport } from './engine-transport.ts';

export const LOCAL_TABLE = 'tocsin';

export function localClient(endpoint: string): DynamoDBClientConfig {
  return { endpoint, region: 'us-east-1', credentials: { accessKeyId: 'local', secretAccessKey: 'local' } };
}

/** The table on a local engine, made if it is not there. A stream slows the engine's writes, so `serve` has none. */
export async function openLocalTable(
  endpoint: string,
  name = LOCAL_TABLE,
  { stream = false } = {},
): Promise<DynamoTable> {
  const own = {
    partitionKey: { name: TABLE.partitionKey, type: 'S' },
    sortKey: { name: TABLE.sortKey, type: 'S' },
  } as const;
  const schemaOf = ({ partitionKey, sortKey }: Record<'partitionKey' | 'sortKey', { name: string }>) => [
    { AttributeName: partitionKey.name, KeyType: 'HASH' as const },
    { AttributeName: sortKey.name, KeyType: 'RANGE' as const },
  ];
  const attributes = [own, ...TABLE.indexes].flatMap(({ partitionKey, sortKey }) => [partitionKey, sortKey]);
  const create = new CreateTableCommand({
    TableName: name,
    BillingMode: 'PAY_PER_REQUEST',
    AttributeDefinitions: attributes.map((each) => ({ AttributeName: each.name, AttributeType: each.type })),
    KeySchema: schemaOf(own),
    GlobalSecondaryIndexes: TABLE.indexes.map((index) => ({
      IndexName: index.name,
      KeySchema: schemaOf(index),
      Projection: { ProjectionType: 'KEYS_ONLY' },
    })),
    StreamSpecification: stream ? { StreamEnabled: true, StreamViewType: 'KEYS_ONLY' } : undefined,
  });
  const admin = new DynamoDBClient(localClient(endpoint));
  try {
    await admin.send(create, bounded());
  } catch (error) {
    if ((error as Error).name !== 'ResourceInUseException') throw error;
  } finally {
    admin.destroy();
  }
  return new DynamoTable({ name, client: { ...localClient(endpoint), ...engineTransport(endpoint) }, embedded: true });
}

/** Does what TTL does on AWS, since a local engine deletes nothing by itself. */
export async function deleteExpired(table: DynamoTable, now: number, signal?: AbortSignal): Promise<void> {
  let after: Record<string, unknown> | undefined;
  do {
    const scan = new ScanCommand({
      TableName: table.name,
      FilterExpression: '#ttl < :now',
      ExpressionAttributeNames: { '#ttl': TABLE.ttl },
      ExpressionAttributeValues: { ':now': expiring(now) },
      Limit: 500,
      ExclusiveStartKey: after,
    });
    const { Items = [], LastEvaluatedKey } = await table.client.send(scan, bounded());
    await Promise.all((Items as Item[]).map((item) => table.commit([{ kind: 'delete', item, expect: item.rev }])));
    after = LastEvaluatedKey;
  } while (after && !signal?.aborted);
}
