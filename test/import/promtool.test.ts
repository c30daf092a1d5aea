import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { folderWith } from '../config/support.ts';
import { at, connect, iso, MINUTE } from '../providers/kit.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { lacks, tool } from '../support/tools.ts';
import { fromPrometheus } from './support.ts';

const CLI = join(import.meta.dirname, '../../bin/tocsin.ts');
const END = 60;
const minutes = Array.from({ length: END + 1 }, (_, minute) => minute);

/** A sample each minute: `#` is high, `.` is low, and `_` is none. Prometheus looks back 5m across a gap. */
const WRITTEN = {
  steady: '...############...........',
  'from-the-start': '##########.......',
  blips: '..#..##..###..####..#####..######..#######......',
  dips: '.########.###..###...###....###.....########.......',
  'short-gap': '..###__#####___###.......',
  'gap-while-pending': '..#________#########.......',
  'gap-while-firing': '..########______________########.......',
  vanishes: '..#########',
};
const stretch = fc.tuple(fc.constantFrom(...'##._'), fc.integer({ min: 1, max: 8 }));
const drawn = fc
  .sample(fc.array(stretch, { minLength: 10, maxLength: 10 }), { seed: 5, numRuns: 12 })
  .map((stretches, index) => [`drawn-${index}`, stretches.map(([mark, length]) => mark.repeat(length)).join('')]);
const QUEUES = [...Object.entries(WRITTEN), ...drawn].map(([queue, marks]) => ({
  queue,
  values: [...marks.slice(0, END)].map((mark) => ({ '#': 200, '.': 1 })[mark]),
}));

const RULES = [
  { alert: 'AtOnce', expr: 'depth > 100' },
  { alert: 'For', expr: 'depth > 100', for: '5m' },
  { alert: 'ForBetweenEvaluations', expr: 'depth > 100', for: '100s' },
  { alert: 'Keep', expr: 'depth > 100', keep_firing_for: '3m' },
  { alert: 'ForAndKeep', expr: 'depth > 100', for: '2m', keep_firing_for: '150s' },
  // No sample lies on this range's edge, which Prometheus 2 includes and 3 does not.
  { alert: 'Average', expr: 'avg_over_time(depth[200s]) > 100', for: '1m' },
  { alert: 'Absent', expr: 'absent(depth{queue="gap-while-firing"})', for: '3m' },
];

/** Reads each imported query from Prometheus, and plays the replies through `tocsin test`. */
async function transitionsOf(ruleFile, url) {
  const { yaml, config } = await fromPrometheus(ruleFile, { url });
  const source = connect('prometheus', { url });
  const timeline = [];
  for (const { name, queries, every, window } of Object.values(config.rules)) {
    const { series } = await source.read({ query: queries.value[0], first: at(0), last: at(END), step: every, window });
    for (const { labels, values } of series) {
      for (const [index, value] of values.entries()) {
        if (value !== undefined) timeline.push({ at: iso((index * every) / MINUTE), rule: name, labels, value });
      }
    }
  }
  const fixture = JSON.stringify({ config: 'tocsin.yaml', start: iso(0), until: iso(END), timeline });
  const cwd = folderWith({ 'tocsin.yaml': yaml, 'fixture.yaml': fixture });
  const played = spawnSync(process.execPath, [CLI, 'test', 'fixture.yaml', '--json'], { cwd, encoding: 'utf8' });
  expect(played.status, played.stderr).toBe(0);
  return JSON.parse(played.stdout);
}

function openAt(transitions, alert, minute) {
  const open = new Map();
  for (const { id, type, rule, labels, at: time } of transitions) {
    if (rule !== alert || Date.parse(time) > at(minute)) continue;
    if (type === 'resolved') open.delete(id);
    else open.set(id, labels);
  }
  return [...open.values()];
}

/** Asks promtool whether, at every minute, exactly the series with an open incident are firing. */
function askPromtool(ruleFile, interval, transitions) {
  const input = QUEUES.map(({ queue, values }) => ({
    series: `depth{queue="${queue}"}`,
    values: values.map((value) => value ?? '_').join(' '),
  }));
  const claims = RULES.flatMap(({ alert }) =>
    minutes.map((minute) => ({
      eval_time: `${minute}m`,
      alertname: alert,
      exp_alerts: openAt(transitions, alert, minute).map((labels) => ({ exp_labels: labels })),
    })),
  );
  const tests = [{ interval: '1m', input_series: input, alert_rule_test: claims }];
  const cwd = folderWith({ 'rules.yml': dump(ruleFile) });
  writeFileSync(
    join(cwd, 'test.yml'),
    JSON.stringify({ rule_files: ['rules.yml'], evaluation_interval: interval, tests }),
  );
  const { status, stdout, stderr } = spawnSync(tool('promtool'), ['test', 'rules', 'test.yml'], {
    cwd,
    encoding: 'utf8',
  });
  return { status, output: stdout + stderr };
}

describe.skipIf(lacks('prometheus', 'promtool'))('imported rules', () => {
  let server = { url: '', stop() {} };
  beforeAll(async () => {
    const series = QUEUES.map(({ queue, values }) => ({
      name: 'depth',
      labels: { queue },
      samples: values.map((value, minute) => [at(minute), value]).filter(([, value]) => value !== undefined),
    }));
    server = await startPrometheus({ series });
  });
  afterAll(() => server.stop());

  test.each(['1m', '2m', '30s'])(
    'fire and resolve in the minute that promtool says, evaluated every %s',
    async (interval) => {
      const ruleFile = { groups: [{ name: 'queues', interval, rules: RULES }] };
      const transitions = await transitionsOf(ruleFile, server.url);
      const kinds = new Set(transitions.map(({ rule, type, reason }) => `${rule} ${type} ${reason}`));
      expect(kinds).toEqual(
        new Set(RULES.flatMap(({ alert }) => [`${alert} opened breach`, `${alert} resolved breach`])),
      );
      const { status, output } = askPromtool(ruleFile, interval, transitions);
      expect(status, output).toBe(0);

      // The comparison can fail: one transition a minute late is noticed.
      const [first, ...rest] = transitions;
      const late = { ...first, at: new Date(Date.parse(first.at) + MINUTE).toISOString() };
      expect(askPromtool(ruleFile, interval, [late, ...rest]).output).toContain(`alertname: ${first.rule}`);
    },
  );
});
