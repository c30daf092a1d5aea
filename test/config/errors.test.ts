import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ConfigError, parseConfig, resolveConfig } from '../../lib/config/load.ts';
import { parseYaml } from '../../lib/config/yaml.ts';
import { LIMITS } from '../../lib/domain/limits.ts';
import { FAILURES, HEAD, load, problemsOf, THRESHOLD } from './support.ts';

test('every mistake is reported at once, in order, each once', async () => {
  const text = `${HEAD}defaults:
  rules: { notify: [opz] }
rules:
  a:
    kind: threshold
    provider: porm
    windw: 5m
    query: up
    above: high
  b: { ${THRESHOLD}, fire_after: 3, within: 2 }
jobs:
  j: { grace: 10, except: [holidays] }
Retention: 30d`;
  expect(await problemsOf(load(text))).toEqual([
    'tocsin.yaml:9: defaults.rules.notify[0]: "opz" is not a destination; did you mean "ops"?',
    'tocsin.yaml:13: rules.a.provider: "porm" is not a provider; did you mean "prom"?',
    'tocsin.yaml:14: rules.a.windw: unknown key; did you mean "window"?',
    'tocsin.yaml:16: rules.a.above: must be a number, like 3 or 0.25',
    'tocsin.yaml:17: rules.b.within: must be at least fire_after, 3, or the rule could never fire',
    'tocsin.yaml:19: jobs.j.grace: "10" has no unit; write 10s, 10m or 10h',
    expect.stringMatching(/^tocsin.yaml:19: jobs.j.schedule: is missing; add it. Unix cron/),
    'tocsin.yaml:19: jobs.j.except[0]: "holidays" is not a calendar; add it under calendars',
    'tocsin.yaml:20: Retention: keys are in lower case; did you mean "retention"?',
  ]);
});

test('a mistake is placed in the file that made it', async () => {
  const base = `${HEAD}rules:\n  r:\n    kind: expression\n    provider: prom\n    query: up\n    every: soon\n    settle: never`;
  const text = 'extends: base.yaml\nrules:\n  r:\n    settle: 1m\n    fire_after: 0';
  expect(await problemsOf(load(text, { 'base.yaml': base }))).toEqual([
    expect.stringMatching(/^base.yaml:13: rules.r.every: /),
    'tocsin.yaml:5: rules.r.fire_after: must be at least 1',
  ]);
});

test('files may not extend each other in a circle', async () => {
  expect(await problemsOf(load('extends: b.yaml', { 'b.yaml': '\nextends: ./tocsin.yaml' }))).toEqual([
    expect.stringMatching(/^b.yaml:2: extends: .*circle/),
  ]);
});

const rule = (keys) => `${HEAD}rules: { r: { ${keys} } }`;
const job = (keys, others = '') => `${HEAD}jobs: { j: { schedule: 0 * * * *, ${keys} }, ${others} }`;
const windowWith = (keys) => `${HEAD}maintenance: { m: { length: 1h, ${keys} } }`;
const SHA = 'a'.repeat(64);

