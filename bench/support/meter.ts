import { Pool } from 'undici';
import { startServer } from './remotes.ts';

const READS = ['GetItem', 'BatchGetItem', 'Query', 'Scan'];
/** What DynamoDB adds to the size of each stored item, and of each entry in an index. */
const ITEM_OVERHEAD = 100;

function sizeOf(item, names = Object.keys(item)) {
  const bytes = ({ S, N, B }) => (B ? Buffer.byteLength(B, 'base64') : N ? N.length / 2 + 1 : Buffer.byteLength(S));
  return names.reduce((sum, name) => sum + name.length + bytes(item[name]), 0);
}

function storedSizeOf(item) {
  const entries = [
    ['due_pk', 'due_at'],
    ['list_pk', 'list_sk'],
  ].filter(([key]) => key in item);
  const sizes = [sizeOf(item), ...entries.map((keys) => sizeOf(item, ['pk', 'sk', ...keys]))];
  return sizes.reduce((sum, size) => sum + size + ITEM_OVERHEAD, 0);
}

/**
 * Stands before the engine, and adds to `usage` what DynamoDB would charge. The engine's own figure already has
 * transactions doubled and index writes added. It gives none for a refused write, which AWS charges all the same.
 * `onInsert` gets the keys of each new item, as a stream would.
 */
export async function startMeter(endpoint, usage, onInsert) {
  const engine = new Pool(endpoint);
  const sizes = new Map();

  function keep({ Item, Key }) {
    if (!Item && !Key) return;
    const { pk, sk } = Item ?? Key;
    const name = `${pk.S} ${sk.S}`;
    const size = Item ? storedSizeOf(Item) : 0;
    if (Item && !sizes.get(name)) onInsert({ pk, sk });
    usage.storedBytes += size - (sizes.get(name) ?? 0);
    sizes.set(name, size);
  }

  const server = await startServer(async (request, body) => {
    const operation = request.headers['x-amz-target'].split('.')[1];
    const input = JSON.parse(body);
    const { 'content-length': _, connection: __, ...headers } = request.headers;
    const asked = JSON.stringify({ ...input, ReturnConsumedCapacity: 'TOTAL' });
    const reply = await engine.request({ method: 'POST', path: '/', headers, body: asked });
    const { ConsumedCapacity = [], ...output } = await reply.body.json();
    const reported = [ConsumedCapacity].flat().reduce((sum, { CapacityUnits }) => sum + CapacityUnits, 0);

    usage.calls++;
    const writes = input.TransactItems?.map(({ Put, Delete }) => Put ?? Delete ?? {}) ?? [input];
    if (READS.includes(operation)) usage.reads += reported;
    else if (reply.statusCode === 200) {
      usage.writes += reported;
      writes.forEach(keep);
    } else {
      const units = writes.reduce((sum, { Item }) => sum + (Item ? Math.ceil(sizeOf(Item) / 1024) : 1), 0);
      usage.writes += units * (input.TransactItems ? 2 : 1);
    }
    return { status: reply.statusCode, type: reply.headers['content-type'], body: JSON.stringify(output) };
  });
  return { url: server.url, stop: () => Promise.all([server.stop(), engine.destroy()]) };
}
