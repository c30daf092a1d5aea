import { html, raw } from 'hono/html';
import type { Condition, Rule } from '../../domain/config.ts';
import { latestWindow } from '../../domain/cursor.ts';
import { type Point, TRAIL } from '../../domain/series.ts';
import { MINUTE } from '../../domain/time.ts';
import type { Story } from '../../store/incidents.ts';
import { type Chart, type ChartSpan, compact, drawChart } from './chart.ts';
import type { Html } from './parts.ts';

/** An incident's windows against its thresholds. */

interface Measure extends Pick<Chart, 'title' | 'thresholds' | 'format'> {
  of(point: Point): number | null;
}

export function figure(chart: Chart, caption?: string): Html {
  return html`<figure><figcaption>${chart.title} <small>${caption}</small></figcaption>${raw(drawChart(chart))}</figure>`;
}

function numberOf(measure: number | string | null | undefined): number {
  return typeof measure === 'string' ? Number(measure.replace('Inf', 'Infinity')) : (measure ?? Number.NaN);
}

export function seriesCharts(story: Story, rule: Rule | undefined, now: number): Html[] {
  const { trail = [], firstSeen, resolvedAt } = story;
  const ends = trail.map(([end]) => end);
  const last = ends.at(-1);
  if (last === undefined) return [];
  // An edited rule's limits are not those that these windows were judged by.
  const judge = rule?.hash === story.ruleHash ? rule : undefined;
  const distances = ends.slice(1).map((end, index) => end - (ends[index] ?? 0));
  const step = judge?.every ?? (distances.length > 0 ? Math.min(...distances) : (rule?.every ?? MINUTE));
  // Between the last window and a close by hand lie windows that had not settled, which is no silence.
  const to = Math.max(last, rule ? latestWindow(rule, resolvedAt ?? now) : last);
  const silence = rule?.condition.kind === 'expression' ? 'no match' : 'no data';

  // A full trail has dropped the windows that came after its head.
  const cut = trail.length >= TRAIL.most && (ends[TRAIL.head] ?? 0) - (ends[TRAIL.head - 1] ?? 0) > step;
  const stretches = cut
    ? [
        { points: trail.slice(TRAIL.head), until: to, caption: 'latest windows' },
        { points: trail.slice(0, TRAIL.head), until: ends[TRAIL.head - 1] ?? to, caption: 'first windows' },
      ]
    : [{ points: trail, until: to, caption: 'by window' }];

  return stretches.flatMap(({ points, until, caption }) =>
    measuresOf(story, judge).flatMap(({ of, ...measure }) => {
      const plotted = points.map((point) => ({ at: point[0], value: of(point), bad: point[1] === 'breach' }));
      if (plotted.every(({ value }) => value === null || Number.isNaN(value))) return [];
      const chart = {
        ...measure,
        series: [{ name: story.name, points: plotted }],
        step,
        to: until,
        // Grey marks the silence itself.
        spans: story.slot === 'breach' ? [{ from: firstSeen, to, label: 'This incident' }] : [],
        voids: voidsIn(points, step, until, silence),
      };
      return [figure(chart, `${caption}, UTC${chart.voids.length > 0 ? `; grey is ${silence}` : ''}`)];
    }),
  );
}

function voidsIn(points: Point[], step: number, until: number, label: string): ChartSpan[] {
  return points.flatMap(([end], index) => {
    const next = points[index + 1]?.[0];
    // The newest window may simply not have been judged yet.
    if ((next ?? until) - end <= step) return [];
    return [{ from: end + step / 2, to: next ? next - step / 2 : until, label }];
  });
}

function measuresOf({ evidence, events, trail = [] }: Story, rule: Rule | undefined): Measure[] {
  const conditions = { fires: rule?.condition, critical: rule?.critical?.condition };
  const lines = (limitOf: (condition: Condition) => number | undefined, side: string, format = compact) =>
    Object.entries(conditions)
      .map(([name, condition]) => ({ name, value: condition && limitOf(condition) }))
      .filter(({ value }, index, all) => index === all.findIndex((other) => other.value === value))
      .flatMap(({ name, value }) => (value === undefined ? [] : { value, label: `${name} ${side} ${format(value)}` }));

  if (trail.every(([, , , attempted]) => attempted === undefined)) {
    const { above, below } = { ...events[0]?.evidence, ...evidence };
    const known = rule?.condition.kind === 'threshold' ? rule.condition : undefined;
    const side = known?.direction ?? (above === undefined ? 'below' : 'above');
    const then = above ?? below;
    const thresholds = lines((each) => (each.kind === 'threshold' ? each.limit : undefined), side);
    if (!known && then !== undefined) thresholds.push({ value: then, label: `fired ${side} ${compact(then)}` });
    if (known && known.clearAt !== known.limit)
      thresholds.push({ value: known.clearAt, label: `clears at ${compact(known.clearAt)}` });
    return [{ title: 'Value', thresholds, of: ([, , value]) => numberOf(value) }];
  }

  const failed = ([, , value, attempted]: Point): number => numberOf(value ?? (attempted === undefined ? null : 0));
  const percent = (ratio: number): string => `${compact(ratio * 100)}%`;
  const counts = lines((each) => (each.kind === 'failures' ? each.minFailures : undefined), 'from');
  const ratios = lines((each) => (each.kind === 'failures' ? each.minRatio : undefined), 'from', percent);
  const byCount: Measure = { title: 'Failures', thresholds: counts, of: failed };
  const byRatio: Measure = {
    title: 'Share that failed',
    thresholds: ratios,
    format: percent,
    of: (point) => failed(point) / numberOf(point[3]),
  };
  if (ratios.length === 0) return [byCount];
  return counts.length === 0 ? [byRatio] : [byCount, byRatio];
}
