import type { Windows } from './provider.ts';

/** What every provider needs to turn a reply into series. */

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function countWindows({ first, last, step }: Windows): number {
  return Math.floor((last - first) / step) + 1;
}

export function noSamples(windows: Windows): (number | undefined)[] {
  return new Array(countWindows(windows)).fill(undefined);
}

const NOT_FINITE = new Map([
  ['NaN', Number.NaN],
  ['Inf', Number.POSITIVE_INFINITY],
  ['+Inf', Number.POSITIVE_INFINITY],
  ['-Inf', Number.NEGATIVE_INFINITY],
]);

/** A number, or one spelled as text. `Number` alone reads `+Inf` as NaN, and an empty text as 0. */
export function readNumber(value: unknown): number | undefined {
  if (typeof value !== 'string') return typeof value === 'number' ? value : undefined;
  const number = Number(value);
  if (Number.isNaN(number)) return NOT_FINITE.get(value);
  return number === 0 && value.trim() === '' ? undefined : number;
}
