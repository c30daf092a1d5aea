// The far side of a deployment under test: a source of metrics whose level can be set, and a receiver of webhooks.
import { randomUUID } from 'node:crypto';
import { DynamoDBClient, PutItemCommand, QueryCommand } from '@aws-sdk/client-dynamodb';

const client = new DynamoDBClient();
const { TABLE: TableName, TOKEN } = process.env;

async function append(list, entry) {
  const Item = { pk: { S: list }, sk: { S: `${Date.now()} ${randomUUID()}` }, entry: { S: JSON.stringify(entry) } };
  await client.send(new PutItemCommand({ TableName, Item }));
  return 'stored';
}

async function read(list) {
  const where = { KeyConditionExpression: 'pk = :list', ExpressionAttributeValues: { ':list': { S: list } } };
  const { Items } = await client.send(new QueryCommand({ TableName, ConsistentRead: true, ...where }));
  return Items.map(({ entry }) => JSON.parse(entry.S));
}

async function windows(query) {
  const levels = await read('levels');
  const samples = [];
  for (let end = Date.parse(query.get('start')); end <= Date.parse(query.get('end')); end += query.get('step') * 1000) {
    samples.push({ window_end: new Date(end), value: levels.findLast(({ from }) => from < end)?.value ?? 0 });
  }
  return samples;
}

export async function handler({ rawPath, rawQueryString, headers, body, isBase64Encoded }) {
  const text = Buffer.from(body ?? '', isBase64Encoded ? 'base64' : 'utf8').toString();
  const route = {
    [`/${TOKEN}/level`]: () => append('levels', { from: Date.now(), value: Number(text) }),
    [`/${TOKEN}/windows`]: () => windows(new URLSearchParams(rawQueryString)),
    [`/${TOKEN}/hook`]: () => append('hooks', { headers, body: text }),
    [`/${TOKEN}/received`]: () => read('hooks'),
  }[rawPath];
  if (!route) return { statusCode: 404 };
  return { statusCode: 200, headers: { 'content-type': 'application/json' }, body: JSON.stringify(await route()) };
}