test.each([
  ['must be a map of keys', ''],
  ['mode: is missing', HEAD.replace('mode: live', '')],
  ['name: must start with a letter', HEAD.replace('prod', 'my_prod')],
  ['extends: there is no such file', 'extends: gone.yaml'],
  ['fixtures[0]: there is no such file', `${HEAD}fixtures: [gone]`],
  ['rules: must be a map', `${HEAD}rules: [a]`],
  ['rules.r: must be a map', `${HEAD}rules: { r: up }`],
  ['rules.r: is empty', `${HEAD}rules: { r: }`],
  ['type: "promethues" is not a known type; did you mean "prometheus"?', HEAD.replace('prometheus', 'promethues')],
  ['did you mean "min_severity"?', HEAD.replace('webhook', 'webhook, minSeverity: critical')],
  ['providers.prom.url: is missing', HEAD.replace(/, url: "https.*"/, '')],
  ['rules.r.kind: must be failures, threshold or expression', rule(THRESHOLD.replace('threshold', 'limit'))],
  ['rules.r.mode: cannot be live', rule(`${THRESHOLD}, mode: live`).replace('live', 'shadow')],
  ['rules.r.counts: is missing', rule(FAILURES.replace('counts: attempts,', ''))],
  ['rules.r.absent_failures: is missing', rule(FAILURES.replace('absent_failures: zero,', ''))],
  ['add min_failures, min_ratio or both', rule(FAILURES.replace(', min_failures: 3', ''))],
  ['write 5% as 0.05', rule(`${FAILURES}, min_ratio: 5`)],
  ['rules.r.above: is for threshold rules', rule(`${FAILURES}, above: 1`)],
  [
    'rules.r.no_data: is for failures and threshold rules',
    rule('kind: expression, provider: prom, query: up, no_data: alert'),
  ],
  ['takes no queries', rule(THRESHOLD).replace('prometheus', 'http')],
  ['rules.r.query: must be', rule(THRESHOLD.replace('up', '{ metric: up }'))],
  ['below: cannot be used with above', rule(`${THRESHOLD}, below: 1`)],
  ['clear_at: must be on the healthy side', rule(`${THRESHOLD}, clear_at: 3`)],
  ['every: must be whole seconds', rule(`${THRESHOLD}, every: 1500ms`)],
  ['by: must be one label', rule(`${THRESHOLD}, by: "a, b"`)],
  ['expect[0]: can never match', rule(`${THRESHOLD}, by: [a], expect: [{ b: x }]`)],
  ['summary: "valeu" is not a placeholder; did you mean "value"?', rule(`${THRESHOLD}, summary: "{{ valeu }}"`)],
  ['critical.above: must be stricter', rule(`${THRESHOLD}, critical: { above: 1 }`)],
  ['critical: is no stricter', rule(`${THRESHOLD}, critical: { above: 2 }`)],
  ['critical: is no stricter', rule(`${THRESHOLD}, fire_after: 3, critical: { fire_after: 3 }`)],
  ['critical.below: the rule breaches above', rule(`${THRESHOLD}, critical: { below: 1 }`)],
  ['critical.min_failures: is for failures rules', rule(`${THRESHOLD}, critical: { min_failures: 9 }`)],
  ['critical.notify[0]: "pager" is not a destination', rule(`${THRESHOLD}, critical: { above: 3, notify: [pager] }`)],
  ['candidate.version: is missing', rule(`${THRESHOLD}, candidate: { above: 3 }`)],
  ['candidate.version: must differ', rule(`${THRESHOLD}, candidate: { version: 1, above: 3 }`)],
  ['candidate.notify: unknown key', rule(`${THRESHOLD}, candidate: { version: 2, notify: [ops] }`)],
  ['renamed_from: "r" is still configured', rule(`${THRESHOLD}, renamed_from: r`)],
  [
    'jobs.k.renamed_from: "j" is renamed from the same',
    job('renamed_from: x', 'k: { schedule: every 1h, renamed_from: x }'),
  ],
  ['jobs.k.schedule: ', job('', 'k: { schedule: 0 0 * * * *, tenants: [a, b] }')],
  ['jobs.j.timezone: ', job('timezone: Europe/Berlim')],
  ['min_runtime: must be shorter', job('min_runtime: 2h')],
  ['jobs.J: clashes with the job "j"', job('', 'J: { schedule: every 1h }')],
  ['jobs.j-a: clashes with the job "j-a"', job('tenants: [a]', 'j-a: { schedule: every 1h }')],
  ['tenants[1]: clashes', job('tenants: [a, a]')],
  ['tenants: is empty', job('tenants: []')],
  ['jobs.j.tenants.a.grac: unknown key', job('tenants: { a: { grac: 1m } }')],
  ['ping_id_sha256: is also that of "j-a"', job(`tenants: [a, b], ping_id_sha256: ${SHA}`)],
  ['a name takes only letters', job('', '"a b": { schedule: every 1h }')],
  ['a name takes only letters', job('', '__proto__: { schedule: every 1h }')],
  ['at most 200 characters', job('', `${'a'.repeat(201)}: { schedule: every 1h }`)],
  ['summary: must be at most', job(`summary: ${'a'.repeat(LIMITS.textLength + 1)}`)],
  ['runbook: must be at most', job(`runbook: ${'a'.repeat(LIMITS.textLength + 1)}`)],
  ['labels: must be at most', job(`labels: { a: ${'a'.repeat(LIMITS.labelCharacters)} }`)],
  ['query: must be at most', rule(THRESHOLD.replace('up', 'a'.repeat(LIMITS.queryLength + 1)))],
  ['"toString" is not a destination', job('notify: [toString]')],
  ['calendars.c[0]: must be a date written year first', `${HEAD}calendars: { c: [01/02/2027] }`],
  ['"2027-02-30" is not a real date', `${HEAD}calendars: { c: [2027-02-30] }`],
  ['schedule: must name fixed times', windowWith('schedule: every 7d')],
  ['match.jobs[0]: "x" is not a job', windowWith('schedule: 0 3 * * 0, match: { jobs: [x] }')],
  ['m.rules: is blank', windowWith('schedule: 0 3 * * 0, rules: ')],
  [
    'rules.KubePersistentVolumeFillingUp.kind: is missing',
    `${HEAD}rules: { KubePersistentVolumeFillingUp: { provider: prom } }`,
  ],
  ['aws.watched_accounts: is missing', `${HEAD}aws: { shards: 2 }`],
  ['aws.shards: must be at most 16', `${HEAD}aws: { watched_accounts: [], shards: 17 }`],
  [
    'aws.account: is one of watched_accounts',
    `${HEAD}aws: { watched_accounts: ["012345678901"], account: 012345678901 }`,
  ],
])('says only: %s', async (message, text) => {
  expect(await problemsOf(load(text))).toEqual([expect.stringContaining(message)]);
});

