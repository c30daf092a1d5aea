import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { CHANNELS } from '../../lib/channels/index.ts';
import { CANARY, CONTRACTS } from './contracts.ts';
import { destination } from './destination.ts';
import { ending, filledWith, message, NOW, storm } from './messages.ts';

const MARKUP = '<!channel> @everyone <@1> <at>x</at> *b* _i_ `c` [a](javascript:x) <img src=x> &amp; {{DATE(x)}} \\';
const ALL_CLEAR = /recover|resolved|✅|green|1b7f3b/i;

/** The others carry the payload itself. */
const isWorded = ({ type }) => type !== 'webhook' && type !== 'sns';

const awkwardText = fc
  .tuple(
    fc.array(fc.constantFrom('a', ' ', '&', '<', '*', '\\', '"', '{', '😀', '語', '\r\n', '\ud83d', '\0'), {
      maxLength: 5,
    }),
    fc.constantFrom(1, 30, 300, 1500),
  )
  .map(([pieces, times]) => pieces.join('').repeat(times));

describe.each(CHANNELS)('$type', ({ type, schema, sendDigest }) => {
  const contract = CONTRACTS[type];

  test('describes every setting and refuses an unknown one', () => {
    for (const setting of Object.values(z.toJSONSchema(schema).properties)) expect(setting.description).toBeTruthy();
    expect(schema.safeParse({ ...contract.settings('https://example.com'), typo: 1 }).success).toBe(false);
  });

  test('delivers what happened, the evidence, the window, the id and the links in one request', async () => {
    const { show, send, server } = await destination(type);
    const shown = await show(message());
    for (const part of [
      'delivery-failures',
      'warning',
      '9 of 120',
      '10:35:00',
      'inc_4k9x2m',
      '/incidents/inc_4k9x2m',
    ]) {
      expect(shown).toContain(part);
    }
    for (const host of ['wiki', 'logs', 'prom']) expect(shown).toContain(`https://${host}.example.com/`);
    expect(shown).toMatch(/final.outcomes/);
    expect(server.requests).toHaveLength(1);
    expect(await send(message())).toMatchObject({ result: 'delivered', status: contract.success[0] });
  });

  test('retries whatever may pass or be mended, without quoting the reply', async () => {
    const echoes = [401, 403, 404, 408, 429, 500, 503].map((status) => [status, `no such hook /hooks/${CANARY}`]);
    for (const reply of [...echoes, ...contract.mendable]) {
      const { send, server } = await destination(type, reply);
      const outcome = await send(message());
      expect(outcome).toMatchObject({
        result: 'retry',
        status: reply[0],
        error: expect.stringContaining(`${reply[0]}`),
      });
      expect(JSON.stringify(outcome)).not.toContain(CANARY);
      expect(server.requests).toHaveLength(1);
    }
  });

  test.each(contract.hopeless)('gives up on %s %s', async (...reply) => {
    const { send } = await destination(type, reply);
    expect(await send(message())).toMatchObject({ result: 'rejected', status: reply[0] });
  });

  test.each([
    ['seconds', '90', 90_000],
    ['a date', new Date(NOW + 120_000).toUTCString(), 120_000 - (NOW % 1000)],
    ['a past date', new Date(NOW - 5000).toUTCString(), undefined],
    ['a negative number', '-5', undefined],
    ['nonsense', 'soon', undefined],
  ])('reads Retry-After as %s', async (_, header, wait) => {
    const { send } = await destination(type, [429, '', { 'retry-after': header }]);
    const { result, retryAfter } = await send(message());
    expect([result, retryAfter]).toEqual(['retry', wait]);
  });

  test('stops when its time is up', async () => {
    const attempt = new AbortController();
    const { send } = await destination(type, () => attempt.abort());
    expect(await send(message(), { signal: attempt.signal })).toEqual({ result: 'retry', error: 'timed out' });
  });

  test('stops when its time is up partway through a reply', async () => {
    const attempt = new AbortController();
    const { send } = await destination(type, (_, response) => {
      response.writeHead(503).write('{', () => setTimeout(() => attempt.abort(), 20));
    });
    expect(await send(message(), { signal: attempt.signal })).toMatchObject({ result: 'retry' });
  });

  test('retries a dropped connection, without naming the URL', async () => {
    const { send } = await destination(type, (_, response) => response.destroy());
    const outcome = await send(message());
    expect(outcome).toMatchObject({ result: 'retry', error: expect.stringMatching(/^connection failed( \(\w+\))?$/) });
  });

  test.each([302, 307])('does not follow a %i', async (status) => {
    const { send, server } = await destination(type, [status, '', { location: `/moved/${CANARY}` }]);
    const outcome = await send(message());
    expect(outcome).toMatchObject({ result: 'retry', status });
    expect(outcome.error).not.toContain(CANARY);
    expect(server.requests).toHaveLength(1);
  });

  test('keeps the state, the value and the start of the name when everything is too long', async () => {
    const { show } = await destination(type);
    const shown = await show(
      filledWith(`<!channel>${'😀'.repeat(3000)}`, {
        rule: 'checkout-'.padEnd(200, 'x'),
        summary: 'd'.repeat(2500) + '&'.repeat(400),
        runbook: `https://wiki.example.com/${'r'.repeat(9000)}`,
      }),
    );
    for (const part of ['checkout-xxx', '950.5', '/incidents/inc_4k9x2m']) expect(shown).toContain(part);
    if (isWorded({ type })) expect(shown).toMatch(/Firing \(warning\).*…/s);
  });

  test('fits any text', async () => {
    const { show } = await destination(type);
    const fits = fc.asyncProperty(awkwardText, async (text) => {
      await show(filledWith(text));
      await show(ending(text, { reason: text, resolved_by: text, feed: text, rule: null }));
      if (sendDigest) await show(storm(40, () => ({ summary: text, labels: { text } })));
    });
    await fc.assert(fits, { seed: 1, numRuns: 30 });
  });
});

