import { dump } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { convertTemplate } from '../../lib/config/import/go-template.ts';
import { fromPrometheus } from './support.ts';

const file = (rules, group = {}) => ({ groups: [{ name: 'web', ...group, rules }] });
const down = { alert: 'Down', expr: 'up == 0' };
const resource = (rules) => ({ kind: 'PrometheusRule', metadata: { name: 'r' }, spec: file(rules) });

test('a rule keeps its query, timing, labels and words', async () => {
  const rule = {
    alert: 'QueueDeep',
    expr: 'queue_depth > 100\n',
    for: '5m',
    keep_firing_for: '45s',
    labels: { severity: 'critical', team: 'mail', tier: 1 },
    annotations: {
      summary: 'Queue is deep',
      description: '{{ $labels.queue }} holds\n{{ $value }}',
      runbook_url: 'https://wiki.example.com/queues',
      dashboard_url: 'https://grafana.example.com/d/1?var-q={{ $labels.queue }}',
    },
  };
  const group = { interval: '2m', query_offset: '30s', limit: 10, labels: { team: 'web', site: 'eu' } };
  const { rules, config, differences, skipped } = await fromPrometheus(file([rule], group));
  expect(rules).toEqual({
    QueueDeep: {
      kind: 'expression',
      provider: 'prom',
      query: 'queue_depth > 100',
      window: '2m',
      settle: '30s',
      fire_after: 4,
      recover_after: 2,
      max_series: 10,
      severity: 'critical',
      labels: { team: 'mail', site: 'eu', tier: '1' },
      summary: 'Queue is deep — {{ labels.queue }} holds {{ value }}',
      runbook: 'https://wiki.example.com/queues',
      link: 'https://grafana.example.com/d/1?var-q={{ labels.queue }}',
    },
  });
  expect([config.mode, differences, skipped]).toEqual(['shadow', [], []]);
});

test('resources are found in lists and among other documents', async () => {
  const documents = [
    resource([down]),
    { kind: 'Service', metadata: { name: 'web' } },
    { kind: 'List', items: [resource([{ ...down, alert: 'Listed' }])] },
  ];
  const { rules, skipped } = await fromPrometheus(`---\n${documents.map((each) => dump(each)).join('---\n')}---\n`);
  expect(Object.keys(rules)).toEqual(['Down', 'Listed']);
  expect(skipped).toEqual([{ origin: 'rules.yml: Service web', text: expect.stringContaining('no rule groups') }]);
});

test.each([
  [{ record: 'job:up', expr: 'sum(up)' }, 'recording rule'],
  [{ alert: 'Bad' }, 'expr: is missing'],
  [{ alert: 'Bad', expr: 'up', for: 5 }, 'for: "5" has no unit'],
  [{ alert: 'Bad', expr: 'rate(up[$window])' }, 'variable $window'],
  [{ alert: 'Bad', expr: 'up', labels: ['a'] }, 'labels'],
  ['text', 'not a mapping'],
])('%j is reported and stops no other rule', async (bad, cause) => {
  const { rules, skipped, report } = await fromPrometheus(file([bad, down]));
  expect(Object.keys(rules)).toEqual(['Down']);
  expect(skipped).toHaveLength(1);
  expect(report).toContain(cause);
});

test.each([
  [{ labels: { severity: 'page' } }, { severity: 'critical', labels: { severity: 'page' } }, 'page becomes critical'],
  [{ labels: { severity: 'info' } }, { severity: 'warning', labels: { severity: 'info' } }, 'info becomes warning'],
  [{ labels: { a: 'x', host: '{{ $labels.instance }}' } }, { labels: { a: 'x' } }, 'label host is a template'],
  [{ annotations: { owner: 'me' } }, {}, 'annotation owner is left out'],
  [{ annotations: { runbook: 'restart it' } }, {}, 'annotation runbook is left out'],
  [{ debug: true }, {}, 'key debug is left out'],
  [{ for: '7d' }, { window: '2m', fire_after: 5041 }, 'runs every 2m'],
  [{ expr: 'count(ALERTS) > 9' }, {}, 'reads ALERTS'],
])('difference %# is reported', async (given, expected, remark) => {
  const { rules, report } = await fromPrometheus(file([{ ...down, ...given }]));
  expect(rules.Down).toMatchObject(expected);
  expect(report).toContain(remark);
});

