import { count } from '../../config/words.ts';
import type { Job, Rule } from '../../domain/config.ts';
import { groupBy } from '../../domain/group.ts';
import { formatDuration, iso, isoOrNull, roughly } from '../../domain/time.ts';
import { type Episode, type Figures, flapTime, lengthOf, type Outcome } from '../../replay/backtest/outcome.ts';
import type { Variant } from '../../replay/backtest/variants.ts';
import { clip, clockTime, labelsText } from '../cells.ts';
import { type Cell, type Painted, paint, print, printTable } from '../output.ts';

export interface Result extends Variant<Rule | Job> {
  outcome: Outcome;
  figures: Figures;
}

const SHOWN = { rows: 12, incidents: 20, gaps: 3, columns: 56 };

/** From the mildest, which any later one covers in a column of the timeline. */
const MARKS = [
  { mark: '·', style: 'dim', meaning: 'quiet' },
  { mark: '?', style: 'magenta', meaning: 'unknown' },
  { mark: '░', style: 'cyan', meaning: 'no data' },
  { mark: '▄', style: 'yellow', meaning: 'warning' },
  { mark: '█', style: 'red', meaning: 'critical' },
] as const;

export function jsonOf({ edits, outcome, figures }: Result): object {
  return {
    set: edits,
    since: iso(outcome.from),
    until: iso(outcome.to),
    incidents: outcome.episodes.map((episode) => ({
      labels: episode.labels,
      reason: episode.reason,
      opened_at: iso(episode.openedAt),
      resolved_at: isoOrNull(episode.resolvedAt),
      resolution: episode.resolution ?? null,
      severity: episode.severity,
      duration_ms: lengthOf(episode, outcome),
      summary: episode.summary,
    })),
    pages: figures.pages,
    pages_per_day: Number(figures.pagesPerDay.toFixed(2)),
    flaps: figures.flaps,
    open_ms: figures.open,
    no_data_ms: outcome.withoutData,
    gaps: outcome.gaps.map(({ from, to, cause }) => ({ from: iso(from), to: iso(to), cause })),
  };
}

export function headingOf({ owner, outcome }: Result): string {
  const { from, to, judged, series } = outcome;
  const what =
    'every' in owner
      ? `${count(judged, 'window')}, one every ${formatDuration(owner.every)}, of ${series} series`
      : count(judged, 'recorded run');
  return `${clockTime(from)} to ${clockTime(to)} UTC: ${what}`;
}

export const FIGURE_TITLES = ['INCIDENTS', 'PAGES A DAY', 'FLAPS', 'OPEN', 'MEDIAN', 'LONGEST', 'NO DATA'];

export function figureCells({ outcome, figures }: Result): string[] {
  const times = [figures.open, figures.median, figures.longest, outcome.withoutData];
  const counts = [outcome.episodes.length, figures.pagesPerDay.toFixed(1), figures.flaps];
  return [...counts.map(String), ...times.map((time) => (time > 0 ? roughly(time) : '-'))];
}

export const INCIDENT_TITLES = ['OPENED', 'LASTED', 'SEVERITY', 'REASON', 'FIRST MESSAGE'];

export function incidentCells(episode: Episode, outcome: Outcome): string[] {
  const { openedAt, resolution = 'still open', severity, reason, summary } = episode;
  const length = roughly(lengthOf(episode, outcome)) + (resolution === 'recovered' ? '' : `, ${resolution}`);
  return [clockTime(openedAt), length, severity, reason, summary];
}

export function printResults(results: [Result, ...Result[]]): void {
  const [first] = results;
  const edited = results.length === 1 && Object.keys(first.edits).length > 0 ? ` with ${first.title}` : '';
  print(paint('bold', `${first.owner.name}${edited}`), paint('dim', headingOf(first)));
  print();
  if (results.length === 1) printOne(first);
  else {
    printTable(
      ['SETTING', ...FIGURE_TITLES],
      results.map((result) => [result.title, ...figureCells(result)]),
    );
    printTimeline(results.map(({ title, outcome }) => [title, outcome]));
  }
  const { gaps } = first.outcome;
  if (gaps.length > 0) print();
  for (const { from, to, cause } of gaps.slice(0, SHOWN.gaps))
    print(paint('magenta', 'Not judged:'), `${clockTime(from)} to ${clockTime(to)}, ${cause}`);
  if (gaps.length > SHOWN.gaps) print(`… and ${count(gaps.length - SHOWN.gaps, 'more gap')}; --json lists all.`);
}

