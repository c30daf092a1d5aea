import { inspect } from 'node:util';
import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { LIMITS } from '../../lib/domain/limits.ts';
import { PROVIDERS } from '../../lib/providers/index.ts';
import { FLAVORS } from '../../lib/providers/prometheus-settings.ts';
import { eventually } from '../support/tools.ts';
import { at, connect, failure, iso, json, matrix, serve } from './kit.ts';

const SECRETS = { token: 'canary-bearer/7f3a+', key: 'Key canary-header' };
const login = { url: { secret: 'url' }, headers: { 'X-Key': { secret: 'key' } } };
const bearer = { bearer: { secret: 'token' } };

/** `reply` spells `[minute, value]` pairs in the source's own format. */
const subjects = [
  ...Object.keys(FLAVORS).map((flavor) => ({
    name: `prometheus (${flavor})`,
    type: 'prometheus',
    settings: { ...login, ...(flavor !== 'amp' && bearer), flavor },
    query: 'up',
    reply: (points) =>
      matrix(points.length ? [{ metric: {}, values: points.map(([m, v]) => [at(m) / 1000, String(v)]) }] : []),
    infinities: ['+Inf', '-Inf'],
    partial: [matrix([], { isPartial: true }), matrix([], { warnings: ['store eu is unreachable'] })],
  })),
  {
    name: 'http',
    type: 'http',
    settings: { ...login, ...bearer },
    reply: (points) => points.map(([minute, value]) => ({ window_end: iso(minute), value })),
    infinities: ['+Inf', '-Infinity'],
    partial: [],
  },
  {
    name: 'cloudwatch',
    type: 'cloudwatch',
    settings: {},
    query: { namespace: 'Shop', metric: 'Orders', stat: 'Sum' },
    reply: (points) => ({
      MetricDataResults: [
        {
          Id: 'tocsin0',
          StatusCode: 'Complete',
          Timestamps: points.map(([minute]) => at(minute - 1) / 1000),
          Values: points.map(([, value]) => value),
        },
      ],
    }),
    infinities: ['Infinity', '-Infinity'],
    partial: [
      { MetricDataResults: [{ Id: 'tocsin0', StatusCode: 'PartialData' }] },
      { MetricDataResults: [{ Id: 'tocsin0', StatusCode: 'InternalError' }] },
      { MetricDataResults: [{ Id: 'tocsin0', StatusCode: 'Complete', Messages: [{ Code: 'ArithmeticError' }] }] },
      { MetricDataResults: [{ Id: 'tocsin0', StatusCode: 'Complete' }], Messages: [{ Code: 'MaxMetricsExceeded' }] },
    ],
  },
];

test('every provider is a subject of this suite', () => {
  expect(new Set(subjects.map(({ type }) => type))).toEqual(new Set(PROVIDERS.map(({ type }) => type)));
});

const OVERSIZED = Buffer.alloc(LIMITS.replyBytes + 1, ' ');
const BOMB = gzipSync(OVERSIZED);

