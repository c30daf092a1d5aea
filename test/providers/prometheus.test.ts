import { exec } from 'node:child_process';
import { createHash, createHmac } from 'node:crypto';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { lacks } from '../support/tools.ts';
import { assumedRole, at, connect, failure, iso, issues, json, matrix, parametersOf, provider, serve } from './kit.ts';

const { schema, grants } = provider('prometheus');
const AMP = 'https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-12ab/';
const ROLE = 'arn:aws:iam::111122223333:role/TocsinRead';

async function answering(body, settings = {}, secrets = {}) {
  const server = await serve((_, response) => json(response, body));
  const { read } = connect('prometheus', { ...settings, url: server.url + (settings.url ?? '') }, secrets);
  return { server, read: (request) => read({ query: 'up', ...request }) };
}

async function requestFor(settings, request, secrets) {
  const { server, read } = await answering(matrix([]), settings, secrets);
  await read(request);
  return server.requests[0];
}

describe('requests', () => {
  const grid = { query: 'up', start: `${at(1) / 1000}`, end: `${at(3) / 1000}`, step: '60' };

  test.for([
    ['Prometheus', {}],
    ['victoria-metrics', { nocache: '1', deny_partial_response: '1', latency_offset: '0.001' }],
    ['thanos', { partial_response: 'false' }],
    ['Grafana Cloud', {}],
    ['loki', { start: iso(1), end: iso(3) }],
  ])('%s is asked for the grid, whole and fresh', async ([flavor, more]) => {
    const request = await requestFor({ flavor });
    expect(parametersOf(request)).toEqual({ ...grid, ...more });
    expect(request.headers['cache-control']).toBe('no-store');
  });

  test.for([
    ['mimir', '/prometheus/', '/prometheus/api/v1/query_range?'],
    ['mimir', '/api/prom/api/v1/query', '/api/prom/api/v1/query_range?'],
    ['vm', '/select/0/prometheus?extra_label=a%3Db', '/select/0/prometheus/api/v1/query_range?extra_label=a%3Db&'],
    ['loki', '', '/loki/api/v1/query_range?'],
    ['loki', '/loki/api/v1/', '/loki/api/v1/query_range?'],
  ])('%s at %j', async ([flavor, url, expected]) => {
    expect((await requestFor({ flavor, url })).url.split('query=')[0]).toBe(expected);
  });

  test('$window is filled in, and nothing else is', async () => {
    const query = `rate(a[$window]) / rate(b[\${window}]) + label_replace(c, "d", "$1$windows&+#", "", "")`;
    expect(parametersOf(await requestFor({}, { query, window: 90_000 })).query).toBe(
      'rate(a[1m30s]) / rate(b[1m30s]) + label_replace(c, "d", "$1$windows&+#", "", "")',
    );
  });

  test('a long query is posted', async () => {
    const query = `up{job=~"${'a|'.repeat(5000)}"}`;
    const request = await requestFor({}, { query });
    expect([request.method, parametersOf(request).query]).toEqual(['POST', query]);
  });

  test.for([
    [{ bearer: { secret: 's' } }, { authorization: 'Bearer pw' }],
    [{ basic: { username: 1234, password: { secret: 's' } } }, { authorization: `Basic ${btoa('1234:pw')}` }],
    [{ headers: { Authorization: { secret: 's' }, 'X-Team': 'a' } }, { authorization: 'pw', 'x-team': 'a' }],
    [{ flavor: 'mimir', tenant: 'a|b' }, { 'x-scope-orgid': 'a|b' }],
    [{ flavor: 'thanos', tenant: 7 }, { 'thanos-tenant': '7' }],
  ])('%j sets its header', async ([settings, headers]) => {
    expect((await requestFor(settings, {}, { s: 'pw\r\n' })).headers).toMatchObject(headers);
  });

  test('a login inside a secret URL is sent as basic authentication', async () => {
    const server = await serve((_, response) => json(response, matrix([])));
    const url = server.url.replace('//', '//ann:p%40ss@');
    await connect('prometheus', { url: { secret: 'url' } }, { url }).read({ query: 'up' });
    expect(server.requests[0].headers.authorization).toBe(`Basic ${btoa('ann:p@ss')}`);
  });

  test.for([
    [{}, 'the secret url is not set'],
    [{ url: 'canary.example.com' }, 'must be a URL'],
  ])('the secrets %j make the provider unavailable', async ([secrets, cause]) => {
    const error = await failure(connect('prometheus', { url: { secret: 'url' } }, secrets).read({ query: 'up' }));
    expect(error).toMatchObject({ kind: 'unavailable', message: expect.stringContaining(cause) });
    expect(error.message).not.toContain('canary');
  });
});