test('a slowed group waits as long as before', async () => {
  const fast = file([{ ...down, for: '2m' }], { interval: '15s' });
  expect((await fromPrometheus(fast)).rules.Down).toMatchObject({ window: '15s', fire_after: 9 });
  expect((await fromPrometheus(fast, { minInterval: 60_000 })).rules.Down).toMatchObject({
    window: '1m',
    fire_after: 3,
  });
});

test('namesakes get the same names in any order', async () => {
  const rules = [
    { alert: 'Disk', expr: 'free < 20', labels: { severity: 'warning' } },
    { alert: 'Disk', expr: 'free < 5', labels: { severity: 'critical' } },
    { alert: 'Load', expr: 'load1 > 9' },
    { alert: 'Load', expr: 'load5 > 9' },
    { alert: 'Disk full: /var', expr: 'free == 0' },
    { alert: '磁盘', expr: 'free < 1' },
  ];
  const { rules: imported } = await fromPrometheus(file(rules));
  expect(Object.keys(imported).join(' ')).toMatch(
    /^Disk-warning Disk-critical Load-\w{6} Load-\w{6} Disk-full-var alert-\w{6}$/,
  );
  expect((await fromPrometheus(file(rules.toReversed()))).rules).toEqual(imported);
});

test('a file as people save it gives the same rules', async () => {
  const clean = dump(file([{ ...down, expr: 'up\n  == 0', for: '5m', labels: { severity: 'critical' } }]));
  const { yaml } = await fromPrometheus(clean);
  for (const saved of [
    `\uFEFF${clean.replaceAll('\n', '\r\n')}`,
    clean.replace('5m', '5 Minutes').replace('critical', 'CRITICAL'),
    clean.replace('for:', 'For:').replace('groups:', 'Groups:').replace('severity:', 'Severity:'),
  ]) {
    expect((await fromPrometheus(saved)).yaml).toBe(yaml);
  }
});

describe('templates', () => {
  test.each([
    ['{{$labels.a}} {{ .Labels.b }} {{ index $labels "c.d" }}', '{{ labels.a }} {{ labels.b }} {{ labels.c.d }}', 0],
    ['{{ $value }} {{ .Value }}', '{{ value }} {{ value }}', 0],
    ['{{ $value | humanizePercentage }} {{ humanize $value }}', '{{ value }} {{ value }}', 2],
    ['{{ $value | printf "%.2f%% of 1|2" }}', '{{ value }}% of 1|2', 1],
    ['{{ printf "%s/%s" $labels.a $labels.b }}', '{{ labels.a }}/{{ labels.b }}', 0],
    ['a  {{- /* why */ -}}  b', 'ab', 0],
    ['down\n  LABELS = {{ $labels }}', 'down', 1],
    ['{{ with $labels.a }}on {{ . }}{{ else }}nowhere{{ end }}!', 'on {{ labels.a }}!', 1],
    ['a {{ range query "up" }}{{ if .Value }}x{{ end }}{{ .Labels.job }}{{ end }} b', 'a … b', 1],
    ['{{ $externalLabels.site }} {{ $labels.__name__ }}', '… …', 2],
    ['{{ "{{" }} name }}', '{ { name }}', 0],
  ])('%s', (template, expected, remarks) => {
    const notes = [];
    expect(convertTemplate(template, (note) => notes.push(note))).toBe(expected);
    expect(notes).toHaveLength(remarks);
  });
});
