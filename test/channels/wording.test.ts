import { expect, test } from 'vitest';
import { digestOf } from '../../lib/channels/digest.ts';
import { BYTES, escapeEntities, fit, safeUrl } from '../../lib/channels/text.ts';
import { evidenceFacts, headline } from '../../lib/channels/wording.ts';
import { ending, message, storm } from './messages.ts';

test.each([
  [{}, 'Firing (warning): delivery-failures'],
  [{ reason: 'no_data' }, 'Firing (warning, no data): delivery-failures'],
  [{ rule: null, job: 'import', reason: 'missing', severity: 'critical' }, 'Firing (critical, run missing): import'],
  [{ rule: null, provider: 'prom', reason: 'provider_down' }, 'Firing (warning, provider down): prom'],
  [{ rule: null, destination: 'ops', reason: 'destination_failing' }, 'Firing (warning, destination failing): ops'],
  [{ rule: null, reason: 'blind' }, 'Firing (warning, runs not observed): Tocsin'],
  [{ rule: null, feed: 'billing', reason: '<!new_reason>' }, 'Firing (warning, new reason): billing'],
  [{ state: 'resolved', resolution: 'recovered' }, 'Recovered (was warning): delivery-failures'],
  [{ state: 'resolved', resolution: 'manual' }, 'Closed by hand (was warning): delivery-failures'],
  [{ state: 'resolved', resolution: 'auto_recovered' }, 'Closed (was warning): delivery-failures'],
])('the headline of %j', (incident, expected) => {
  expect(headline(message({ incident }).data.incident)).toBe(expected);
});

test.each([
  [{ value: 0 }, ['Value: 0']],
  [{ value: '+Inf', above: 2 }, ['Value: +Inf', 'Fires above: 2']],
  [{ value: 2.50000001, above: 2.5 }, ['Value: 2.50000001', 'Fires above: 2.5']],
  [{ failed: 48.888888888, attempted: 12345678.2 }, ['Failed: 48.8889', 'Attempted: 12345678']],
  [{ counts: 'attempts' }, ['Counts: attempts, retries included']],
  [
    { expected_at: '2027-03-01T02:00:00.000Z', started_at: null, count: 0, exit_status: 0 },
    ['Expected: 2027-03-01 02:00:00 UTC', 'Results: 0', 'Exit status: 0'],
  ],
  [{ rules: [...'abcdefg'], total: 90 }, ['Rules: a, b, c, d, e and 85 more']],
])('the facts of %j', (evidence, expected) => {
  expect(evidenceFacts(evidence).map(({ name, value }) => `${name}: ${value}`)).toEqual(expected);
});

test.each([
  ['abcde', 5, {}, 'abcde'],
  ['abcdef', 5, {}, 'abcd…'],
  ['a😀😀😀', 5, {}, 'a😀…'],
  ['a&&', 8, { escape: escapeEntities }, 'a&amp;…'],
  ['語語語', 8, BYTES, '語…'],
  ['a\r\nb\u202ec\n', 9, {}, 'a b c'],
])('%j fits in %i', (text, limit, format, expected) => {
  expect(fit(text, limit, format)).toBe(expected);
});

test.each([
  ['HTTPS://user:pass@Example.com/a b', 'https://example.com/a%20b'],
  ['http://[::1]:8080/x', 'http://[::1]:8080/x'],
  ['https://a"b.example.com/', undefined],
  ['blob:https://example.com/x', undefined],
  ['docs/runbook.md', undefined],
])('the link for %s', (text, expected) => {
  expect(safeUrl(text)).toBe(expected);
});

const layout = (limit) => ({ heading: (text) => text, line: ({ id }) => id, size: () => 1, limit });

test('a digest lists an incident once, under its latest state', () => {
  const risen = message({ type: 'incident.changed', incident: { id: 'inc_1', version: 2, severity: 'critical' } });
  const digest = digestOf([ending('recovered', { id: 'inc_0' }), ...storm(2), risen, ending('expired')], layout(99));
  expect(digest).toMatchObject({ tone: 'critical', headline: 'Digest: 1 firing (critical), 1 closed, 1 recovered' });
  expect(digest.rows).toEqual([
    'Firing (critical): 1',
    'inc_1',
    'Expired without data (was warning): 1',
    'inc_4k9x2m',
    'Fired, then recovered (was warning): 1',
    'inc_0',
  ]);
});

test('a digest is an all-clear only if everything in it recovered', () => {
  const recovered = ending('recovered', { id: 'inc_0' });
  expect(digestOf([recovered], layout(9)).tone).toBe('recovered');
  expect(digestOf([recovered, ending('manual')], layout(9)).tone).toBe('closed');
});

test('a digest short of room keeps every count', () => {
  const { rows, footer } = digestOf([...storm(5), ending('recovered')], layout(3));
  expect(rows).toEqual(['Firing (warning): 5', 'inc_0', 'Recovered (was warning): 1']);
  expect(footer).toBe('…and 5 more. 6 messages in one · prod');
});
