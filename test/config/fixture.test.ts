import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listFixtures, loadFixture } from '../../lib/config/fixture.ts';
import { FAILURES, folderWith, HEAD, problemsOf, THRESHOLD } from './support.ts';

const CONFIG = `${HEAD}rules: { t: { ${THRESHOLD} }, f: { ${FAILURES} } }\njobs: { j: { schedule: every 1h } }`;
const SPAN = 'start: 2027-03-01T10:00:00Z\nuntil: 2027-03-01T11:00:00Z\n';
const time = (minute) => `2027-03-01T10:${String(minute).padStart(2, '0')}:00Z`;
const at = (minute) => Date.parse(time(minute));

const loadText = (text, config = CONFIG) =>
  loadFixture(join(folderWith({ 'tocsin.yaml': config, 'fixtures/f.yaml': text }), 'fixtures/f.yaml'));
const timeline = (...entries) =>
  loadText(
    `config: ../tocsin.yaml\n${SPAN}timeline:\n${entries.map(([minute, keys]) => `  - { at: ${time(minute)}, ${keys} }\n`).join('')}`,
  );

test('reads every kind of entry, in order of time and then of the file', async () => {
  const fixture = await timeline(
    [12, 'observer: down'],
    [5, 'rule: t, value: 2.50'],
    [5, 'rule: f, labels: { code: 500 }, attempted: 120, failed: 9'],
    [7, `replay: ${time(6)}`],
    [10, 'rule: t, partial: true'],
    [11, `job: j, event: Success, count: 0, rid: 7, expected_at: ${time(0)}, correlation_id: c`],
    [11, 'job: j, exit_status: 3'],
  );
  expect(fixture).toMatchObject({ start: at(0), config: { name: 'prod' }, expect: undefined });
  expect(fixture.timeline).toEqual([
    { at: at(5), kind: 'sample', rule: 't', labels: {}, value: 2.5 },
    { at: at(5), kind: 'sample', rule: 'f', labels: { code: '500' }, attempted: 120, failed: 9 },
    { at: at(7), kind: 'replay', tick: at(6) },
    { at: at(10), kind: 'fault', rule: 't', fault: 'partial', message: expect.any(String) },
    {
      at: at(11),
      kind: 'check-in',
      job: 'j',
      event: 'success',
      count: 0,
      rid: '7',
      expectedAt: at(0),
      correlationId: 'c',
    },
    { at: at(11), kind: 'check-in', job: 'j', event: 'fail', exitStatus: 3 },
    { at: at(12), kind: 'observer', up: false },
  ]);
});

test.each([
  ['NaN', Number.NaN],
  ['.nan', Number.NaN],
  ['+Inf', Infinity],
  ['.inf', Infinity],
  ['-inf', -Infinity],
  ['1e3', 1000],
])('the value %s', async (text, value) => {
  expect((await timeline([5, `rule: t, value: ${text}`])).timeline[0].value).toBe(value);
});

test.each([
  ['timeout', 'unavailable'],
  ['503', 'unavailable'],
  ['query timed out after 4000 ms', 'unavailable'],
  ['422', 'query'],
  ['parse error at 3', 'query'],
  ['Bad query', 'query'],
  ['too many series', 'query'],
])('the error "%s" is of the kind %s', async (message, fault) => {
  expect((await timeline([5, `rule: t, error: ${message}`])).timeline[0]).toMatchObject({ fault, message });
});

test('takes its configuration inline, and tells an empty expect from none', async () => {
  const inline = `config:\n${CONFIG.replace(/^/gm, '  ')}\n${SPAN}`;
  expect((await loadText(`${inline}expect: []`)).expect).toEqual([]);
  expect((await loadText(`${inline}expect: [{ at: ${time(6)}, type: opened, rule: t }]`)).expect).toEqual([
    { at: at(6), type: 'opened', rule: 't' },
  ]);
  expect(await problemsOf(loadText(inline.replace('above', 'abve')))).toEqual([
    'fixtures/f.yaml:9: config.rules.t.abve: unknown key; did you mean "above"?',
  ]);
});

test('reports every mistake with its line', async () => {
  const loading = timeline(
    [5, 'rule: tt, value: 1'],
    [6, 'rule: t, value: 1'],
    [5, 'rule: f, value: 1'],
    [5, 'rule: t'],
    [5, 'jb: j'],
    [5, `replay: ${time(9)}`],
    [5, 'count: 1'],
  );
  expect(await problemsOf(loading)).toEqual(
    [
      /:5: timeline\[0\].rule: "tt" is not a rule; did you mean "t"\?/,
      /:6: .*at: t's windows end every 5m; use the end of one, like 2027-03-01T10:05/,
      /:7: .*value: is not a field .* give attempted and failed/,
      /:8: .*has no sample; give value/,
      /:9: .*did you mean "job"/,
      /:10: .*no later than at/,
      /:11: .*does not say what happens/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("reports its own mistakes along with its configuration's", async () => {
  const text = 'config: ../tocsin.yaml\nstart: 2027-03-01 10:00\nuntil: 2027-03-01T11:00:00Z';
  expect(await problemsOf(loadText(text, `${CONFIG}\nretention: long`))).toEqual([
    expect.stringMatching(/^fixtures.f.yaml:2: start: .*has no time zone/),
    expect.stringMatching(/^tocsin.yaml:10: retention: /),
  ]);
});

test('lists the YAML files directly in a folder, and files that are named', async () => {
  const folder = folderWith({ 'b.yml': '', 'a.YAML': '', 'notes.md': '', '._a.yaml': '', 'deep/c.yaml': '' });
  const paths = (...names) => names.map((name) => join(folder, name));
  expect(await listFixtures([folder, ...paths('deep/c.yaml', 'b.yml')])).toEqual(
    paths('a.YAML', 'b.yml', 'deep/c.yaml'),
  );
  await expect(listFixtures(paths('gone'))).rejects.toThrow('no such fixture file or folder');
});

test('refuses a span that only a mistyped year would give', async () => {
  const text = `config: ../tocsin.yaml\n${SPAN.replace('until: 2027', 'until: 2072')}`;
  await expect(loadText(text)).rejects.toThrow(/:3: until: is past the limit of 400 days/);
});
