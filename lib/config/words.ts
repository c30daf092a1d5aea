/** Small pieces of what people read. */

const fold = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, '');

/** Whether text can be repeated in an error: a URL or token typed in the wrong place must not be. */
export function isShowable(text: string): boolean {
  const looksRandom = text.match(/[A-Za-z\d]{20,}/g)?.some((run) => /\d\D+\d/.test(run));
  return /^[\p{L}\d_ .,-]{1,200}$/u.test(text) && !looksRandom;
}

export function quote(text: string): string {
  return isShowable(text) ? `"${text}"` : 'this';
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

export function listOf(words: readonly unknown[], conjunction = 'or'): string {
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} ${conjunction} ${words.at(-1)}` : words.join('');
}

/** The candidate that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = fold(word);
  let best: string | undefined;
  let least = Math.min(3, Math.ceil(typed.length / 3)) + 1;
  for (const candidate of candidates) {
    const folded = fold(candidate);
    if (Math.abs(folded.length - typed.length) >= least) continue;
    const edits = distance(typed, folded);
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best;
}

/** What to write in place of `word`: the nearest candidate, or all of them if they are few. */
export function suggestion(word: string, candidates: string[]): string | undefined {
  // Comparing every mistake with every one of thousands of names would be quadratic.
  const near = candidates.length <= 500 ? nearest(word, candidates) : undefined;
  if (near !== undefined) return `did you mean "${near}"?`;
  return candidates.length > 0 && candidates.length <= 40 ? `use ${listOf(candidates)}` : undefined;
}

function distance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const replace = (row[j] ?? 0) + (from[i] === to[j] ? 0 : 1);
      next.push(Math.min(replace, (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}
