import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { watch } from '../../lib/client/index.ts';
import { freePort, listen } from '../support/server.ts';

const KEY = 'k3y-0f-the-deployment';

afterEach(() => vi.unstubAllEnvs());

/** `answer` gives each request's status, or nothing to leave it hanging. */
async function observer(answer = () => 200) {
  const server = await listen((request, response) => {
    const status = answer(request);
    if (status) response.writeHead(status).end('OK');
  });
  onTestFinished(server.close);
  const urls = () => server.requests.map(({ url }) => new URL(url, server.url));
  return {
    ...server,
    job: `${server.url}/ping/${KEY}/import`,
    paths: () => urls().map(({ pathname }) => pathname.replace(`/ping/${KEY}/`, '')),
    queries: () => urls().map(({ searchParams }) => Object.fromEntries(searchParams)),
  };
}

test('reports a start and a counted success under one rid, fresh for each run', async () => {
  const { job, paths, queries } = await observer();
  const rows = [];
  expect(await watch(async () => rows, { job, count: (found) => found.length })).toBe(rows);
  await watch(() => 1, { job });

  expect(paths()).toEqual(['import/start', 'import', 'import/start', 'import']);
  const [{ rid }, ending, { rid: second }, uncounted] = queries();
  expect(rid).toMatch(/^[\da-f-]{36}$/);
  expect([ending, uncounted]).toEqual([{ rid, count: '0' }, { rid: second }]);
  expect(second).not.toBe(rid);
});

test('reports an error without its fields or the key, and throws that same error', async () => {
  const { job, paths, requests } = await observer();
  const error = Object.assign(new Error(`no rows for ${job}`), { password: 'hunter2' });
  await expect(watch(() => Promise.reject(error), { job })).rejects.toBe(error);
  expect(paths()).toEqual(['import/start', 'import/fail']);
  expect(requests[1].body).toMatch(/^Error: no rows for .*\n +at /);
  expect(requests[1].body).not.toMatch(new RegExp(`${KEY}|hunter2`));
});

test.each([[undefined], ['text'], [Object.create(null)]])('a thrown %j is a failure too', async (thrown) => {
  const { job, paths } = await observer();
  const work = () => {
    throw thrown;
  };
  await expect(watch(work, { job })).rejects.toBe(thrown);
  expect(paths()).toEqual(['import/start', 'import/fail']);
});

test('sends the expected time, correlation id and trace with both check-ins', async () => {
  const { job, queries, requests } = await observer();
  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;
  await watch(() => {}, { job: `${job}/?a=1`, expectedAt: new Date(0), correlationId: 'a&count=9', traceparent });
  const query = {
    a: '1',
    rid: expect.any(String),
    expected_at: '1970-01-01T00:00:00.000Z',
    correlation_id: 'a&count=9',
  };
  expect(queries()).toEqual([query, query]);
  expect(requests.map(({ headers }) => headers.traceparent)).toEqual([traceparent, traceparent]);
});

test('finds its address in the environment, but never sends a named job to TOCSIN_PING_URL', async () => {
  const { url, job, paths } = await observer();
  const warn = vi.fn();
  vi.stubEnv('TOCSIN_PING_URL', job);
  await watch(() => {});
  await watch(() => {}, { job: 'export', warn });
  expect(warn.mock.calls).toEqual([[expect.stringContaining('set TOCSIN_URL and TOCSIN_PING_KEY')]]);

  vi.stubEnv('TOCSIN_URL', `${url}/`);
  vi.stubEnv('TOCSIN_PING_KEY', `${KEY}\n`);
  await watch(() => {}, { job: 'export' });
  expect(paths()).toEqual(['import/start', 'import', 'export/start', 'export']);
});

test('retries what may pass', async () => {
  const statuses = [503, 429, 200];
  const { job, paths } = await observer(({ url }) => (url.includes('/start') ? 200 : statuses.shift()));
  const warn = vi.fn();
  await watch(() => {}, { job, warn, timeoutMs: Number.POSITIVE_INFINITY });
  expect(paths()).toEqual(['import/start', 'import', 'import', 'import']);
  expect(warn).not.toHaveBeenCalled();
});

test.each([404, 302])('takes a %i as final', async (status) => {
  const { job, paths } = await observer(() => status);
  const warn = vi.fn();
  await watch(() => {}, { job, warn });
  expect(paths()).toEqual(['import/start', 'import']);
  expect(warn.mock.calls).toEqual([[expect.stringContaining(`answered ${status}`)]]);
});

test('a silent observer holds up neither the start of the job nor, for long, its result', async () => {
  const { job } = await observer(() => undefined);
  const [work, warn] = [vi.fn(() => 'done'), vi.fn()];
  const watching = watch(work, { job, warn, timeoutMs: 300 });
  expect(work).toHaveBeenCalledOnce();
  expect(await watching).toBe('done');
  expect(warn.mock.calls).toEqual([[expect.stringContaining('within 300 ms')]]);
});

test('an ending is sent even though the start hangs', async () => {
  const { job, paths } = await observer(({ url }) => (url.includes('/start') ? undefined : 200));
  await watch(() => {}, { job });
  expect(paths()).toContain('import');
});

test('a bad address costs one warning, which does not quote it', async () => {
  const port = await freePort();
  for (const base of [`http://127.0.0.1:${port}`, `https://127.0.0.1:${port}`, 'ftp://127.0.0.1', 'http://[', 'host']) {
    const warn = vi.fn();
    expect(await watch(() => 7, { job: `${base}/ping/${KEY}/import`, warn, retries: 0 })).toBe(7);
    expect(warn.mock.calls).toEqual([[expect.stringMatching(/ECONNREFUSED|not an http/)]]);
    expect(warn.mock.calls[0][0]).not.toContain(KEY);
  }
});

test('a broken count, trace or logger loses neither the result nor the report', async () => {
  const broken = () => {
    throw new Error('broken');
  };
  for (const count of [broken, () => Number.NaN, () => -1, () => 1.5]) {
    const { job, queries } = await observer();
    expect(await watch(() => 7, { job, count, traceparent: 'a\r\nb: c', warn: broken })).toBe(7);
    expect(queries()).toEqual([{ rid: expect.any(String) }, { rid: expect.any(String) }]);
  }
});