describe.each(subjects.map((subject) => [subject.name, subject]))('%s', (_, subject) => {
  const { type, settings, query, reply } = subject;
  const usesSecrets = type !== 'cloudwatch';

  async function start(handle) {
    const server = await serve(handle);
    vi.stubEnv('AWS_MAX_ATTEMPTS', '1');
    vi.stubEnv('AWS_SESSION_TOKEN', 'canary-session');
    const { read, tools, explain } = connect(type, settings, {
      ...SECRETS,
      url: `${server.url}/canary-path?k=canary-q`,
    });
    return { server, tools, explain, read: (request) => read({ query, ...request }) };
  }
  const answering = (body, status) => start((_, response) => json(response, body, status));
  const valuesOf = async (points) => (await (await answering(reply(points))).read()).series.map(({ values }) => values);

  test('gives one entry for each window, with a gap where there is no sample', async () => {
    const points = Object.entries({ 1: 0, 3: 2.5 });
    expect(await valuesOf(points)).toStrictEqual([[0, undefined, 2.5]]);
  });

  test('an empty reply is no series', async () => {
    expect(await valuesOf([])).toEqual([]);
  });

  test('NaN and the infinities are samples', async () => {
    const points = ['NaN', ...subject.infinities].map((value, index) => [index + 1, value]);
    expect(await valuesOf(points)).toStrictEqual([[Number.NaN, Infinity, -Infinity]]);
  });

  test.for(subject.partial)('a partial reply is not taken for complete: %#', async (body) => {
    expect((await failure((await answering(body)).read())).kind).toBe('partial');
  });

  test.for(['', '{"status":', '{}', '"ok"', '{"error":"down"}'])('the malformed reply %j is an error', async (text) => {
    const { read } = await start((_, response) => response.end(text));
    expect((await failure(read())).kind).toBe('query');
  });

  test.for(['many', '', true])('the value %j is an error', async (value) => {
    expect((await failure((await answering(reply([[1, value]]))).read())).kind).toBe('query');
  });

  test('an oversized reply is an error', async () => {
    const { read } = await start((_, response) => response.end(OVERSIZED));
    expect(await failure(read())).toMatchObject({ kind: 'query', message: expect.stringContaining('larger than') });
  });

  test('so is one that is oversized once decompressed', async () => {
    const { read } = await start((_, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(BOMB));
    // The AWS SDK never decompresses, and so finds no JSON.
    const message = expect.stringContaining(usesSecrets ? 'larger than' : 'could not be read');
    expect(await failure(read())).toMatchObject({ kind: 'query', message });
  });

  test.for(['headers', 'body'])(
    'a reply that stalls in its %s ends with the signal, and is hung up on',
    async (part) => {
      let closed = false;
      const { read, server } = await start((_, response) => {
        response.on('close', () => {
          closed = true;
        });
        if (part === 'body') response.write('{');
      });
      const controller = new AbortController();
      const failing = failure(read({ signal: controller.signal }));
      await eventually(() => server.requests.length > 0);
      controller.abort();
      expect(await failing).toMatchObject({ kind: 'unavailable', message: 'timed out' });
      await eventually(() => closed, 5000);
    },
  );

  test('a reply that breaks off is unavailable', async () => {
    const { read } = await start((_, response) => response.write('[', () => response.destroy()));
    expect((await failure(read())).kind).toBe('unavailable');
  });

  test('a redirect is not followed', async () => {
    const { read, server } = await start((_, response) => response.writeHead(302, { location: '/elsewhere' }).end());
    expect((await failure(read())).kind).toBe('unavailable');
    expect(server.requests).toHaveLength(1);
  });

  test.for([401, 403, 404, 429, 500, 503])('HTTP %i is unavailable', async (status) => {
    const { read, tools } = await answering({}, status);
    expect(await failure(read())).toMatchObject({ kind: 'unavailable', message: expect.stringContaining(`${status}`) });
    expect(tools.forgotten).toBe(usesSecrets && [401, 403].includes(status) ? 1 : 0);
  });

  test("a refused query carries the server's words, on one short line", async () => {
    const words = `bad\n\u001b[31mquery ${'x'.repeat(5000)}`;
    const { read } = await answering({ __type: 'ValidationError', message: words, error: words }, 400);
    const { kind, message } = await failure(read());
    expect(kind).toBe('query');
    expect(message).toMatch(/: bad \[31mquery x{100,300}…$/);
  });

  test.for([200, 302, 400, 403, 422, 500])('no secret is in the error when HTTP %i echoes them', async (status) => {
    const { read, server } = await start(({ url, headers }, response) => {
      const echo = `${url} ${Object.values(headers).filter((value) => value.includes('canary'))}`;
      const error = `${echo} ${encodeURIComponent(echo)}`;
      json(response, { status: 'error', error, message: error, window_end: error }, status);
    });
    const error = await failure(read());
    expect(JSON.stringify(server.requests)).toContain('canary');
    expect(inspect(error)).not.toContain('canary');
  });

  test('explains a window without a secret', async () => {
    const { link, recipe } = (await answering({})).explain(query);
    expect(link ?? recipe).toMatch(/2025-03-01|1740823500/);
    expect(link ?? recipe).not.toContain('canary');
  });
});
