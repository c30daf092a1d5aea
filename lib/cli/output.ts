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

export function printError(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

export function printTable(header: string[], rows: Cell[][]): void {
  const lines = [header.map((title) => paint('dim', title)), ...rows].map((row) =>
    row.map((cell) => render(cell).replace(/[\n\t]/g, ' ')),
  );
  const widthOf = (text = ''): number => stripVTControlCharacters(text).length;
  const widths = header.map((_, column) => lines.reduce((most, line) => Math.max(most, widthOf(line[column])), 0));
  const padded = lines.map((line) =>
    line.map((text, column) => text + ' '.repeat((widths[column] ?? 0) - widthOf(text))),
  );
  process.stdout.write(`${padded.map((line) => line.join('  ').trimEnd()).join('\n')}\n`);
}