const URL = 'https://hooks.example.com/T0/hunter2';

test.each([
  `${HEAD}  s: { type: slack, url: "${URL}" }`,
  `${HEAD}  s: { type: slack, url: { secret: "${URL}" } }`,
  `${HEAD}  s: { type: slack, url:${URL} }`,
  `${HEAD}  s: ${URL}`,
  `${HEAD}  s: { type: "${URL}" }`,
  `${HEAD}feeds: { f: { url: "https://me:hunter2@example.com" } }`,
  `${HEAD}feeds: { f: { url: "https://example.com", bearer: hunter2 } }`,
  `${HEAD}feeds: { f: { url: "https://example.com", bearer: { hunter2 } } }`,
  `${HEAD}feeds: { f: { url: "https://example.com", notify: "${URL}" } }`,
  job('ping_id_sha256: hunter2'),
  job('notify: [R0a7hunter2f91c3e55d08b]'),
])('a secret in the wrong place is refused and not repeated: %#', async (text) => {
  expect((await problemsOf(load(text))).join()).not.toContain('hunter2');
});

test('the limits on rules and on jobs count tenants too', async () => {
  const names = Array.from({ length: LIMITS.jobs + 1 }, (_, index) => `n${index}`);
  const head = { name: 'prod', mode: 'shadow' };
  const rules = Object.fromEntries(Array.from({ length: LIMITS.rules + 1 }, (_, index) => [`n${index}`, {}]));
  await expect(parseConfig({ ...head, rules })).rejects.toThrow(/^rules: there are more than the limit/);
  const jobs = { j: { schedule: 'every 1h', tenants: names } };
  await expect(parseConfig({ ...head, jobs })).rejects.toThrow(/^jobs: there are more than the limit/);
  const defaults = { jobs: { schedule: 'every 1h', tenants: names.slice(0, LIMITS.jobs / 2) } };
  await expect(parseConfig({ ...head, defaults, jobs: { a: {}, b: {}, c: { tenants: null } } })).rejects.toThrow(
    /^jobs: there are more than the limit/,
  );
});

test('any value in any place gives a configuration or a ConfigError', () => {
  const [{ value: sound }] = parseYaml(
    `${HEAD}aws: { watched_accounts: [], vpc: { id: vpc-1, subnets: [subnet-1] } }
defaults: { rules: { labels: { a: b }, critical: { notify: [ops] } }, jobs: { grace: 1m } }
rules: { t: { ${THRESHOLD}, by: [a], expect: [{ a: b }], critical: { above: 3 }, candidate: { version: 2 } }, f: { ${FAILURES} } }
jobs: { j: { schedule: 0 2 * * *, except: [c], critical: { reasons: [failed] }, tenants: [a, { b: { grace: 1h } }] } }
feeds: { f: { url: "https://example.com" } }
calendars: { c: [2027-01-01] }
maintenance: { m: { schedule: 0 3 * * 0, length: 1h, match: { jobs: [j] } } }`,
    'f.yaml',
  );
  resolveConfig(sound);
  const pathsIn = (value) =>
    typeof value === 'object'
      ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((rest) => [key, ...rest])])
      : [];
  const odd = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(null, [], {}, [null], [[]], '', { toString: 1 }));
  const property = fc.property(fc.constantFrom(...pathsIn(sound)), odd, (path, value) => {
    const input = structuredClone(sound);
    path.slice(0, -1).reduce((holder, key) => holder[key], input)[path.at(-1)] = value;
    try {
      resolveConfig(input);
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