describe('replies', () => {
  const one = (entry) => matrix([{ metric: {}, ...entry }]);
  const sample = (minute) => [at(minute) / 1000, '1'];

  test.for([
    ['off the grid', one({ values: [sample(1.5)] }), 'other times'],
    ['before the range', one({ values: [sample(0)] }), 'other times'],
    ['after the range', one({ values: [sample(4)] }), 'other times'],
    ['repeated', one({ values: [sample(1), sample(1), sample(3)] }), 'repeated'],
    ['histograms', one({ histograms: [[at(1) / 1000, {}]] }), 'native histograms'],
    ['histograms beside numbers', one({ values: [sample(1)], histograms: [[at(2) / 1000, {}]] }), 'native histograms'],
    ['log lines', { status: 'success', data: { resultType: 'streams', result: [] } }, 'log lines'],
    ['an instant result', { status: 'success', data: { resultType: 'vector', result: [] } }, 'no matrix'],
    ['without values', one({}), 'no values'],
    ['with a label that is no text', one({ metric: { a: 1 }, values: [] }), 'labels'],
  ])('samples that are %s are an error', async ([, body, cause]) => {
    const { read } = await answering(body);
    expect(await failure(read())).toMatchObject({ kind: 'query', message: expect.stringContaining(cause) });
  });

  test('hints do not make a reply partial, and a warning inside data does', async () => {
    const hinted = matrix([], { isPartial: false, infos: ['not a counter'], warnings: ['PromQL info: not a counter'] });
    expect(await (await answering(hinted)).read()).toEqual({ series: [] });
    hinted.data.warnings = ['store eu is down'];
    expect(await failure((await answering(hinted)).read())).toMatchObject({
      kind: 'partial',
      message: 'the server warned: store eu is down',
    });
  });

  test('a compressed reply is read', async () => {
    const zipped = gzipSync(JSON.stringify(one({ values: [sample(2)] })));
    const { url } = await serve((_, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(zipped));
    const { series } = await connect('prometheus', { url }).read({ query: 'up' });
    expect(series).toStrictEqual([{ labels: {}, values: [undefined, 1, undefined] }]);
  });

  test('a login page means that the provider is down, not that each query is wrong', async () => {
    const { url } = await serve((_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<p>'));
    expect((await failure(connect('prometheus', { url }).read({ query: 'up' }))).kind).toBe('unavailable');
  });
});

describe('settings', () => {
  const url = 'https://prom.example.com';
  const secret = { secret: 's' };

  test.for([
    [{ url, headers: { authorization: 'Bearer x' } }, 'headers.authorization: must be a secret'],
    [{ url, headers: { 'X A': 'b' } }, 'not a valid header name'],
    [{ url, headers: { 'X-A': 'b\r\nX-B: c' } }, 'one line'],
    [{ url, bearer: 'token' }, 'bearer: must be a secret'],
    [{ url, bearer: secret, basic: { username: 'a', password: secret } }, 'basic: cannot be used with bearer'],
    [{ url, flavor: 'graphite' }, 'flavor:'],
    [{ url, flavor: 'vm', tenant: 1 }, 'tenant: is not read by victoriametrics'],
    [{ url, region: 'eu-west-1' }, 'region: needs flavor: amp'],
    [{ url: AMP, bearer: secret }, 'bearer: cannot be used with amp'],
    [{ url: AMP, region: 'us-east-1' }, 'region: differs from eu-west-1'],
    [{ url: AMP, external_id: 'abc' }, 'external_id: has no effect without role_arn'],
  ])('%j is refused', ([settings, cause]) => {
    expect(issues(schema, settings)).toEqual([expect.stringContaining(cause)]);
  });

  test('only amp needs a permission: for its workspace, or for its role', () => {
    expect(grants({ url })).toEqual([]);
    expect(grants({ url: AMP })).toEqual([
      { actions: ['aps:QueryMetrics'], resources: [`arn:\${partition}:aps:eu-west-1:\${account}:workspace/ws-12ab`] },
    ]);
    expect(grants({ url: AMP, role_arn: ROLE })).toEqual([{ actions: ['sts:AssumeRole'], resources: [ROLE] }]);
  });
});

describe('explain', () => {
  const explain = (settings) => connect('prometheus', settings).explain('rate(a{b="c&d"}[$window])');
  const panel = 'g0.expr=rate(a%7Bb%3D%22c%26d%22%7D%5B5m%5D)&g0.range_input=1h&g0.end_input=2025-03-01';

  test('links to the graph at the window', () => {
    expect(explain({ url: { secret: 'url' }, ui_url: 'https://prom.example.com/graph' })).toEqual({
      query: 'rate(a{b="c&d"}[5m])',
      link: `https://prom.example.com/graph?${panel}%2010:05:00&g0.tab=0`,
    });
    expect(explain({ url: 'https://vm.example.com', flavor: 'vm' }).link).toBe(
      `https://vm.example.com/vmui/#/?${panel}T10:05:00&g0.relative_time=none`,
    );
  });

  test.skipIf(lacks('curl'))('gives a command that asks the same question, whatever the query holds', async () => {
    const server = await serve((_, response) => json(response, matrix([])));
    const query = `up{a='b "c" $(echo d) \`echo e\` \\\\'}`;
    const { recipe } = connect('prometheus', { url: server.url, flavor: 'mimir', tenant: 'a|b' }).explain(query);
    await promisify(exec)(recipe, { env: { PATH: process.env.PATH } });
    expect(parametersOf(server.requests[0])).toMatchObject({ query, end: `${at(5) / 1000}` });
    expect(server.requests[0].headers['x-scope-orgid']).toBe('a|b');
  });
});

describe('amp', () => {
  /** Signature Version 4, written from its specification and sharing no code with the signer. */
  function signerOf({ method, url, headers, body }, keyOf) {
    const sha256 = (text) => createHash('sha256').update(text).digest('hex');
    const hmac = (key, text) => createHmac('sha256', key).update(text).digest();
    const parts = /Credential=(\w+)\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(headers.authorization);
    const [, id, scope, signed, signature] = parts;
    const lines = signed.split(';').map((name) => `${name}:${headers[name]}\n`);
    const canonical = [method, url, '', lines.join(''), signed, sha256(body)].join('\n');
    const key = scope.split('/').reduce(hmac, `AWS4${keyOf(id)}`);
    const text = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical)].join('\n');
    const valid = hmac(key, text).toString('hex') === signature && signed.includes('host');
    return valid ? `${id} ${scope.slice(9)} ${headers['x-amz-security-token']}` : 'invalid';
  }

  async function workspace(settings, lifetime = 3_600_000) {
    const seen = { assumed: [], signers: [], status: 200 };
    const server = await serve((request, response) => {
      if (request.url === '/') {
        return assumedRole(response, `ROLE${seen.assumed.push(parametersOf(request))}`, Date.now() + lifetime);
      }
      seen.signers.push(signerOf(request, (id) => (id === 'testing' ? id : `key-of-${id}`)));
      json(response, matrix([]), seen.status);
    });
    const { read } = connect('prometheus', { url: `${server.url}/workspaces/ws-1`, flavor: 'amp', ...settings });
    return { seen, read: () => read({ query: 'sum(up{a="ü +"})' }) };
  }

  test("signs with Tocsin's own credentials", async () => {
    const { seen, read } = await workspace({ region: 'eu-west-1' });
    await read();
    expect(seen).toMatchObject({ assumed: [], signers: ['testing eu-west-1/aps/aws4_request undefined'] });
  });

  test('assumes the role once for many reads, and again after a refusal', async () => {
    const { seen, read } = await workspace({ role_arn: ROLE, external_id: 'shop' });
    await Promise.all([read(), read()]);
    seen.status = 403;
    await failure(read());
    seen.status = 200;
    await read();
    expect(seen.assumed).toMatchObject(Array(2).fill({ RoleArn: ROLE, ExternalId: 'shop' }));
    expect(seen.signers).toEqual([1, 1, 1, 2].map((n) => `ROLE${n} us-east-1/aps/aws4_request token-of-ROLE${n}`));
  });

  test('renews a session that is about to end', async () => {
    const { seen, read } = await workspace({ role_arn: ROLE }, 60_000);
    await read();
    await read();
    expect(seen.assumed).toHaveLength(2);
  });
});
