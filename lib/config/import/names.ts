import type { Draft } from './draft.ts';

/** Leaves room for the suffixes that tell namesakes apart. */
const LONGEST_PART = 80;

/** Joins the parts into something that can name a rule. Empty if they hold no ASCII letter or digit. */
export function nameFrom(...parts: string[]): string {
  const words = parts.map((part) =>
    part
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .replace(/[^\w]+/g, '-')
      .slice(0, LONGEST_PART)
      .replace(/^[-_]+|[-_]+$/g, ''),
  );
  return words.filter(Boolean).join('-');
}

/**
 * A name holds a rule's history, so it must not depend on the order of files or entries: namesakes all move on to
 * their next name, and none keeps the plain one for having come first.
 */
export function assignNames(drafts: Draft[]): Map<Draft, string> {
  const assigned = new Map<Draft, string>();
  const taken = new Set<string>();
  const give = (draft: Draft, name: string): void => {
    assigned.set(draft, name);
    taken.add(name.toLowerCase());
  };

  let waiting = drafts;
  for (let choice = 0; waiting.some(({ names }) => choice < names.length); choice++) {
    const spelt = (draft: Draft): string => draft.names[choice] ?? draft.names.at(-1) ?? '';
    // Names must differ by more than letter case.
    const wanted = (draft: Draft): string => spelt(draft).toLowerCase();
    const demand = new Map<string, number>();
    for (const name of waiting.map(wanted)) demand.set(name, (demand.get(name) ?? 0) + 1);
    for (const draft of waiting) {
      if (demand.get(wanted(draft)) === 1 && !taken.has(wanted(draft))) give(draft, spelt(draft));
    }
    waiting = waiting.filter((draft) => !assigned.has(draft));
  }

  const lastNumber = new Map<string, number>();
  for (const draft of waiting.toSorted((a, b) => Number(a.identity > b.identity) - Number(a.identity < b.identity))) {
    const [plain = ''] = draft.names;
    let number = (lastNumber.get(plain) ?? 0) + 1;
    while (taken.has(`${plain}-${number}`.toLowerCase())) number++;
    lastNumber.set(plain, number);
    give(draft, `${plain}-${number}`);
  }
  return new Map(drafts.map((draft) => [draft, assigned.get(draft) ?? '']));
}
