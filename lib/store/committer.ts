import type { AttributeValue, CancellationReason } from '@aws-sdk/client-dynamodb';
import {
  DeleteCommand,
  type DynamoDBDocumentClient,
  PutCommand,
  TransactWriteCommand,
  type TransactWriteCommandInput,
} from '@aws-sdk/lib-dynamodb';
import { bounded } from '../io/aws.ts';
import type { Clock } from '../io/clock.ts';
import { nameOf, type Write } from './table.ts';

const TRANSACTION = { items: 100, bytes: 1_000_000 };
export const MOST_TRIES = 8;

export const backoff = (tries: number): number => 5 * 2 ** tries * (0.5 + Math.random() / 2);

/** The writes of one `commit`. */
interface Unit {
  writes: Write[];
  tries: number;
  /** It was refused in company, and the fault may be another's. */
  alone?: boolean;
  resolve(committed: boolean): void;
  reject(error: unknown): void;
}

interface Refusal {
  name?: string;
  Item?: Record<string, AttributeValue>;
  CancellationReasons?: CancellationReason[];
}

type Action = NonNullable<TransactWriteCommandInput['TransactItems']>[number];

/** Sends commits at once while it can. Those that have to wait then share transactions, each keeping its own verdict. */
export class Committer {
  private readonly client: DynamoDBDocumentClient;
  private readonly table: string;
  private readonly embedded: boolean;
  private readonly clock: Clock;
  private readonly waiting: Unit[] = [];
  private free: number;

  constructor(client: DynamoDBDocumentClient, table: string, embedded: boolean, clock: Clock) {
    this.client = client;
    this.table = table;
    this.embedded = embedded;
    this.clock = clock;
    this.free = embedded ? 2 : 32;
  }

  commit(writes: Write[]): Promise<boolean> {
    return new Promise((resolve, reject) => this.enqueue({ writes, tries: 0, resolve, reject }));
  }

  private enqueue(unit: Unit): void {
    this.waiting.push(unit);
    if (this.free > 0) void this.work();
  }

  private async work(): Promise<void> {
    this.free--;
    while (this.waiting.length > 0) {
      const units = this.take();
      try {
        await this.send(units.flatMap(({ writes }) => writes));
        for (const unit of units) unit.resolve(true);
      } catch (error) {
        this.settle(units, error as Refusal);
      }
    }
    this.free++;
  }

  /** On AWS a write costs double inside a transaction, so a lone write never joins one. */
  private take(): Unit[] {
    const names = new Set<string>();
    let [count, bytes] = [0, 0];
    for (const { writes, alone } of this.waiting) {
      const shares = !alone && (this.embedded || writes.length > 1);
      bytes += writes.reduce((sum, write) => sum + (write.kind === 'put' ? write.item.body.length : 0), 0);
      const full = names.size + writes.length > TRANSACTION.items || bytes > TRANSACTION.bytes;
      if (count > 0 && (!shares || full || writes.some(({ item }) => names.has(nameOf(item))))) break;
      for (const { item } of writes) names.add(nameOf(item));
      count++;
      if (!shares) break;
    }
    return this.waiting.splice(0, count);
  }

  private async send(writes: Write[]): Promise<void> {
    const actions = writes.map((write) => this.actionOf(write));
    const only = actions.length === 1 ? actions[0] : undefined;
    if (only?.Put) await this.client.send(new PutCommand(only.Put), bounded());
    else if (only?.Delete) await this.client.send(new DeleteCommand(only.Delete), bounded());
    else await this.client.send(new TransactWriteCommand({ TransactItems: actions }), bounded());
  }

  private actionOf({ kind, item, expect }: Write): Action {
    const common = {
      TableName: this.table,
      ConditionExpression: expect === undefined ? undefined : expect ? 'rev = :rev' : 'attribute_not_exists(pk)',
      ExpressionAttributeValues: expect ? { ':rev': expect } : undefined,
      ReturnValuesOnConditionCheckFailure: expect === undefined ? undefined : ('ALL_OLD' as const),
    };
    if (kind === 'put') return { Put: { ...common, Item: item } };
    const keyed = { ...common, Key: { pk: item.pk, sk: item.sk } };
    return kind === 'delete' ? { Delete: keyed } : { ConditionCheck: keyed };
  }

  private settle(units: Unit[], error: Refusal): void {
    const reasons = reasonsOf(error);
    for (const unit of units) {
      const own = reasons?.splice(0, unit.writes.length) ?? [];
      const has = (code: string): boolean => own.some(({ Code }) => Code === code);
      // The SDK resends a write whose reply was lost, so a commit can fail against itself.
      const ours = unit.writes.some((write, at) => write.kind === 'put' && own[at]?.Item?.rev?.S === write.item.rev);
      const again = { ...unit, tries: unit.tries + 1, alone: unit.tries > 2 };
      if (has('ConditionalCheckFailed')) unit.resolve(ours);
      else if (error.name === 'ValidationException' && units.length > 1) this.enqueue({ ...unit, alone: true });
      else if (!reasons || has('ValidationError') || unit.tries >= MOST_TRIES) unit.reject(error);
      else if (units.length > 1 && own.every(({ Code }) => Code === 'None')) this.enqueue(again);
      // The SDK retries no cancelled transaction, even one that was only throttled.
      else void this.clock.sleep(backoff(unit.tries)).then(() => this.enqueue(again));
    }
  }
}

/** Why each write was refused, if it is certain that none was made. */
function reasonsOf({ name, Item, CancellationReasons }: Refusal): CancellationReason[] | undefined {
  if (name === 'ConditionalCheckFailedException') return [{ Code: 'ConditionalCheckFailed', Item }];
  if (name === 'TransactionConflictException') return [];
  return name === 'TransactionCanceledException' ? [...(CancellationReasons ?? [])] : undefined;
}
