import { stripVTControlCharacters, styleText } from 'node:util';

type Style = Parameters<typeof styleText>[0];

/** Text that `paint` has made safe and coloured. */
export interface Painted {
  painted: string;
}
export type Cell = string | number | Painted;

const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Labels, logs and notes come from outside: their control characters are shown, never obeyed. */
export function inert(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escapeCharacter);
}

export function paint(style: Style, text: string): Painted {
  const coloured = process.stdout.isTTY && !process.env.NO_COLOR;
  return { painted: coloured ? styleText(style, inert(text)) : inert(text) };
}

const render = (cell: Cell): string => (typeof cell === 'object' ? cell.painted : inert(String(cell)));

/** One line on standard output, its cells joined by spaces. */
export function print(...cells: Cell[]): void {
  process.stdout.write(`${cells.map(render).join(' ')}\n`);
}

export function printHeading(title: string): void {
  print();
  print(paint('bold', title));
}

export function printError(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

const WIDE = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60]/gu;

/** How many columns of a terminal the text takes. */
function widthOf(text = ''): number {
  const plain = stripVTControlCharacters(text);
  return /^[ -~]*$/.test(plain) ? plain.length : [...plain.replace(/[\p{Mn}\p{Cf}]/gu, '').replace(WIDE, '  ')].length;
}

/** With an empty `header`, the rows are only aligned. */
export function printTable(header: string[], rows: Cell[][]): void {
  const titles: Cell[][] = header.length > 0 ? [header.map((title) => paint('dim', title))] : [];
  const lines = titles.concat(rows).map((row) => row.map((cell) => render(cell).replace(/[\n\t]/g, ' ')));
  const widths = (lines[0] ?? []).map((_, column) =>
    lines.reduce((most, line) => Math.max(most, widthOf(line[column])), 0),
  );
  const padded = lines.map((line) =>
    line.map((text, column) =>
      column < widths.length - 1 ? text + ' '.repeat((widths[column] ?? 0) - widthOf(text)) : text,
    ),
  );
  process.stdout.write(`${padded.map((line) => line.join('  ').trimEnd()).join('\n')}\n`);
}
