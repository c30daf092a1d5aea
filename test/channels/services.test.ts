import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { CANARY, decodeSubject, ROUTING_KEY, signingKey } from './contracts.ts';
import { channelOf, destination, toolsWith } from './destination.ts';
import { ending, message } from './messages.ts';

const risen = message({ type: 'incident.changed', incident: { version: 2, severity: 'critical' } });
const reminder = message({ type: 'incident.reminder', incident: { version: 2, severity: 'critical' } });
const life = [message(), risen, reminder, ending('recovered', { version: 3, severity: 'critical' })];

async function bodiesOf(type, messages) {
  const { show, server } = await destination(type);
  for (const sent of messages) await show(sent);
  return server.requests.map(({ body }) => JSON.parse(body));
}

describe('webhook', () => {
  const verify = (key, { body, headers }) => new Webhook(key).verify(body, headers);

  test('sends the message as it is, under its id, signed with both keys of a rotation', async () => {
    const { send, server } = await destination('webhook');
    const sent = message({ incident: { summary: 'Zürich 😀' } });
    await send(sent, { signingKeys: async () => [signingKey(2), signingKey(1)] });
    const [request] = server.requests;
    expect(request.body).toBe(JSON.stringify(sent));
    expect(request.headers).toMatchObject({
      'webhook-id': 'inc_4k9x2m:opened:1',
      'idempotency-key': 'inc_4k9x2m:opened:1',
    });
    expect([verify(signingKey(1), request), verify(signingKey(2), request)]).toEqual([sent, sent]);
    expect(() => verify(signingKey(3), request)).toThrow();
  });

  test('uses its own key alone, and its own headers', async () => {
    const extra = { signing_key: { secret: 'key' }, headers: { Authorization: { secret: 'token' }, 'X-Team': 'ops' } };
    const { send, server, secrets } = await destination('webhook', undefined, extra);
    Object.assign(secrets, { key: `${signingKey(7)}\n`, token: 'Bearer abc\n' });
    await send(message());
    const [request] = server.requests;
    expect(request.headers).toMatchObject({ authorization: 'Bearer abc', 'x-team': 'ops' });
    expect(verify(signingKey(7), request)).toEqual(message());
    expect(() => verify(signingKey(1), request)).toThrow();
  });

  test.each([
    ['key', `a passphrase ${CANARY}`],
    ['key', ''],
    ['token', `${CANARY}\r\nX-Other: 1`],
    ['url', CANARY],
  ])('a bad %s sends nothing, is retried and is diagnosed without being quoted', async (name, value) => {
    const extra = { signing_key: { secret: 'key' }, headers: { Authorization: { secret: 'token' } } };
    const { send, server, secrets, diagnose } = await destination('webhook', undefined, extra);
    Object.assign(secrets, { key: signingKey(7), token: 'abc', [name]: value });
    const found = [await send(message()), await diagnose()];
    expect(found).toMatchObject([{ result: 'retry' }, [expect.stringContaining(`the secret "${name}"`)]]);
    expect(JSON.stringify(found)).not.toContain(CANARY);
    expect(server.requests).toEqual([]);
  });

  test('a huge reply does not undo a delivery', async () => {
    const { send } = await destination('webhook', [200, 'x'.repeat(2_000_000)]);
    expect(await send(message())).toMatchObject({ result: 'delivered' });
  });
});

