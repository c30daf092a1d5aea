import { createHash } from 'node:crypto';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
/** Where virtual time starts. */
export const T0 = Date.parse('2027-03-01T10:00:00Z');
/** A rule is in breach above this. */
export const LIMIT = 100;

export const range = (count) => Array.from({ length: count }, (_, n) => n);
export const named = (count, name, make) => Object.fromEntries(range(count).map((n) => [name(n), make(n)]));

const WORDS = [
  'billing',
  'catalog',
  'checkout',
  'search',
  'mail',
  'ledger',
  'gateway',
  'export',
  'auth',
  'media',
  'geo',
];

/** Names that differ only in a counter would compress better than anyone's real ones, and so cost less to store. */
export function serviceName(n) {
  const bytes = createHash('sha256').update(String(n)).digest();
  return `${WORDS[bytes[0] % WORDS.length]}-${bytes.toString('hex', 1, 4)}-${n}`;
}

export const ruleName = (n) => `${serviceName(n)}-queue-depth`;
export const jobName = (n) => `${serviceName(n)}-sync`;
export const queryOf = (n) => `queue_depth{service="${serviceName(n)}"}`;

export function rules(count, more = {}) {
  const rule = (n) => ({ kind: 'threshold', provider: 'prom', window: '1m', query: queryOf(n), above: LIMIT, ...more });
  return named(count, ruleName, rule);
}

export function jobs(count, schedule = () => '0 * * * *') {
  return named(count, jobName, (n) => ({ schedule: schedule(n) }));
}

/** A live configuration with the provider `prom` at `metrics` and the webhook `ops` at `receiver`. */
export function configOf({ metrics = undefined, receiver, ...sections }) {
  return {
    name: 'bench',
    mode: 'live',
    notify: ['ops'],
    aws: { watched_accounts: [] },
    providers: metrics ? { prom: { type: 'prometheus', url: metrics.url } } : {},
    destinations: { ops: { type: 'webhook', url: receiver.url } },
    ...sections,
  };
}
