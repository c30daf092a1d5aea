import type { Remark } from './draft.ts';
import type { Imported } from './result.ts';

/** What a person must know before trusting the imported file. `things` is "rules" or "jobs". */
export function report({ named, skipped, differences }: Imported, things: string): string {
  const rewritten = named.flatMap(({ draft, name }) => draft.rewrite?.(name) ?? []);
  const sections: [title: string, lines: string[]][] = [
    ['Not imported:', grouped(skipped)],
    ['Imported with a difference:', grouped(differences)],
    ['Put these lines in place of the old ones, and set TOCSIN_URL and TOCSIN_PING_KEY above them:', rewritten],
  ];
  return [
    ...sections.filter(([, lines]) => lines.length > 0).map(([title, lines]) => `${title}\n${lines.join('\n')}`),
    `Imported ${things}: ${named.length}. Not imported: ${skipped.length}.`,
  ].join('\n\n');
}

/** A thousand rules often differ in the same way, which is then said once. */
function grouped(remarks: Remark[]): string[] {
  const origins = new Map<string, Set<string>>();
  for (const { origin, text } of remarks) origins.set(text, (origins.get(text) ?? new Set()).add(origin));
  return [...origins].flatMap(([text, places]) => [`  ${text}`, ...[...places].map((place) => `    ${place}`)]);
}
