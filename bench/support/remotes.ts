import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';

/** The time, to a fraction of a millisecond. */
export const preciseNow = () => performance.timeOrigin + performance.now();

/** A server on loopback that keeps no request. `answer` gives `{ status, type, body }`, each part optional. */
export async function startServer(answer) {
  const server = createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
    try {
      const reply = await answer(request, await text(request));
      response.writeHead(reply?.status ?? 200, { 'content-type': reply?.type ?? 'application/json' }).end(reply?.body);
    } catch (error) {
      response.writeHead(500).end(error.message);
    }
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop() {
      server.closeAllConnections();
      return once(server.close(), 'close');
    },
  };
}

/** A webhook's receiver. Each of `received` is `{ at, body }`, where `at` is when it was answered. */
export async function startReceiver(delay = 0) {
  const received = [];
  const server = await startServer(async (_, body) => {
    if (delay > 0) await setTimeout(delay);
    received.push({ at: preciseNow(), body: JSON.parse(body) });
  });
  return { ...server, received };
}

/** Answers Prometheus range queries at any time, past or future. `sample` gives a value, or nothing for no data. */
export function startMetrics({ series = 1, sample = (_query, _series, _at) => 1 } = {}) {
  return startServer((request) => {
    const { query, ...range } = Object.fromEntries(new URL(request.url, 'http://metrics').searchParams);
    const [start, end, step] = [range.start, range.end, range.step].map(Number);
    const times = Array.from({ length: (end - start) / step + 1 }, (_, n) => start + n * step);
    const service = /service="(.*?)"/.exec(query)?.[1];
    const result = Array.from({ length: series }, (_, n) => ({
      metric: { service, instance: `host-${n}:9100` },
      values: times.flatMap((at) => {
        const value = sample(service, n, at * 1000);
        return value === undefined ? [] : [[at, String(value)]];
      }),
    })).filter(({ values }) => values.length > 0);
    return { body: JSON.stringify({ status: 'success', data: { resultType: 'matrix', result } }) };
  });
}

/** The two calls of SSM that the handlers make. `usage` counts them, and those that KMS would decrypt. */
export function startParameters(usage) {
  const stored = new Map();
  const refuse = (type) => ({ status: 400, body: JSON.stringify({ __type: type }) });
  return startServer((request, body) => {
    const { Name, Value, Type, Overwrite } = JSON.parse(body);
    usage.calls++;
    if (request.headers['x-amz-target'].endsWith('.PutParameter')) {
      if (stored.has(Name) && !Overwrite) return refuse('ParameterAlreadyExists');
      stored.set(Name, { Value, Type });
      return { body: '{}' };
    }
    if (!stored.has(Name)) return refuse('ParameterNotFound');
    if (stored.get(Name).Type === 'SecureString') usage.decrypts++;
    return { body: JSON.stringify({ Parameter: stored.get(Name) }) };
  });
}
