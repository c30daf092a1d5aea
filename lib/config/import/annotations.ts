import type { Labels, Severity } from '../../domain/config.ts';
import type { Note } from './draft.ts';
import { convertTemplate, OMITTED } from './go-template.ts';

const CRITICAL = /^(crit(ical)?|page|paging|pager|error|high|major|urgent|emergency|fatal|disaster|p[01]|sev-?[01])$/i;
const WARNING = /^warn(ing)?$/i;

const TEXTS = ['summary', 'title', 'description', 'message'];
const RUNBOOKS = ['runbook_url', 'runbook', 'playbook_url', 'playbook'];
const LINKS = ['dashboard_url', 'dashboard', 'grafana_url', 'link'];

/** A severity that Tocsin lacks also stays as a label, so that a receiver can still route on it. */
export function convertLabels(given: Labels, note: Note): { severity: Severity; labels: Labels } {
  const labels = new Map<string, string>();
  for (const [name, value] of Object.entries(given)) {
    if (value.includes('{{')) note(`the label ${name} is a template and is left out; set it with label_replace()`);
    else if (value !== '') labels.set(name, value);
  }

  const [key, word] = [...labels].findLast(([name]) => name.toLowerCase() === 'severity') ?? ['severity', 'warning'];
  const severity = CRITICAL.test(word) ? 'critical' : 'warning';
  if (word.toLowerCase() === severity) labels.delete(key);
  else if (!WARNING.test(word)) note(`severity ${word} becomes ${severity}, and notifies like any other`);
  return { severity, labels: Object.fromEntries(labels) };
}

export function convertAnnotations(given: Labels, note: Note): { summary?: string; runbook?: string; link?: string } {
  const unused = new Map(Object.entries(given).filter(([, text]) => text.trim() !== ''));
  const named = (wanted: string[]): [name: string, text: string][] =>
    wanted.flatMap((spelling) => [...unused].filter(([name]) => name.toLowerCase() === spelling));

  const takeUrl = (wanted: string[], fits: (url: string) => boolean): string | undefined => {
    for (const [name, text] of named(wanted)) {
      const lost: string[] = [];
      const url = convertTemplate(text, (difference) => lost.push(difference));
      if (!/^https?:\/\//i.test(url) || url.includes(OMITTED) || !fits(url)) continue;
      lost.forEach(note);
      unused.delete(name);
      return url;
    }
    return undefined;
  };
  // Only `link` is a template, so a runbook that names a label goes there.
  const runbook = takeUrl(RUNBOOKS, (url) => !url.includes('{{'));
  const link = takeUrl([...LINKS, ...RUNBOOKS], () => true);

  const texts = named(TEXTS).map(([name, text]) => {
    unused.delete(name);
    return convertTemplate(text, note);
  });
  for (const name of unused.keys()) note(`the annotation ${name} is left out`);
  return { summary: [...new Set(texts)].filter(Boolean).join(' — ') || undefined, runbook, link };
}
