import { DynamoDBClient, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import { BatchGetCommand, DynamoDBDocumentClient, GetCommand, QueryCommand } from '@aws-sdk/lib-dynamodb';
import pMap from 'p-map';
import { AWS_CLIENT_DEFAULTS, bounded } from '../io/aws.ts';
import { type Clock, systemClock } from '../io/clock.ts';
import { backoff, Committer, MOST_TRIES } from './committer.ts';
import { type Item, type Key, keysOf, nameOf, type Page, type Range, type Table, type Write } from './table.ts';

const BATCH = 100;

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
  private readonly clock: Clock;

  constructor({ name, client, embedded = false, clock = systemClock }: DynamoOptions) {
    this.name = name;
    this.client = DynamoDBDocumentClient.from(new DynamoDBClient({ ...AWS_CLIENT_DEFAULTS, ...client }));
    this.committer = new Committer(this.client, name, embedded, clock);
    this.clock = clock;
  }

  async get(keys: Key[]): Promise<(Item | undefined)[]> {
    const unique = [...new Map(keys.map(({ pk, sk }) => [nameOf({ pk, sk }), { pk, sk }])).values()];
    if (unique.length === 1) {
      const command = new GetCommand({ TableName: this.name, Key: unique[0], ConsistentRead: true });
      const { Item } = await this.client.send(command, bounded());
      return keys.map(() => Item as Item | undefined);
    }
    const batches = Array.from({ length: Math.ceil(unique.length / BATCH) }, (_, n) =>
      unique.slice(n * BATCH, (n + 1) * BATCH),
    );
    const items = await pMap(batches, (batch) => this.getBatch(batch), { concurrency: 4 });
    const found = new Map(items.flat().map((item) => [nameOf(item), item]));
    return keys.map((key) => found.get(nameOf(key)));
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

  /** A key that DynamoDB left unprocessed must never pass for an absent item. */
  private async getBatch(keys: Key[]): Promise<Item[]> {
    const items: Item[] = [];
    let left = keys;
    for (let idle = 0; left.length > 0; ) {
      if (idle === MOST_TRIES) throw new Error('DynamoDB kept leaving keys unread; the table is being throttled');
      if (idle > 0) await this.clock.sleep(backoff(idle));
      const command = new BatchGetCommand({ RequestItems: { [this.name]: { Keys: left, ConsistentRead: true } } });
      const { Responses, UnprocessedKeys } = await this.client.send(command, bounded());
      items.push(...((Responses?.[this.name] ?? []) as Item[]));
      const unread = (UnprocessedKeys?.[this.name]?.Keys ?? []) as Key[];
      idle = unread.length < left.length ? 1 : idle + 1;
      left = unread;
    }
    return items;
  }
}
