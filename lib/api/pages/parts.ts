import { stripVTControlCharacters } from 'node:util';
import { html } from 'hono/html';
import { fit } from '../../channels/text.ts';
import type { Fact, Tone } from '../../channels/wording.ts';
import { count } from '../../config/words.ts';
import type { Labels } from '../../domain/config.ts';
import { iso, relative } from '../../domain/time.ts';

/** The small pieces that pages are made of. */

export type Html = ReturnType<typeof html>;
/** What `html` can hold. Text is escaped, and `false` and `undefined` leave nothing. */
export type Content = Html | string | number | false | null | undefined | Content[];

/** Each tone has a shape of its own, so that none depends on its colour. */
const SHAPES: Record<Tone, Html> = {
  critical: html`<path d="M6 0l6 6-6 6-6-6z" fill="currentColor"/>`,
  warning: html`<path d="M6 .5l6 10.5H0z" fill="currentColor"/>`,
  closed: html`<circle cx="6" cy="6" r="4.5" fill="none" stroke="currentColor" stroke-width="1.5"/>`,
  recovered: html`<path d="M1 6.5l3.5 3.5L11 2" fill="none" stroke="currentColor" stroke-width="2"/>`,
};

/** Verdicts, and the statuses of runs and messages. Any other is neutral. */
const TONE_OF = new Map<string, Tone>([
  ...['healthy', 'succeeded', 'delivered'].map((code) => [code, 'recovered'] as const),
  ...['breach', 'failed', 'missing', 'timed_out', 'empty', 'dead'].map((code) => [code, 'critical'] as const),
  ...['no_data', 'partial', 'error', 'unknown', 'waiting'].map((code) => [code, 'warning'] as const),
]);

const toneFor = (code: string): Tone => TONE_OF.get(code) ?? 'closed';
const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (code: string): string => capital(code.replaceAll('_', ' '));
export const sentence = (text: string): string => `${capital(text)}.`;

export function icon(tone: Tone): Html {
  return html`<svg class="icon ${tone}" viewBox="0 0 12 12" aria-hidden="true">${SHAPES[tone]}</svg>`;
}

export function status(tone: Tone, text: string): Html {
  return html`<span class="status ${tone}">${icon(tone)}${text}</span>`;
}

export function statusFor(code: string): Html {
  return status(toneFor(code), words(code));
}

export function banner(tone: Tone, title: string, text?: Content): Html {
  return html`<div class="banner ${tone}" role="status">${icon(tone)}<div><b>${title}</b> ${text}</div></div>`;
}

/** Oldest first. Trouble is tall, doubt is hollow, health is short. */
export function strip(codes: string[], noun: 'window' | 'run'): Html {
  if (codes.length === 0) return html`<span class="strip soft">No ${noun}s yet</span>`;
  const tally = [...new Set(codes)].map((code) => `${codes.filter((each) => each === code).length} ${words(code)}`);
  const label = `Last ${count(codes.length, noun)}: ${tally.join(', ').toLowerCase()}`;
  const cells = codes.map((code) => html`<i class="${toneFor(code)}"></i>`);
  return html`<span class="strip ${noun}s" role="img" aria-label="${label}" title="${label}">${cells}</span>`;
}

/** `1 Mar 10:35 UTC`, with seconds if it has any. */
export function clockText(at: number): string {
  const [, day, month, , time = ''] = new Date(at).toUTCString().split(' ');
  return `${Number(day)} ${month} ${time.replace(/:00$/, '')} UTC`;
}

export function clock(at: number): Html {
  return html`<time datetime="${iso(at)}">${clockText(at)}</time>`;
}

export function ago(at: number, now: number): Html {
  return html`<time datetime="${iso(at)}" title="${clockText(at)}">${relative(at, now)}</time>`;
}

export function moment(at: number, now: number): Html {
  return html`${ago(at, now)} <small>· ${clock(at)}</small>`;
}

export function tags(labels: Labels): Html[] {
  return Object.entries(labels).map(
    ([name, value]) => html`<span class="tag">${fit(name, 60)} <b>${fit(value, 200)}</b></span>`,
  );
}

/** Those with nothing to say are left out. */
export function facts(all: Record<string, Content>): Html {
  const shown = Object.entries(all).filter(([, value]) => value || value === 0);
  return html`<dl class="facts">${shown.map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;
}

export function evidenceList(all: Fact[]): Html {
  const shown = all.map(({ name, value }) =>
    /query/i.test(name)
      ? html`<dt class="whole">${name}</dt><dd class="whole">${logBlock(value)}</dd>`
      : html`<dt>${name}</dt><dd>${value}</dd>`,
  );
  return html`<dl class="facts">${shown}</dl>`;
}

/** It can take the focus, so that a keyboard can scroll it. */
export function logBlock(text: string): Html {
  return html`<pre tabindex="0">${stripVTControlCharacters(text)}</pre>`;
}

export function section(title: string, body: Content, aside?: Content): Html {
  return html`<section><div class="line spread"><h2>${title}</h2>${aside}</div>${body}</section>`;
}

export function rows(items: Html[], otherwise?: string): Html {
  if (items.length === 0) return html`<p class="card soft">${otherwise}</p>`;
  return html`<ul class="card rows">${items}</ul>`;
}

/** Links to other pages of a list. One that has no address is left out. */
export function pager(list: string, links: Record<string, string | false | null | undefined>, place?: string): Content {
  const buttons = Object.entries(links).flatMap(([text, href]) =>
    href ? [html`<a class="button small" href="${href}">${text}</a>`] : [],
  );
  if (buttons.length === 0) return undefined;
  return html`<nav class="line spread" aria-label="Pages of ${list}">
    <small>${place}</small><span class="line">${buttons}</span></nav>`;
}

export function hidden(fields: Record<string, string | undefined>): Content {
  return Object.entries(fields).map(
    ([name, value]) => value && html`<input type="hidden" name="${name}" value="${value}">`,
  );
}
