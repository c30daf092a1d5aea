import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadAdapters } from '../../lib/config/adapters.ts';
import { deployProblems } from '../../lib/config/deploy.ts';
import { inspectConfig, loadConfig, parseConfig, resolveConfig } from '../../lib/config/load.ts';
import { maintenanceOver } from '../../lib/domain/mute.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../lib/domain/time.ts';
import { FAILURES, folderWith, HEAD, load, problemsOf, THRESHOLD } from './support.ts';

const rule = async (keys) => (await load(`${HEAD}rules:\n  r: { ${keys} }`)).rules.r;
const job = async (keys) => (await load(`${HEAD}jobs:\n  j: { ${keys} }`)).jobs.j;
const HASH = expect.stringMatching(/^[\da-f]{6}$/);
const ALERTING = { mode: 'live', notify: ['ops'], severity: 'warning', labels: {}, version: '1', hash: HASH };

describe('rules', () => {
  test('take their defaults', async () => {
    expect(await rule(FAILURES)).toEqual({
      ...ALERTING,
      name: 'r',
      key: 'r',
      provider: 'prom',
      queries: { attempted: ['a'], failed: ['f'] },
      source: HASH,
      window: 5 * MINUTE,
      every: 5 * MINUTE,
      settle: MINUTE,
      maxSeries: 1000,
      condition: { kind: 'failures', counts: 'attempts', minAttempts: 1, minFailures: 3, absentFailures: 'zero' },
      fireAfter: 1,
      within: 1,
      recoverAfter: 1,
      noData: 'alert',
      noDataAfter: 2,
      forgetAfter: DAY,
      errorAfter: 3,
      expect: [],
    });
  });

  test('need no query, and no time to settle, with an http provider', async () => {
    const { rules } = await parseConfig({
      name: 'prod',
      mode: 'shadow',
      providers: { app: { type: 'http', url: 'https://app.example.com' } },
      rules: { r: { kind: 'failures', provider: 'app', window: '2s', counts: 'attempts', min_ratio: 0.5 } },
    });
    expect(rules.r).toMatchObject({
      mode: 'shadow',
      settle: 0,
      every: 2 * SECOND,
      condition: { absentFailures: 'no_data' },
    });
    expect(rules.r.queries).toEqual({});
  });

  test('an expression needs no window, and keeps its alternatives in order', async () => {
    expect(await rule('kind: expression, provider: prom, query: [new, old]')).toMatchObject({
      window: MINUTE,
      queries: { value: ['new', 'old'] },
      condition: { kind: 'expression' },
    });
  });

  test("critical lays its values over the rule's own", async () => {
    expect((await rule(`${THRESHOLD}, clear_at: 1, critical: { above: 5, notify: ops }`)).critical).toEqual({
      condition: { kind: 'threshold', direction: 'above', limit: 5, clearAt: 1 },
      fireAfter: 1,
      notify: ['ops'],
    });
    expect((await rule(`${FAILURES}, critical: { min_ratio: 0.5 }`)).critical.condition).toMatchObject({
      minFailures: 3,
      minRatio: 0.5,
    });
  });

  test('a candidate is the whole rule with its values, in shadow', async () => {
    const { candidate } = await rule(`${THRESHOLD}, mode: live, candidate: { version: 2, above: 3, window: 1m }`);
    const twin = await rule(
      'kind: threshold, provider: prom, window: 1m, query: up, above: 3, version: 2, mode: shadow',
    );
    expect(candidate).toEqual({ ...twin, key: 'r@candidate' });
  });

  test('a candidate may turn the threshold round, or be of another kind', async () => {
    expect((await rule(`${THRESHOLD}, candidate: { version: 2, below: 1 }`)).candidate.condition.direction).toBe(
      'below',
    );
    const { candidate } = await rule(`${FAILURES}, candidate: { version: 2, kind: expression, query: up }`);
    expect(candidate.queries).toEqual({ value: ['up'] });
  });

  test.each([
    ['version: 2, summary: hi, notify: [], labels: { a: b }, mode: shadow, renamed_from: q', true, true],
    ['every: 300s, fire_after: 1', true, true],
    ['fire_after: 2', false, true],
    ['clear_at: 1', false, true],
    ['critical: { above: 9 }', false, true],
    ['by: [region]', false, false],
  ])('adding %s keeps the hash: %s, and the source: %s', async (keys, sameHash, sameSource) => {
    const [before, after] = [await rule(THRESHOLD), await rule(`${THRESHOLD}, ${keys}`)];
    expect([before.hash === after.hash, before.source === after.source]).toEqual([sameHash, sameSource]);
  });

  test('the order of keys and of by changes no hash', async () => {
    const one = await rule(`${THRESHOLD}, by: [a, b], expect: [{ a: x, b: y }]`);
    expect((await rule(`expect: [{ b: y, a: x }], by: [b, a], ${THRESHOLD}`)).hash).toBe(one.hash);
  });
});

