import { BatchGetCommand, type DynamoDBDocumentClient, GetCommand } from '@aws-sdk/lib-dynamodb';
import { bounded } from '../io/aws.ts';
import type { Clock } from '../io/clock.ts';
import { backoff, MOST_TRIES } from './committer.ts';
import { type Item, type Key, nameOf } from './table.ts';

const BATCH = 100;

interface Wish {
  key: Key;
  resolve(item: Item | undefined): void;
  reject(error: unknown): void;
}

/** Reads items consistently, by key. Those that are asked for together, or have to wait, share a request. */
export class Getter {
  private readonly client: DynamoDBDocumentClient;
  private readonly table: string;
  private readonly clock: Clock;
  private readonly waiting: Wish[] = [];
  private free: number;

  constructor(client: DynamoDBDocumentClient, table: string, atOnce: number, clock: Clock) {
    this.client = client;
    this.table = table;
    this.free = atOnce;
    this.clock = clock;
  }

  get({ pk, sk }: Key): Promise<Item | undefined> {
    return new Promise((resolve, reject) => {
      const begins = this.waiting.push({ key: { pk, sk }, resolve, reject }) % BATCH === 1;
      if (begins && this.free > 0) void this.work();
    });
  }

  private async work(): Promise<void> {
    this.free--;
    // Lets the caller finish asking.
    await undefined;
    while (this.waiting.length > 0) {
      const wishes = this.waiting.splice(0, BATCH);
      try {
        const items = await this.read([...new Map(wishes.map(({ key }) => [nameOf(key), key])).values()]);
        const found = new Map(items.map((item) => [nameOf(item), item]));
        for (const { key, resolve } of wishes) resolve(found.get(nameOf(key)));
      } catch (error) {
        for (const { reject } of wishes) reject(error);
      }
    }
    this.free++;
  }

  /** A key that DynamoDB left unprocessed must never pass for an absent item. */
  private async read(keys: Key[]): Promise<Item[]> {
    if (keys.length === 1) {
      const command = new GetCommand({ TableName: this.table, Key: keys[0], ConsistentRead: true });
      const { Item } = await this.client.send(command, bounded());
      return Item ? [Item as Item] : [];
    }
    const items: Item[] = [];
    let left = keys;
    for (let idle = 0; left.length > 0; ) {
      if (idle === MOST_TRIES) throw new Error('DynamoDB kept leaving keys unread; the table is being throttled');
      if (idle > 0) await this.clock.sleep(backoff(idle));
      const command = new BatchGetCommand({ RequestItems: { [this.table]: { Keys: left, ConsistentRead: true } } });
      const { Responses, UnprocessedKeys } = await this.client.send(command, bounded());
      items.push(...((Responses?.[this.table] ?? []) as Item[]));
      const unread = (UnprocessedKeys?.[this.table]?.Keys ?? []) as Key[];
      idle = unread.length < left.length ? 1 : idle + 1;
      left = unread;
    }
    return items;
  }
}
