import { readNumber } from './reply.ts';

/**
 * `JSON.parse` makes three objects of each sample, which is half the time of a backtest. So lists of samples are read
 * from the text, and only the rest is parsed.
 */

/** No string can hold this, since a quote within one follows a backslash. */
const LIST = /"values"\s*:\s*\[/g;
const SPACE = ' '.charCodeAt(0);
const QUOTE = '"'.charCodeAt(0);
const COMMA = ','.charCodeAt(0);
const OPEN = '['.charCodeAt(0);
const CLOSE = ']'.charCodeAt(0);
const ZERO = '0'.charCodeAt(0);
const NINE = '9'.charCodeAt(0);

/**
 * Moves each list of samples into `lists`, as times in seconds each followed by its value, and leaves `[n]` in the
 * text, where `n` is its place there. A list of anything else is left, starting with a null.
 */
export function liftSamples(text: string, lists: number[][]): string {
  let [rest, from] = ['', 0];
  LIST.lastIndex = 0;
  while (LIST.test(text)) {
    const list: number[] = [];
    const end = readList(text, LIST.lastIndex, list);
    rest += text.slice(from, LIST.lastIndex) + (end === undefined ? 'null,' : lists.push(list) - 1);
    from = end ?? LIST.lastIndex;
    LIST.lastIndex = from;
  }
  return rest + text.slice(from);
}

/** Reads `[time, "value"], …` into `list`. Returns the place of the closing bracket, unless they are no such pairs. */
function readList(text: string, start: number, list: number[]): number | undefined {
  let at = pastSpace(text, start);
  if (text.charCodeAt(at) === CLOSE) return at;
  while (text.charCodeAt(at) === OPEN) {
    const first = pastSpace(text, at + 1);
    let time = 0;
    for (at = first; text.charCodeAt(at) >= ZERO && text.charCodeAt(at) <= NINE; at++) {
      time = time * 10 + text.charCodeAt(at) - ZERO;
    }
    const comma = text.charCodeAt(at) === COMMA ? at : text.indexOf(',', at);
    if (at === first || comma < 0) return undefined;
    if (comma > at) time = Number(text.slice(first, comma));

    const left = pastSpace(text, comma + 1);
    const quoted = text.charCodeAt(left) === QUOTE;
    const right = text.indexOf(quoted ? '"' : ']', left + 1);
    const value = right < 0 ? undefined : readNumber(text.slice(quoted ? left + 1 : left, right));
    at = pastSpace(text, quoted ? right + 1 : right);
    if (value === undefined || Number.isNaN(time) || text.charCodeAt(at) !== CLOSE) return undefined;
    list.push(time, value);

    at = pastSpace(text, at + 1);
    if (text.charCodeAt(at) !== COMMA) return text.charCodeAt(at) === CLOSE ? at : undefined;
    at = pastSpace(text, at + 1);
  }
  return undefined;
}

function pastSpace(text: string, from: number): number {
  let at = from;
  while (text.charCodeAt(at) <= SPACE) at++;
  return at;
}