describe('jobs', () => {
  test('take their defaults', async () => {
    expect(await job('schedule: 0 * * * *')).toEqual({
      ...ALERTING,
      name: 'j',
      key: 'j',
      schedule: '0 * * * *',
      timezone: 'UTC',
      grace: 5 * MINUTE,
      early: MINUTE,
      maxRuntime: HOUR,
      okExitCodes: [0],
      fireAfter: 1,
      recoverAfter: 1,
      except: [],
    });
    expect(await job('schedule: every 7d')).toMatchObject({ maxRuntime: DAY });
    expect(await job('schedule: every 1m, early: 10m')).toMatchObject({ early: 30 * SECOND });
  });

  test.each(['[a, { 2: { grace: 1h } }]', '{ a: , 2: { grace: 1h } }'])('tenants as %s', async (tenants) => {
    const config = await load(`${HEAD}
jobs:
  j: { schedule: every 1h, labels: { team: x }, renamed_from: old, tenants: ${tenants} }
maintenance:
  weekly: { schedule: 0 3 * * 0, length: 1h, jobs: [j] }`);
    const { jobs, maintenance } = config;
    expect(Object.keys(jobs).sort()).toEqual(['j-2', 'j-a']);
    expect(jobs['j-a']).toMatchObject({
      key: 'j-a',
      grace: 5 * MINUTE,
      renamedFrom: 'old-a',
      labels: { team: 'x', tenant: 'a' },
    });
    expect(jobs['j-2']).toMatchObject({ grace: HOUR, renamedFrom: 'old-2', labels: { tenant: '2' } });
    // A list of every tenant in each window would cost tenants times windows to hold, and as much for each job judged.
    expect(maintenance[0].match.jobs).toEqual(['j']);
    const sunday = Date.parse('2027-03-07T03:30:00Z');
    for (const { key, labels } of Object.values(jobs))
      expect(maintenanceOver(config, { owner: { kind: 'job', key }, labels }, sunday, sunday)).toBe(maintenance[0]);
  });

  test('a name like constructor is found only if it is configured', async () => {
    const { jobs, rules } = await load(`${HEAD}jobs: { constructor: { schedule: every 1h } }`);
    expect([jobs.constructor.name, rules.constructor]).toEqual(['constructor', undefined]);
  });
});

test('defaults reach the rules that they fit', async () => {
  const { rules, jobs } = await load(`${HEAD}
defaults:
  rules: { provider: prom, window: 5m, counts: attempts, no_data: ignore, runbook: r, labels: { team: a }, critical: { notify: [ops] } }
  jobs: { timezone: Europe/Berlin, critical: { notify: [ops] } }
rules:
  t: { kind: threshold, query: up, above: 1, labels: { tier: 1 }, critical: { above: 2 } }
  e: { kind: expression, query: up, runbook: null }
jobs:
  j: { schedule: 0 2 * * * }`);
  expect(rules.t).toMatchObject({
    noData: 'ignore',
    runbook: 'r',
    labels: { team: 'a', tier: '1' },
    critical: { notify: ['ops'] },
  });
  expect(rules.e).toMatchObject({ window: 5 * MINUTE, noData: 'healthy', runbook: undefined, critical: undefined });
  expect(jobs.j).toMatchObject({ timezone: 'Europe/Berlin', critical: undefined });
});

test('extends merges maps, replaces lists, removes on null, and reads paths from the file that gives them', async () => {
  const folder = folderWith({
    'base/prod.yaml': `${HEAD}fixtures: [gate]\nrules:\n  a: { ${THRESHOLD}, by: [x, y] }\n  b: { ${THRESHOLD} }`,
    'base/gate/one.yaml': '',
    'staging.yaml': 'extends: base/prod.yaml\nname: staging\nrules:\n  a: { above: 9, by: [z] }\n  b: null',
  });
  const config = await loadConfig(join(folder, 'staging.yaml'));
  expect(config).toMatchObject({ name: 'staging', mode: 'live', fixtures: [join(folder, 'base/gate')] });
  expect(Object.values(config.rules)).toMatchObject([
    { name: 'a', by: ['z'], window: 5 * MINUTE, condition: { limit: 9 } },
  ]);
});

