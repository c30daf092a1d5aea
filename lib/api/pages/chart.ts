import { html } from 'hono/html';
import { oneLine } from '../../channels/text.ts';
import { DAY, HOUR, iso, MINUTE, SECOND } from '../../domain/time.ts';
import type { Html } from './parts.ts';

/** Null or NaN is a gap. An infinity is drawn at the edge. `bad` points are marked by shape as well as colour. */
export interface ChartPoint {
  at: number;
  value: number | null;
  bad?: boolean;
}

export interface ChartSpan {
  from: number;
  to: number;
  label: string;
}

export interface Chart {
  /** What it shows, for those who cannot see it. */
  title: string;
  /** Each in order of time. */
  series: { name: string; points: ChartPoint[] }[];
  /** The time between windows. The line breaks between points that are further apart. */
  step?: number;
  thresholds?: { value: number; label: string }[];
  /** Incidents, which are shaded. */
  spans?: ChartSpan[];
  /** Times of which nothing is shown, which are greyed and say why. */
  voids?: ChartSpan[];
  /** The time axis covers these as well as the points. */
  from?: number;
  to?: number;
  format?(value: number): string;
}

type Scale = (value: number) => number;

const [HEIGHT, TOP, BOTTOM] = [210, 22, 184];
/** In percent of the width. */
const [LEFT, RIGHT] = [11, 98.5];
const MOST_DOTS = 90;
/** Each can be seen on white and on near-black. */
const LINES = ['#3f7fd6', '#9a66d6', '#1d9a8b', '#b5832a', '#c95f9c', '#708496'];
const ALARM = '#e0503f';
const TIME_STEPS = [
  ...[1, 5, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 4, 7, 14, 30, 90, 365].map((n) => n * DAY),
];

const round = (value: number): number => Math.round(value * 100) / 100;

export function compact(value: number): string {
  if (!Number.isFinite(value)) return value > 0 ? '+Inf' : '-Inf';
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(1);
  const power = size < 1e4 ? 0 : Math.floor(Math.log10(size) / 3);
  return `${Number((value / 1000 ** power).toPrecision(4))}${['', 'k', 'M', 'G', 'T'][power]}`;
}

/**
 * An `<svg>` that needs no stylesheet or script, and takes its text colour from around it. It fills the width that it
 * is given: positions across are percentages, so that text stays the same size on a phone. Times are in UTC.
 */
export function drawChart(chart: Chart): string {
  const { series, thresholds = [], spans = [], voids = [], format = compact } = chart;
  const points = series.flatMap((each) => each.points);
  const [first, last] = extent([...points.map(({ at }) => at), chart.from, chart.to]);
  const margin = first === last ? (chart.step ?? MINUTE) : 0;
  const [from, to] = [first - margin, last + margin];
  const levels = levelsFor([...points, ...thresholds].map(({ value }) => value));
  const x = scale(from, to, LEFT, RIGHT);
  const y = scale(levels[0] ?? 0, levels.at(-1) ?? 1, BOTTOM, TOP);

  const band = (span: ChartSpan, fill: string) =>
    span.to >= from &&
    span.from <= to &&
    html`<rect x="${x(span.from)}%" width="${Math.max(0.3, round(x(span.to) - x(span.from)))}%" y="${TOP}"
      height="${BOTTOM - TOP}" fill="${fill}" opacity=".11"><title>${oneLine(span.label)}</title></rect>`;
  const caption = (span: ChartSpan) =>
    x(span.to) - x(span.from) > 1.5 * span.label.length &&
    html`<text x="${x((span.from + span.to) / 2)}%" y="${BOTTOM - 8}" text-anchor="middle" opacity=".75">${span.label}</text>`;

  return String(html`<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" aria-label="${oneLine(chart.title)}"
    width="100%" height="${HEIGHT}" font-family="system-ui, sans-serif" font-size="12" fill="currentColor">
    ${spans.map((span) => band(span, ALARM))}
    ${voids.map((span) => [band(span, 'currentColor'), caption(span)])}
    ${levels.map(
      (level) => html`<line x2="100%" y1="${y(level)}" y2="${y(level)}" stroke="currentColor" opacity=".13"/>
        <text y="${y(level) - 4}" opacity=".75">${format(level)}</text>`,
    )}
    ${timeTicks(from, to).map(({ at, label }) => {
      const anchor = x(at) > 93 ? 'end' : 'middle';
      return html`<line x1="${x(at)}%" x2="${x(at)}%" y1="${BOTTOM}" y2="${BOTTOM + 5}" stroke="currentColor" opacity=".4"/>
        <text x="${x(at)}%" y="${HEIGHT - 7}" text-anchor="${anchor}" opacity=".75">${label}</text>`;
    })}
    ${series.map((each, index) => drawSeries(chart, each, LINES[index % LINES.length] ?? '', points.length, x, y))}
    ${drawThresholds(thresholds, y)}
  </svg>`);
}

