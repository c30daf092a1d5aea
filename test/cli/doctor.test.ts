import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { payloadSchema } from '../../lib/domain/payload.ts';
import { examineObserver } from '../../lib/observer/doctor.ts';
import { project } from '../support/cli.ts';
import { freePort } from '../support/server.ts';
import { startWorld } from '../support/world.ts';
import { deployment, service } from './support.ts';

/** Prometheus's range API, where `sent` has samples always, `rare` had one three days ago, and `typo` never. */
function prometheus(request, response) {
  const query = new URLSearchParams(request.body || request.url.split('?')[1]);
  if (request.headers.authorization !== 'Bearer s3cret') return response.writeHead(401).end();
  const [name, start, end] = [query.get('query'), Number(query.get('start')), Number(query.get('end'))];
  if (name === 'broken(') return response.writeHead(400).end('{"status":"error","error":"parse error"}');
  const times = { sent: [end], rare: end - start > 6 * 86_400 ? [end - 3 * 86_400] : [] }[name] ?? [];
  const result = times.map((time) => ({ metric: {}, values: [[time, '50']] }));
  response.end(JSON.stringify({ status: 'success', data: { resultType: 'matrix', result } }));
}

const failures = (failed, provider = 'prom') => ({
  kind: 'failures',
  provider,
  window: '5m',
  counts: 'attempts',
  attempted: 'sent',
  failed,
  absent_failures: 'zero',
  min_failures: 3,
});

test('doctor finds each kind of fault, once, and says what to do', async () => {
  const [{ url }, other] = await Promise.all([
    service(prometheus),
    service((request, response) =>
      request.url.startsWith('/beat')
        ? response.writeHead(404).end()
        : response.end(request.url.startsWith('/good') ? '[]' : '{}'),
    ),
  ]);
  const app = project(
    {
      name: 'test',
      mode: 'live',
      notify: ['ops'],
      heartbeat: `${other.url}/beat`,
      providers: {
        prom: { type: 'prometheus', url, bearer: { secret: 'right' } },
        locked: { type: 'prometheus', url, bearer: { secret: 'wrong' } },
      },
      destinations: {
        ops: { type: 'webhook', url: `${other.url}/hook` },
        chat: { type: 'slack', url: { secret: 'unset' } },
        pager: { type: 'pagerduty', routing_key: { secret: 'wrong' } },
      },
      rules: {
        rare: failures('rare'),
        typo: failures('typo'),
        broken: failures('broken('),
        a: failures('sent', 'locked'),
        b: failures('rare', 'locked'),
      },
      feeds: { good: { url: `${other.url}/good` }, odd: { url: `${other.url}/odd` } },
    },
    { TOCSIN_SECRET_WRONG: 'hunter2' },
  );
  await app.run(['secret', 'set', 'right'], { input: 's3cret\n' });
  const { status, stdout } = await app.run(['doctor', '--json']);
  const found = Object.fromEntries(
    JSON.parse(stdout).checks.map((each) => [`${each.kind} ${each.name}`, `${each.status}: ${each.message}`]),
  );
  const like = (pattern) => expect.stringMatching(pattern);
  expect(found).toEqual({
    'secret right': like(/^ok/),
    'secret wrong': like(/^ok/),
    'secret unset': like(/^failed.*tocsin secret set unset/),
    'provider prom': like(/^ok/),
    'provider locked': like(/^failed.*401.*providers.locked/),
    'rule rare': like(/^ok/),
    'rule typo': like(/^warning.*no series for a week/),
    'rule broken': like(/^failed.*parse error.*rules.broken/),
    'feed good': like(/^ok/),
    'feed odd': like(/^failed.*feeds.odd.url/),
    'heartbeat heartbeat': like(/^failed.*404/),
    'destination ops': like(/^ok/),
    'destination chat': like(/^failed.*unset/),
    'destination pager': like(/^failed.*32-character/),
  });
  expect(status).toBe(1);
  expect(stdout).not.toMatch(/hunter2|s3cret/);
  expect(other.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
});

test('with no time to spare, each invocation still tries one rule and says where to go on', async () => {
  const rule = { kind: 'threshold', provider: 'app', window: '1m', above: 1 };
  const { runtime } = await startWorld({ rules: { a: rule, b: rule, c: rule } });
  const tried = [];
  for (let from = 0; from !== undefined; ) {
    const { findings, next } = await examineObserver(runtime, from, 0);
    tried.push(findings.filter(({ kind }) => kind === 'rule').map(({ name }) => name));
    from = next;
  }
  expect(tried).toEqual([['a'], ['b'], ['c']]);
});

test('send-test opens and closes one signed test incident, but not while paused', async () => {
  const app = await deployment({ mode: 'shadow' });
  expect(await app.json('send-test', 'ops')).toMatchObject({ ok: true });
  const verifier = new Webhook((await app.keys()).signing_keys.ops);
  const [opened, resolved, ...more] = app.receiver.requests.map(({ body, headers }) =>
    payloadSchema.parse(verifier.verify(body, headers)),
  );
  expect([opened, resolved, ...more]).toMatchObject([
    { type: 'incident.opened', data: { test: true } },
    { type: 'incident.resolved', data: { test: true, incident: { id: opened.data.incident.id } } },
  ]);

  await app.json('pause');
  expect(await app.run(['send-test', 'ops'])).toMatchObject({ status: 2, stderr: expect.stringContaining('--force') });
  expect(app.receiver.requests).toHaveLength(2);
});

test.each([
  ['tries the resolve again', [202, 500, 202], ['trigger', 'resolve', 'resolve'], 0],
  ['resolves what may have arrived', [504, 202], ['trigger', 'resolve'], 1],
  ['does not resolve what was turned away', [400], ['trigger'], 1],
])('at PagerDuty, send-test %s', async (_, statuses, actions, status) => {
  const { url, requests } = await service((_request, response) =>
    response.writeHead(statuses[requests.length - 1]).end('{}'),
  );
  const destinations = { pager: { type: 'pagerduty', url, routing_key: { secret: 'key' } } };
  const app = project(
    { name: 'test', mode: 'live', notify: ['pager'], destinations },
    { TOCSIN_SECRET_KEY: 'k'.repeat(32) },
  );
  expect(await app.run(['send-test', 'pager'])).toMatchObject({ status });
  const events = requests.map(({ body }) => JSON.parse(body));
  expect(events.map(({ event_action }) => event_action)).toEqual(actions);
  expect(new Set(events.map(({ dedup_key }) => dedup_key)).size).toBe(1);
});

test('a destination that cannot be reached fails send-test, with its URL kept secret', async () => {
  const url = `http://127.0.0.1:${await freePort()}/hunter2`;
  const app = await deployment({ destinations: { ops: { url: { secret: 'url' } } } }, { TOCSIN_SECRET_URL: url });
  const { status, stdout, stderr } = await app.run(['send-test', 'ops']);
  expect([status, stdout]).toEqual([1, expect.stringContaining('ECONNREFUSED')]);
  expect(stdout + stderr).not.toContain('hunter2');
});
