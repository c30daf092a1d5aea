import { count } from '../../config/words.ts';
import { differencesOf, writtenRule } from '../../config/written.ts';
import type { Rule } from '../../domain/config.ts';
import type { Point } from '../../domain/series.ts';
import { iso, isoOrNull } from '../../domain/time.ts';
import type { Compared, Report } from '../../replay/compare.ts';
import type { Disagreement } from '../../replay/disagreements.ts';
import { clip, clockTime, labelsText, stateCell } from '../cells.ts';
import { type Cell, paint, print, printTable } from '../output.ts';

const SHOWN = { disagreements: 8, first: 4, last: 2 };

export function jsonOf({ titles, against, rules, alone, agreed }: Report): object {
  const keys = against ? (['this', 'other'] as const) : (['active', 'candidate'] as const);
  const sides = (values: unknown[]): object => ({ [keys[0]]: values[0] ?? null, [keys[1]]: values[1] ?? null });
  const evidenceOf = (rule: Rule, [, verdict, value, attempted]: Point): object =>
    rule.condition.kind === 'failures' ? { verdict, failed: value ?? 0, attempted } : { verdict, value };
  return {
    agreed,
    ...(against && { deployments: sides(titles), only_in: sides(alone) }),
    rules: rules.map(({ rules: pair, period, incidents, faults }) => ({
      rule: pair[0].name,
      versions: sides(pair.map(({ version }) => version)),
      since: isoOrNull(period?.from),
      until: isoOrNull(period?.to),
      incidents: sides(incidents),
      faults: sides(faults),
    })),
    disagreements: rules.flatMap(({ rules: pair, disagreements }) =>
      disagreements.map(({ labels, reason, from, to, ongoing, stances, length, windows }) => ({
        rule: pair[0].name,
        labels,
        reason,
        first_window: iso(from),
        last_window: iso(to),
        length,
        ongoing,
        ...sides(stances.map(({ state, incident = null }) => ({ state, incident }))),
        windows: windows.map(({ end, points }) => ({
          window_end: iso(end),
          ...sides(points.map((point, side) => point && evidenceOf(pair[side] as Rule, point))),
        })),
      })),
    ),
  };
}

export function printComparison({ titles, against, rules, alone }: Report): void {
  if (rules.length === 0 && !against) {
    print('No candidate is deployed. Add one to a rule, like "candidate: { version: 2, above: 2.2 }", and deploy it.');
    return;
  }
  const isNews = ({ period, disagreements, faults }: Compared): boolean =>
    !against || !period || disagreements.length > 0 || faults.some(Boolean);
  for (const compared of rules.filter(isNews)) printRule(titles, compared);
  for (const [side, names] of alone.entries()) {
    if (names.length > 0) print(paint('yellow', `Only ${titles[side]} has:`), clip(names.join(', '), 1000));
  }
  const judged = rules.filter(({ period }) => period);
  const differing = judged.filter(({ disagreements }) => disagreements.length > 0).length;
  const windows = judged.reduce((sum, compared) => sum + windowsIn(compared), 0);
  const verdict = differing > 0 ? paint('yellow', `disagreed on ${differing} of`) : paint('green', 'agreed on');
  if (judged.length === 0) print('Nothing could be compared yet.');
  else print(titles.join(' and '), verdict, `${count(judged.length, 'rule')}, over ${count(windows, 'window')}.`);
}

function windowsIn({ period, every }: Compared): number {
  return period ? Math.floor((period.to - period.from) / every) + 1 : 0;
}

function printRule(titles: Report['titles'], compared: Compared): void {
  const { rules, period, incidents, disagreements, faults } = compared;
  const line = (title: string, ...cells: Cell[]): void => print(paint('dim', `  ${title.padEnd(10)}`), ...cells);
  print(
    paint('bold', rules[0].name),
    paint('dim', titles.map((title, side) => `${title} ${rules[side]?.version}`).join(', ')),
  );
  for (const { key, before, after } of differencesOf(writtenRule(rules[0]), writtenRule(rules[1]))) {
    if (key !== 'version') line('Differs', `${key}: ${clip(before ?? 'none', 60)} → ${clip(after ?? 'none', 60)}`);
  }
  for (const [side, fault] of faults.entries()) if (fault) line('Fault', paint('red', `${titles[side]}: ${fault}`));
  if (!period) line('Compared', 'nothing: no window in that time has been judged by both');
  else {
    line(
      'Compared',
      `${clockTime(period.from)} to ${clockTime(period.to)} UTC, ${count(windowsIn(compared), 'window')}`,
    );
    line('Incidents', titles.map((title, side) => `${title} ${incidents[side]}`).join(', '));
    line('Disagreed', disagreements.length > 0 ? count(disagreements.length, 'time') : paint('green', 'never'));
  }
  print();
  const latest = disagreements.slice(-SHOWN.disagreements);
  for (const disagreement of latest) printDisagreement(titles, rules, disagreement);
  if (latest.length < disagreements.length)
    print(paint('dim', `  The latest ${latest.length} of ${disagreements.length}; --json lists all.\n`));
}

function printDisagreement(titles: Report['titles'], rules: Rule[], disagreement: Disagreement): void {
  const { from, to, labels, reason, stances, length, ongoing, windows } = disagreement;
  const open = stances.findIndex(({ state }) => state !== 'quiet');
  const what = stances.some(({ state }) => state === 'quiet')
    ? `only ${titles[open]} had a ${reason} incident (${stances[open]?.incident})`
    : `only ${titles[stances.findIndex(({ state }) => state === 'critical')]} was critical`;
  const subject = clip(labelsText(labels), 80) || rules[0]?.name;
  const extent = `${count(length, 'window')}${ongoing ? ' so far' : ''}`;
  const times = length > 1 ? `${clockTime(from)} to ${clockTime(to)}` : clockTime(from);
  print(' ', paint('yellow', `${subject}: ${what}`), paint('dim', `${times}, ${extent}`));

  const rowOf = ({ end, points }: Disagreement['windows'][number]): Cell[] => [
    `    ${clockTime(end)}`,
    ...points.flatMap((point, side) => [stateCell(stances[side]?.state), seen(point)]),
  ];
  const long = windows.length > SHOWN.first + SHOWN.last + 1;
  const rows = long
    ? [...windows.slice(0, SHOWN.first).map(rowOf), ['    …'], ...windows.slice(-SHOWN.last).map(rowOf)]
    : windows.map(rowOf);
  if (rows.length > 0) printTable(['    WINDOW', ...titles.flatMap((title) => [title.toUpperCase(), 'SAW'])], rows);
  print();
}

/** A side keeps windows only around its incidents. */
function seen(point: Point | undefined): string {
  if (!point) return '';
  const [, verdict, value, attempted] = point;
  const short = (measure: unknown): unknown => (typeof measure === 'number' ? Number(measure.toPrecision(6)) : measure);
  const sample =
    attempted === undefined ? short(value ?? 'no data') : `${short(value ?? 0)} of ${short(attempted)} failed`;
  return `${sample}, ${verdict}`;
}