test('the other sections', async () => {
  const config = await load(
    `${HEAD}url: https://tocsin.example.com/
heartbeat: { secret: beat }
aws: { watched_accounts: [012345678901, 111122223333], vpc: { id: vpc-1, subnets: [subnet-1] } }
feeds: { billing: { url: "https://billing.example.com" } }
calendars: { holidays: [2027-12-25, 2027/1/1] }
maintenance:
  - { schedule: 0 3 * * 0, length: 2h, match: { labels: { team: a } } }`,
    { 'fixtures/a.yaml': '' },
  );
  expect(config).toMatchObject({
    url: 'https://tocsin.example.com',
    retention: 90 * DAY,
    heartbeat: { secret: 'beat' },
    fixtures: [expect.stringMatching(/fixtures$/)],
    aws: {
      watchedAccounts: ['012345678901', '111122223333'],
      shards: 1,
      vpc: { subnets: ['subnet-1'], securityGroups: [] },
    },
    feeds: { billing: { ...ALERTING, every: MINUTE, overlap: 5 * MINUTE, errorAfter: 3 } },
    calendars: { holidays: ['2027-01-01', '2027-12-25'] },
    maintenance: [{ name: 'maintenance-1', timezone: 'UTC', length: 2 * HOUR, match: { labels: { team: 'a' } } }],
  });
  expect(JSON.parse(JSON.stringify(config))).toEqual(config);
});

test('values as people type them mean the same', async () => {
  const typed = `\ufeff${HEAD}rules:
  r: { kind: Threshold, provider: prom, window: 5 Min, query: up, above: "2.0", by: region, notify: ops, no_data: ALERT, runbook: }
feeds:
`
    .replace('live', 'LIVE')
    .replace('prometheus', 'Prometheus')
    .replaceAll('\n', '\r\n');
  expect(await load(typed)).toEqual(await load(`${HEAD}rules: { r: { ${THRESHOLD}, by: [region] } }`));
  expect(await rule(`${THRESHOLD}, version: 1.10, labels: { code: 500, paged: true, build: 007 }`)).toMatchObject({
    version: '1.10',
    labels: { code: '500', paged: 'true', build: '007' },
  });
});

test('warns of what would reach nobody', async () => {
  const text = `${HEAD}  pager: { type: webhook, url: { secret: p }, min_severity: critical }
rules:
  quiet: { ${THRESHOLD}, notify: [] }
  mild: { ${THRESHOLD}, notify: [pager] }
  rising: { ${THRESHOLD}, notify: [pager], critical: { above: 5 } }
  trial: { ${THRESHOLD}, notify: [], mode: shadow }`;
  const { warnings } = await inspectConfig(join(folderWith({ 't.yaml': text }), 't.yaml'));
  expect(warnings).toMatchObject([
    { line: 10, message: expect.stringContaining('rules.quiet.notify: names no destination') },
    { line: 11, message: expect.stringContaining('rules.mild: reaches nobody') },
  ]);
});

test('a deploy asks for more than serve does', async () => {
  const fast = `${HEAD}rules: { r: { ${THRESHOLD}, every: 5s } }\n`;
  expect(deployProblems(await load(fast))).toEqual([
    expect.stringMatching(/^aws: /),
    expect.stringMatching(/^rules.r.every: is 5s/),
  ]);
  expect(deployProblems(await load(`${HEAD}aws: { watched_accounts: [] }`))).toEqual([]);
});

describe('plugins', () => {
  const PLUGIN = `export default ({ z, secretRef }) => ({
    providers: [{ type: 'meter', schema: z.strictObject({ key: secretRef }), query: z.string(), settle: 7000, resolution: 60000, concurrency: 1, connect() {} }],
    channels: [{ type: 'bell', schema: z.strictObject({ rings: z.number().default(2) }), send() {} }],
  });`;
  const input = {
    name: 'prod',
    mode: 'shadow',
    providers: { m: { type: 'meter', key: { secret: 'k' } } },
    destinations: { b: { type: 'bell' } },
    rules: { r: { kind: 'expression', provider: 'm', query: 'q' } },
  };

  test('add providers and channels, whose own schemas and defaults apply', async () => {
    const folder = folderWith({ 'p.mjs': PLUGIN });
    const config = await parseConfig({ ...input, plugins: ['./p.mjs'] }, folder);
    expect(config).toMatchObject({
      plugins: [join(folder, 'p.mjs')],
      destinations: { b: { settings: { rings: 2 } } },
      rules: { r: { settle: 7000 } },
    });

    const adapters = await loadAdapters(config.plugins);
    expect(resolveConfig(input, adapters).rules).toEqual(config.rules);
    const rules = { r: { ...input.rules.r, every: '90s' } };
    expect(() => resolveConfig({ ...input, rules }, adapters)).toThrow('rules.r.every: must be a multiple of 1m');
  });

  test.each([
    ['export default {}', 'its default export must be a function'],
    ['export default () => ({ channels: [{ type: "x" }] })', 'needs a type, a zod schema and a send function'],
    [PLUGIN.replace('bell', 'slack'), 'the type "slack" is taken'],
  ])('a faulty one is named with its line', async (source, cause) => {
    const problems = await problemsOf(load(`${HEAD}plugins: [p.mjs]`, { 'p.mjs': source }));
    expect(problems).toEqual([expect.stringMatching(new RegExp(`^tocsin.yaml:8: .*${cause}`))]);
  });
});
