/** What DynamoDB refuses and a local engine may let through. Each function names the first limit passed, if any. */

const KB = 1024;

function sizeOf(item): number {
  const bytes = (value) => (value?.length === undefined ? 21 : Buffer.byteLength(value));
  return Object.entries(item).reduce((sum, [name, value]) => sum + name.length + bytes(value), 0);
}

function faultOfItem(item): string | undefined {
  for (const [name, value] of Object.entries(item)) {
    const most = name.endsWith('pk') ? 2048 : name.endsWith('sk') ? 1024 : Number.POSITIVE_INFINITY;
    if (value === undefined) return `${name} is undefined`;
    if (typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) return `${name} is ${value}`;
    if (typeof value === 'string' && (value === '' || Buffer.byteLength(value) > most))
      return `${name} has a bad length`;
  }
  if (item.ttl !== undefined && !(Number.isInteger(item.ttl) && item.ttl < 1e11)) return 'ttl is not in seconds';
  return sizeOf(item) > 400 * KB ? `an item has ${sizeOf(item)} bytes` : undefined;
}

export function faultOfCommit(writes): string | undefined {
  if (writes.length === 0 || writes.length > 100) return `a transaction has ${writes.length} items`;
  if (new Set(writes.map(({ item }) => `${item.pk} ${item.sk}`)).size < writes.length) return 'an item is named twice';
  const items = writes.map(({ kind, item }) => (kind === 'put' ? item : { pk: item.pk, sk: item.sk }));
  const bytes = items.reduce((sum, item) => sum + sizeOf(item), 0);
  return bytes > 4096 * KB ? `a transaction has ${bytes} bytes` : items.map(faultOfItem).find(Boolean);
}

/** For a request as it goes over the wire. */
export function faultOfRequest(operation: string, input): string | undefined {
  const keys = operation === 'BatchGetItem' ? Object.values(input.RequestItems).flatMap(({ Keys }) => Keys) : [{}];
  if (keys.length === 0 || keys.length > 100) return `a batch has ${keys.length} keys`;
  if (new Set(keys.map((key) => JSON.stringify(key))).size < keys.length) return 'a key is named twice';
  if (input.TransactItems?.length > 100) return `a transaction has ${input.TransactItems.length} items`;
  if (input.IndexName && input.ConsistentRead) return 'an index cannot be read consistently';
  if (input.Limit < 1) return 'the limit is below 1';
  for (const part of input.TransactItems?.flatMap(Object.values) ?? [input]) {
    const expression = part.KeyConditionExpression ?? part.ConditionExpression ?? '';
    const values = part.ExpressionAttributeValues && Object.keys(part.ExpressionAttributeValues);
    if (expression.length > 4 * KB) return 'an expression is too long';
    if (values?.length === 0 || values?.some((name) => !expression.includes(name))) return 'a value is not used';
  }
  return undefined;
}
