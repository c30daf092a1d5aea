import { writeFile } from 'node:fs/promises';
import { html, raw } from 'hono/html';
import { type Chart, drawChart } from '../../api/pages/chart.ts';
import { count } from '../../config/words.ts';
import type { Batch } from '../../domain/batch.ts';
import type { Condition, Job, Rule } from '../../domain/config.ts';
import { InputError } from '../../domain/errors.ts';
import { groupBy } from '../../domain/group.ts';
import { WHOLE_RULE } from '../../domain/series.ts';
import { labelsOf } from '../../domain/series-evidence.ts';
import { formatDuration } from '../../domain/time.ts';
import type { Episode } from '../../replay/backtest/outcome.ts';
import { plotsRatio, Sketch } from '../../replay/backtest/sketch.ts';
import type { Variant } from '../../replay/backtest/variants.ts';
import type { Period } from '../../replay/period.ts';
import { clip, labelsText } from '../cells.ts';
import { FIGURE_TITLES, figureCells, headingOf, INCIDENT_TITLES, incidentCells, type Result } from './backtest.ts';

const SHOWN = { charts: 12, incidents: 200 };

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin-top: 3rem } h3 { font-size: 1rem; margin: 1.5rem 0 0; overflow-wrap: anywhere }
p, th, h3 small { opacity: .75; font-weight: normal } .scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; margin: 1rem 0; font-variant-numeric: tabular-nums }
th { font-size: .75rem; letter-spacing: .04em }
th, td { text-align: left; padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #8884; white-space: nowrap }
td:last-child { white-space: normal }`;

/** One file with no script and nothing to fetch, so that it can be attached to a pull request. */
export class Page {
  private readonly file: string;
  private readonly drawing?: Sketch;

  constructor(file: string, [first]: Variant<Rule | Job>[]) {
    this.file = file;
    this.drawing = first && 'every' in first.owner ? new Sketch(first.owner.condition) : undefined;
  }

  readonly sketch = (batch: Batch, windows: Period): void => this.drawing?.add(batch, windows);

  async write(results: [Result, ...Result[]]): Promise<void> {
    const [first] = results;
    const page = html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Backtest of ${first.owner.name}</title><style>${raw(STYLE)}</style></head><body><main>
<h1>Backtest of ${first.owner.name}</h1><p>${headingOf(first)}</p>
${table(
  ['SETTING', ...FIGURE_TITLES],
  results.map((result) => [result.title, ...figureCells(result)]),
)}
${results.map((result) => this.section(result, first))}
</main></body></html>`;
    await writeFile(this.file, String(page)).catch(({ code }: NodeJS.ErrnoException) => {
      throw new InputError(`--html ${this.file} cannot be written (${code}); name a file in a folder that exists`);
    });
  }

  private section(result: Result, drawn: Result): unknown {
    const { owner, outcome, title } = result;
    const latest = outcome.episodes.slice(-SHOWN.incidents);
    const readOf = (each: Rule | Job): unknown => 'every' in each && `${each.source} ${each.window}`;
    return html`<h2>${title}</h2>
      ${readOf(owner) === readOf(drawn.owner) ? this.charts(result) : html`<p>It reads other data than ${drawn.title}, so it has no chart.</p>`}
      ${latest.length < outcome.episodes.length && html`<p>The latest ${latest.length} incidents.</p>`}
      ${
        latest.length === 0
          ? html`<p>It would have opened no incident.</p>`
          : table(
              INCIDENT_TITLES,
              latest.map((episode) => incidentCells(episode, outcome)),
            )
      }`;
  }

  private charts({ owner, outcome }: Result): unknown {
    const { drawing } = this;
    const { from, to, episodes, gaps } = outcome;
    const spansOf = (own: Episode[]): Chart['spans'] =>
      own.map(({ openedAt, resolvedAt = to, summary }) => ({ from: openedAt, to: resolvedAt, label: summary }));
    const frame = { from, to, voids: gaps.map((gap) => ({ ...gap, label: 'not judged' })) };
    if (!drawing || !('every' in owner))
      return raw(drawChart({ ...frame, title: 'Incidents', series: [], spans: spansOf(episodes), format: () => '' }));

    const bySeries = groupBy(episodes, ({ subject }) => subject.slice(0, subject.lastIndexOf(' ')));
    const countOf = (key: string): number => bySeries.get(key)?.length ?? 0;
    const keys = [...drawing.series.keys()].sort((a, b) => countOf(b) - countOf(a) || (a < b ? -1 : 1));
    const charts = keys.slice(0, SHOWN.charts).map((key) => {
      const name = clip(labelsText(labelsOf(key)), 200) || owner.name;
      const points = Array.from(drawing.series.get(key) ?? [], (value, n) => ({
        at: drawing.from + n * drawing.step,
        value,
      }));
      const spans = spansOf([...(bySeries.get(key) ?? []), ...(bySeries.get(WHOLE_RULE) ?? [])]);
      const chart = { ...frame, title: name, series: [{ name, points }], step: drawing.step, spans };
      return html`<h3>${name} <small>${count(countOf(key), 'incident')}</small></h3>
        ${raw(drawChart({ ...chart, thresholds: thresholdsOf(owner) }))}`;
    });
    return html`<p>${charts.length} of ${keys.length} series, most incidents first. Incidents are shaded.
      ${drawing.step > owner.every && `Each point is the worst window of ${formatDuration(drawing.step)}.`}</p>${charts}`;
  }
}

function thresholdsOf({ condition, critical }: Rule): Chart['thresholds'] {
  const lineOf = (each: Condition, prefix: string): { value: number; label: string }[] => {
    if (each.kind === 'expression') return [];
    if (each.kind === 'threshold') return [{ value: each.limit, label: `${prefix}${each.direction} ${each.limit}` }];
    const [key, value] = plotsRatio(condition) ? ['min_ratio', each.minRatio] : ['min_failures', each.minFailures];
    return value === undefined ? [] : [{ value, label: `${prefix}${key} ${value}` }];
  };
  return [...lineOf(condition, ''), ...(critical ? lineOf(critical.condition, 'critical: ') : [])];
}

function table(titles: string[], rows: string[][]): unknown {
  return html`<div class="scroll"><table><tr>${titles.map((title) => html`<th>${title}</th>`)}</tr>
    ${rows.map((row) => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`)}</table></div>`;
}
