import { html } from 'hono/html';
import type { Labels } from '../../domain/config.ts';
import { type Content, type Html, pager, rows, section } from './parts.ts';
import type { Visit } from './visit.ts';

/** Search and paging for the overview's lists. Each list keeps its page number under its own name in the query. */

const PAGE = 20;

export type List = 'incidents' | 'rules' | 'jobs';

export function searchOf({ c }: Visit): string {
  return c.req.query('q')?.trim().slice(0, 200) ?? '';
}

/** Whether each word of the search is in the name, or in a label as `name=value`. */
export function isFound(search: string, { name, labels }: { name: string; labels: Labels }): boolean {
  if (!search) return true;
  const text = [name, ...Object.entries(labels).map((pair) => pair.join('='))].join(' ').toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

function pageAsked({ c }: Visit, list: List): number {
  return Math.max(1, Number.parseInt(c.req.query(list) ?? '', 10) || 1);
}

/** How many items it takes to fill the page asked for. */
export function reachOf(visit: Visit, list: List): number {
  return pageAsked(visit, list) * PAGE;
}

/** One page of `all`, of which only that page is handed to `draw`. `more` says that `all` is only the beginning. */
export async function listing<T>(
  visit: Visit,
  list: List,
  { title, all, more = false, empty }: { title: string; all: T[]; more?: boolean; empty: string },
  draw: (shown: T[]) => Html[] | Promise<Html[]>,
): Promise<Content> {
  const pages = Math.max(1, Math.ceil(all.length / PAGE));
  const page = Math.min(pageAsked(visit, list), pages);
  const [start, end] = [(page - 1) * PAGE, Math.min(page * PAGE, all.length)];
  const total = `${all.length.toLocaleString('en')}${more ? '+' : ''}`;
  const link = (to: number): string | false =>
    to >= 1 && to <= pages && `${visit.href('/', { ...visit.c.req.query(), done: undefined, [list]: to })}#${list}`;
  const body = [
    rows(await draw(all.slice(start, end)), empty),
    pager(list, { Previous: link(page - 1), Next: link(page + 1) }, `${start + 1}–${end} of ${total}`),
  ];
  return html`<div id="${list}">${section(title, body, all.length > 0 && html`<small>${total}</small>`)}</div>`;
}