function drawThresholds(thresholds: NonNullable<Chart['thresholds']>, y: Scale): Html[] {
  return thresholds.map(({ value, label }) => {
    const level = y(value);
    // A label goes over the start of its line, where all was still well, unless higher lines leave it no room.
    const crowding = thresholds.filter((other) => other.value > value && level - y(other.value) < 18).length;
    const [across, anchor, down] = crowding > 0 ? [100, 'end', 14 * crowding] : [LEFT, 'start', -5];
    return html`<line class="threshold" x1="${LEFT}%" x2="100%" y1="${level}" y2="${level}" stroke="${ALARM}" stroke-dasharray="5 4"/>
      <text x="${across}%" y="${level + down}" text-anchor="${anchor}">${oneLine(label)}</text>`;
  });
}

function drawSeries(
  chart: Chart,
  series: Chart['series'][number],
  colour: string,
  total: number,
  x: Scale,
  y: Scale,
): Html {
  const { step = Number.POSITIVE_INFINITY, format = compact } = chart;
  const stretches: { at: number; value: number; bad?: boolean }[][] = [];
  let previous: number | undefined;
  for (const { at, value, bad } of series.points) {
    const known = value !== null && !Number.isNaN(value);
    if (known && (previous === undefined || at - previous > step)) stretches.push([]);
    if (known) stretches.at(-1)?.push({ at, value, bad });
    previous = known ? at : undefined;
  }
  const path = stretches.map((each) => `M${each.map(({ at, value }) => `${x(at)} ${y(value)}`).join('L')}`).join('');
  // A point with no neighbour has no line to show it.
  const dots = stretches.filter(({ length }) => total <= MOST_DOTS || length === 1).flat();
  return html`<svg viewBox="0 0 100 ${HEIGHT}" preserveAspectRatio="none"><path class="line" d="${path}" fill="none"
      stroke="${colour}" stroke-width="2" stroke-linejoin="round" vector-effect="non-scaling-stroke"
      ><title>${oneLine(series.name)}</title></path></svg>
    ${dots.map(
      ({ at, value, bad }) => html`<svg x="${x(at)}%" y="${y(value)}" overflow="visible">
        <title>${format(value)} at ${iso(at).slice(0, 19).replace('T', ' ')} UTC</title>
        ${bad ? html`<path d="M0-4.5 4.5 0 0 4.5-4.5 0z" fill="${ALARM}"/>` : html`<circle r="2.5" fill="${colour}"/>`}
      </svg>`,
    )}`;
}

function scale(low: number, high: number, start: number, end: number): Scale {
  return (value) =>
    round(start + Math.min(1, Math.max(0, (value / 2 - low / 2) / (high / 2 - low / 2))) * (end - start));
}

function extent(values: (number | null | undefined)[]): [low: number, high: number] {
  const finite = values.filter((value): value is number => Number.isFinite(value));
  if (finite.length === 0) return [0, 0];
  return [finite.reduce((a, b) => Math.min(a, b)), finite.reduce((a, b) => Math.max(a, b))];
}

/** Round values for the grid. They start from zero, unless that would flatten a narrow band such as 99.5 to 100. */
function levelsFor(values: (number | null)[]): number[] {
  const [least, most] = extent(values);
  const narrow = most > least && least > 0.8 * most;
  const low = narrow ? least : Math.min(0, least);
  const high = most > low ? most : low + (Math.abs(low) || 1);
  const rough = high / 4 - low / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10);
  const start = Math.floor(low / step);
  const levels = Array.from({ length: Math.ceil(high / step) - start + 1 }, (_, n) => (start + n) * step);
  return levels.length > 1 && levels.every(Number.isFinite) ? levels : [low, high];
}

function timeTicks(from: number, to: number): { at: number; label: string }[] {
  const step = TIME_STEPS.find((each) => (to - from) / each < 5) ?? (to - from) / 4;
  const start = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - start + 1 }, (_, n) => {
    const at = (start + n) * step;
    const day = new Date(at).toUTCString().slice(5, 11).replace(/^0/, '');
    return { at, label: step >= HOUR && at % DAY === 0 ? day : iso(at).slice(11, step < MINUTE ? 19 : 16) };
  });
}