function printOne({ owner, outcome, figures }: Result): void {
  const { episodes, withoutData } = outcome;
  const { pages, pagesPerDay, flaps, open, median, longest } = figures;
  const line = (title: string, text: string): void => print(paint('dim', title.padEnd(10)), text);
  const where = outcome.gaps.length > 0 ? ' in what could be judged' : '';
  if (episodes.length === 0) print(paint('green', `It would have opened no incident${where}.`));
  else {
    line(
      'Incidents',
      `${episodes.length}, open for ${roughly(open)} (median ${roughly(median)}, longest ${roughly(longest)})`,
    );
    line('Pages', `${pages}, or ${pagesPerDay.toFixed(1)} a day`);
    line(
      'Flaps',
      flaps > 0 ? `${flaps}, each within ${formatDuration(flapTime(owner))} of the last one's end` : 'none',
    );
  }
  if ('every' in owner && owner.condition.kind !== 'expression')
    line('No data', withoutData > 0 ? `${roughly(withoutData)} in which no series reported` : 'none');
  if (episodes.length === 0) return;

  const nameOf = ({ labels }: Episode): string => {
    const own = Object.entries(labels).filter(([name]) => !Object.hasOwn(owner.labels, name));
    return clip(labelsText(Object.fromEntries(own)), 40) || owner.name;
  };
  const series = [...groupBy(episodes, nameOf)].sort((a, b) => b[1].length - a[1].length);
  const rows = series.slice(0, series.length > SHOWN.rows ? SHOWN.rows - 1 : undefined);
  const rest = series.slice(rows.length);
  if (rest.length > 0) rows.push([`${rest.length} more series`, rest.flatMap(([, own]) => own)]);
  printTimeline(rows.map(([name, own]) => [name, { ...outcome, episodes: own }]));

  print();
  const latest = episodes.slice(-SHOWN.incidents);
  printTable(
    INCIDENT_TITLES,
    latest.map((episode) => incidentCells(episode, outcome)),
  );
  if (latest.length < episodes.length)
    print(paint('dim', `The latest ${latest.length} of ${episodes.length}; --json lists all.`));
}

function printTimeline(rows: [string, Outcome][]): void {
  const { from = 0, to = 0 } = rows[0]?.[1] ?? {};
  const [left, right] = [clockTime(from), clockTime(to)];
  const strips = rows.map(([, outcome]) => stripOf(outcome));
  print();
  printTable(
    ['', left + right.padStart(SHOWN.columns - left.length), ''],
    rows.map(([name, { episodes }], row): Cell[] => [name, joined(strips[row] ?? []), episodes.length]),
  );
  const used = MARKS.filter((_, rank) => rank > 0 && strips.some((strip) => strip.includes(rank)));
  const legend = used.flatMap(({ mark, style, meaning }) => [paint(style, mark), paint('dim', `${meaning} `)]);
  print(...legend, paint('dim', `one column is ${roughly((to - from) / SHOWN.columns)}`));
}

/** For each column, the rank of its mark. */
function stripOf({ from, to, episodes, gaps }: Outcome): number[] {
  const strip = new Array<number>(SHOWN.columns).fill(0);
  const columnOf = (time: number): number =>
    Math.min(SHOWN.columns - 1, Math.floor(((time - from) / Math.max(1, to - from)) * SHOWN.columns));
  const mark = (start: number, end: number, rank: number): void => {
    for (let column = columnOf(start); column <= columnOf(end); column++)
      strip[column] = Math.max(strip[column] ?? 0, rank);
  };
  for (const gap of gaps) mark(gap.from, gap.to, 1);
  for (const { openedAt, resolvedAt = to, reason, severity } of episodes)
    mark(openedAt, Math.max(openedAt, resolvedAt - 1), reason === 'no_data' ? 2 : severity === 'warning' ? 3 : 4);
  return strip;
}

function joined(strip: number[]): Painted {
  const marks = strip.map((rank) => MARKS[rank] ?? MARKS[0]);
  return { painted: marks.map(({ mark, style }) => paint(style, mark).painted).join('') };
}
