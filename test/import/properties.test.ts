import fc from 'fast-check';
import { expect, test } from 'vitest';
import { convertTemplate } from '../../lib/config/import/go-template.ts';
import { cronFromOnCalendar } from '../../lib/config/import/on-calendar.ts';
import { protectWindow } from '../../lib/config/import/promql.ts';
import { parseSchedule } from '../../lib/domain/schedule.ts';
import { unknownPlaceholders } from '../../lib/domain/template.ts';
import { fromCrontab, fromHealthchecks, fromPrometheus } from './support.ts';

const check = (numRuns, ...parts) => fc.assert(fc.asyncProperty(...parts), { seed: 3, numRuns });
const textOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 14 });

test('any annotation becomes one line that holds only placeholders that Tocsin knows', () => {
  const actions = ['{{ $value }}', '{{ $labels.a }}', '{{ "{" }}', '{{ if $labels.a }}', '{{ end }}', '{{/* */}}'];
  const template = textOf(
    ...actions,
    '{{',
    '}}',
    '{',
    '}',
    '{{- ',
    ' -}}',
    'x',
    ' ',
    '\n',
    '"',
    '|',
    'printf ',
    '"%s"',
  );
  return check(3000, template, async (text) => {
    const converted = convertTemplate(text, () => {});
    expect([converted.includes('\n'), unknownPlaceholders(converted)]).toEqual([false, []]);
  });
});

test('a string in a query keeps its meaning, and holds nothing that Tocsin would fill in', () => {
  const value = textOf('$window', '$', '{window}', 'window', '\\', '"', "'", '#', 'a');
  return check(1000, value, fc.boolean(), async (text, raw) => {
    const query = protectWindow(raw ? `\`${text}\`` : JSON.stringify(text));
    const unescaped = query.replace(/\\(x24|.)/g, (whole, code) => (code === 'x24' ? '$' : whole));
    expect(query).not.toMatch(/\$\{?window/);
    expect(query.startsWith('`') ? query.slice(1, -1) : JSON.parse(unescaped)).toBe(text);
  });
});

test('any label value survives being written and loaded', () => {
  const value = textOf(...'a1 .:#"\'\\\n\r\t-~[}é\u00a0\u0085\u2028\u202e\ufeff\0', 'null', 'no', '...', '---').filter(
    Boolean,
  );
  return check(300, value, async (text) => {
    const rules = ['A', 'B'].map((alert) => ({ alert, expr: 'up', labels: { x: text } }));
    const { config } = await fromPrometheus(JSON.stringify({ groups: [{ rules }] }).replace(/[^ -~]/g, escaped));
    expect([config.rules.A.labels, config.rules.B.labels]).toEqual([{ x: text }, { x: text }]);
  });
});

const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

test('every crontab entry is imported or reported', () => {
  const start = fc.constantFrom('* * * * * ', '@daily ', '0 2 * * ', '61 * * * * ', '@', '-');
  const line = fc.tuple(start, textOf(...' \t"\'%\\;&|$(){}*/.é', 'root ', 'sh ', 'x', 'tocsin exec a '));
  return check(300, fc.array(line, { maxLength: 5 }), fc.constantFrom('user', 'system'), async (lines, format) => {
    const { config, skipped } = await fromCrontab(lines.map((parts) => parts.join('')).join('\n'), { format });
    expect(Object.keys(config.jobs).length + skipped.length).toBe(lines.length);
  });
});

test('every check is imported or reported, whatever its fields hold', () => {
  const key = fc.constantFrom('name', 'slug', 'tags', 'desc', 'schedule', 'tz', 'timeout', 'grace', 'uuid');
  const value = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.string({ unit: 'binary' }));
  return check(300, key, value, async (field, given) => {
    const { config, skipped } = await fromHealthchecks([{ slug: 'a', timeout: 60, grace: 60, [field]: given }]);
    expect(Object.keys(config.jobs).length + Math.min(skipped.length, 1)).toBe(1);
  });
});

test('an OnCalendar time of day and weekday come due when they say', () => {
  const days = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];
  return check(200, fc.nat(6), fc.nat(23), fc.nat(59), async (day, hour, minute) => {
    const { schedule } = cronFromOnCalendar(`${days[day]} *-*-* ${hour}:${String(minute).padStart(2, '0')}:00`);
    const due = new Date(parseSchedule(schedule, 'UTC').next(Date.UTC(2027, 0)));
    expect([due.getUTCDay(), due.getUTCHours(), due.getUTCMinutes()]).toEqual([day, hour, minute]);
  });
});