describe.each(CHANNELS.filter(isWorded))('the wording in $type', ({ type }) => {
  test('markup and mentions stay text', async () => {
    const { show } = await destination(type);
    expect(await show(filledWith(MARKUP))).toContain(`host=${MARKUP}`);
  });

  test('only http(s) links become links, and none can break out', async () => {
    const { show } = await destination(type);
    const incident = { runbook: 'javascript:alert(1)', link: 'https://logs.example.com/a)b?q=|<!here>"&r=[x]' };
    const shown = await show(message({ incident, evidence: { link: 'data:text/html,x' } }));
    expect(shown).toContain('https://logs.example.com/a%29b?q=%7C%3C!here%3E%22&r=%5Bx%5D');
    expect(shown).not.toContain('data:');
  });

  test('only a recovery reads as an all-clear', async () => {
    const { show, server } = await destination(type);
    expect(await show(ending('recovered'))).toMatch(ALL_CLEAR);
    for (const resolution of ['removed', 'expired', 'merged', 'constructor', null, 'manual']) {
      const shown = await show(ending(resolution, { resolved_by: 'on-call' }));
      expect(shown).not.toMatch(ALL_CLEAR);
      expect(shown).toContain('no evidence that the problem has ended');
      expect(shown.includes('by on-call')).toBe(resolution === 'manual');
      expect(server.requests.at(-1).body).not.toMatch(new RegExp(`#1b7f3b|${0x1b7f3b}`));
    }
  });

  test('says when a message is late or a test', async () => {
    const { show } = await destination(type);
    expect(await show(message({ late: true, test: true }))).toContain('[Test] [Late] Firing');
  });
});

describe.each(CHANNELS.filter(({ sendDigest }) => sendDigest))('a digest in $type', ({ type }) => {
  test('of 1,000 counts them all, shows the worst first and links to the rest', async () => {
    const { show, server } = await destination(type);
    const messages = [...storm(999), message({ incident: { severity: 'critical', summary: MARKUP } })];
    const shown = await show(messages);
    expect(shown).toContain('1 firing (critical), 999 firing (warning)');
    expect(shown).toMatch(/Firing \(critical\): 1.*inc_4k9x2m.*Firing \(warning\): 999.*host=host0/s);
    expect(shown).toContain(MARKUP);
    const listed = new Set(shown.match(/\/incidents\/inc_\w+/g)).size;
    expect(listed).toBeGreaterThan(10);
    expect(shown).toContain(`and ${1000 - listed} more`);
    expect(shown).toMatch(/https:\/\/tocsin\.example\.com\/(\s|$)/);
    expect(server.requests).toHaveLength(1);
  });
});
