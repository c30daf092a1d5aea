import { DynamoDBClient, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import { DynamoDBDocumentClient, QueryCommand } from '@aws-sdk/lib-dynamodb';
import { AWS_CLIENT_DEFAULTS, bounded } from '../io/aws.ts';
import { type Clock, systemClock } from '../io/clock.ts';
import { Committer } from './committer.ts';
import { Getter } from './getter.ts';
import { type Item, type Key, keysOf, type Page, type Range, type Table, type Write } from './table.ts';

export interface DynamoOptions {
  name: string;
  client?: DynamoDBClientConfig;
  /** An engine on this machine, where a request costs time and a transaction costs nothing extra. */
  embedded?: boolean;
  /** For the waits between tries. */
  clock?: Clock;
}

export class DynamoTable implements Table {
  readonly name: string;
  readonly client: DynamoDBDocumentClient;
  private readonly committer: Committer;
  private readonly getter: Getter;

  constructor({ name, client, embedded = false, clock = systemClock }: DynamoOptions) {
    this.name = name;
    this.client = DynamoDBDocumentClient.from(new DynamoDBClient({ ...AWS_CLIENT_DEFAULTS, ...client }));
    this.committer = new Committer(this.client, name, embedded, clock);
    this.getter = new Getter(this.client, name, embedded ? 2 : 16, clock);
  }

  get(keys: Key[]): Promise<(Item | undefined)[]> {
    return Promise.all(keys.map((key) => this.getter.get(key)));
  }

  async query({ index, partition, from, to, descending, limit }: Range, after?: Page['next']): Promise<Page> {
    if (from !== undefined && to !== undefined && from > to) return { items: [] };
    const [pk, sk] = keysOf(index);
    const lower = to === undefined ? ` AND ${sk} >= :from` : ` AND ${sk} BETWEEN :from AND :to`;
    const bounds = from !== undefined ? lower : to !== undefined ? ` AND ${sk} <= :to` : '';
    const command = new QueryCommand({
      TableName: this.name,
      IndexName: index,
      KeyConditionExpression: `${pk} = :partition${bounds}`,
      ExpressionAttributeValues: { ':partition': partition, ':from': from, ':to': to },
      ConsistentRead: index === undefined,
      ScanIndexForward: !descending,
      Limit: limit,
      ExclusiveStartKey: after,
    });
    const { Items = [], LastEvaluatedKey } = await this.client.send(command, bounded());
    return { items: Items as Item[], next: LastEvaluatedKey };
  }

  commit(writes: Write[]): Promise<boolean> {
    return this.committer.commit(writes);
  }
}