describe('discord', () => {
  test.each([
    [[429, '{"retry_after":1.25}', { 'retry-after': '1' }], { result: 'retry', retryAfter: 1250 }],
    [[404, '{"code":10015}'], { result: 'retry', error: 'HTTP 404 (unknown webhook)', retryAfter: 300_000 }],
    [
      [200, '{"id":"42"}', { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset-after': '2.5' }],
      { result: 'delivered', receipt: '42', retryAfter: 2500 },
    ],
    [[200, 'null', { 'x-ratelimit-remaining': '4', 'x-ratelimit-reset-after': '2.5' }], { retryAfter: undefined }],
  ])('reads %j', async (reply, outcome) => {
    expect(await (await destination('discord', reply)).send(message())).toMatchObject(outcome);
  });

  test('keeps the thread in the URL', async () => {
    const { send, server, secrets } = await destination('discord');
    secrets.url = `${server.url}/hook?thread_id=7&wait=false`;
    await send(message());
    expect(server.requests[0].url).toBe('/hook?thread_id=7&wait=true');
  });
});

test('pagerduty triggers and resolves under one key', async () => {
  const events = await bodiesOf('pagerduty', life);
  expect(events.map((event) => `${event.event_action} ${event.dedup_key} ${event.payload.severity}`)).toEqual([
    'trigger inc_4k9x2m warning',
    'trigger inc_4k9x2m critical',
    'trigger inc_4k9x2m critical',
    'resolve inc_4k9x2m critical',
  ]);
});

test.each([
  ['that never changes', [message({ incident: { severity: 'critical' } }), ending('manual', { severity: 'critical' })]],
  ['that rises to critical', life],
  ['whose reason changes', [message({ incident: { reason: 'missing' } }), ending('recovered', { reason: 'failed' })]],
])('alertmanager leaves nothing open after an incident %s', async (_, messages) => {
  const alerts = (await bodiesOf('alertmanager', messages)).flatMap((body) => body.alerts);
  const labelsWhen = (wanted) =>
    new Set(
      alerts
        .filter(({ status }) => status === wanted)
        .map(({ labels }) => JSON.stringify(Object.entries(labels).sort())),
    );
  expect(labelsWhen('resolved')).toEqual(labelsWhen('firing'));
  expect(new Set(alerts.map(({ fingerprint }) => fingerprint)).size).toBe(1);
});

describe('email', () => {
  test('an incident is one thread', async () => {
    const mails = await bodiesOf('email', [...life, message({ incident: { id: 'inc_other' } })]);
    const threads = mails.map(({ Content: { Simple } }) => {
      return `${Simple.Subject.Data} ${Simple.Headers.find(({ Name }) => Name === 'References').Value}`;
    });
    expect([...new Set(threads)]).toEqual([
      '[prod] delivery-failures (region=eu) - inc_4k9x2m <inc_4k9x2m@alerts.example.com>',
      '[prod] delivery-failures (region=eu) - inc_other <inc_other@alerts.example.com>',
    ]);
  });

  test.each([
    ['x\r\nBcc: other@example.com', 'x Bcc: other@example.com'],
    ['=?UTF-8?B?DQo=?=', '=?UTF-8?B?DQo=?='],
    ['Zürich 😀', 'Zürich 😀'],
  ])('the label %j stays text in the subject', async (city, shown) => {
    const [mail] = await bodiesOf('email', [message({ incident: { labels: { city } } })]);
    expect(decodeSubject(mail.Content.Simple.Subject.Data)).toContain(`(city=${shown})`);
  });

  test('waits when the daily quota is used up', async () => {
    const reply = [
      429,
      '{"message":"Daily message quota exceeded."}',
      { 'x-amzn-errortype': 'TooManyRequestsException' },
    ];
    const { send } = await destination('email', reply);
    expect(await send(message())).toMatchObject({ result: 'retry', retryAfter: 600_000 });
  });

  test.each([
    [['example.com'], true, []],
    [['tocsin@alerts.example.com', 'example.org'], false, []],
    [[], true, [/^from: SES has not verified tocsin@alerts/]],
    [['example.com'], false, [/^to: SES is in its sandbox and has not verified ops@example.org/]],
  ])('diagnoses with %j verified and production access %s', async (verified, production, problems) => {
    const { diagnose } = await destination('email', ({ url }) => {
      if (url.endsWith('/account')) return [200, JSON.stringify({ ProductionAccessEnabled: production })];
      if (verified.includes(decodeURIComponent(url.split('/').at(-1))))
        return [200, '{"VerifiedForSendingStatus":true}'];
      return [404, '{}', { 'x-amzn-errortype': 'NotFoundException' }];
    });
    expect(await diagnose()).toEqual(problems.map((problem) => expect.stringMatching(problem)));
  });

  test('may send only as the identities that vouch for its addresses', () => {
    const [send] = channelOf('email').grants({
      from: 'T <t@a.example.com>',
      to: ['o@example.com'],
      region: 'eu-west-1',
    });
    expect(send.resources.map((arn) => arn.split(':').at(-1))).toEqual([
      'identity/t@a.example.com',
      'identity/a.example.com',
      'identity/example.com',
      'identity/o@example.com',
      'configuration-set/*',
    ]);
  });
});

test.each([
  ['slack', { url: 'https://hooks.slack.com/services/T/B/x' }, 'must be a secret'],
  ['teams', { url: 'https://example.com' }, 'must be a secret'],
  ['discord', { url: 'https://example.com' }, 'must be a secret'],
  ['pagerduty', { routing_key: ROUTING_KEY }, 'must be a secret'],
  ['webhook', { url: 'https://example.com', headers: { 'Webhook-Signature': 'x' } }, 'Tocsin sets itself'],
  ['webhook', { url: 'https://example.com', headers: { 'X-A': 'a\r\nX-B: b' } }, 'one line'],
  ['email', { from: 'a@example.com\r\nBcc: b@example.com', to: 'c@example.com' }, 'one address'],
  ['email', { from: 'a@example.com', to: 'b@example.com, c@example.com' }, 'one address'],
  ['sns', { topic_arn: 'alerts' }, 'arn:aws:sns'],
])('%s refuses %j', (type, settings, reason) => {
  expect(channelOf(type).schema.safeParse(settings).error.message).toContain(reason);
});

test.each([
  ['slack', 'https://hooks.slack.com/services/T01/B01/abc', 'https://app.slack.com/client/T01/C01'],
  ['teams', 'https://a.logic.azure.com/workflows/1?sp=x&sig=abc', 'https://a.logic.azure.com/workflows/1?sp=x'],
  ['discord', 'https://discord.com/api/webhooks/1/a-b?thread_id=2', 'https://discord.com/channels/1/2'],
  ['pagerduty', ROUTING_KEY, 'too-short'],
  ['alertmanager', 'https://example.com/hook', 'example.com/hook'],
])('%s diagnoses a secret that is absent or of the wrong form', async (type, good, bad) => {
  const settings = { url: { secret: 'it' }, routing_key: { secret: 'it' } };
  const diagnose = (secrets) => channelOf(type).diagnose(settings, toolsWith(secrets));
  expect(await diagnose({ it: good })).toEqual([]);
  expect(await diagnose({})).toEqual([expect.stringContaining('is not set')]);
  const [problem] = await diagnose({ it: bad });
  expect(problem).toContain('has the wrong form; set it to');
  expect(problem).not.toContain(bad);
});
