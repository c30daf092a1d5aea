import { hash } from 'node:crypto';
import { html, raw } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type Content, clock } from './parts.ts';
import { SCRIPT } from './script.ts';
import { STYLE } from './style.ts';
import type { Visit } from './visit.ts';

export interface Page {
  title: string;
  body: Content;
  banners?: Content;
  status?: ContentfulStatusCode;
  /** It reloads itself while it is left alone. */
  live?: boolean;
}

const allow = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;

export const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    `style-src ${allow(STYLE)}`,
    `script-src ${allow(SCRIPT)}`,
    'img-src data:',
    "form-action 'self'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
  ].join('; '),
  // A signed link must not reach a runbook's host. With `no-referrer`, our own forms would lose their Origin.
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
  'cross-origin-opener-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-robots-tag': 'noindex',
};

const BELL = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" aria-hidden="true"><path fill="#c98a2b"
  d="M8 0a1 1 0 0 1 1 1 5 5 0 0 1 4 5c0 4 2 5 2 6.5H1C1 11 3 10 3 6a5 5 0 0 1 4-5 1 1 0 0 1 1-1zM6 14h4a2 2 0 0 1-4 0z"/></svg>`;
const FAVICON = `data:image/svg+xml,${encodeURIComponent(BELL)}`;

/** Direction overrides could reverse our words, and the rest would reach a terminal through curl or a paste. */
const CONTROLS = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

export async function render(visit: Visit, page: Page): Promise<Response> {
  const { c, runtime, user, href, now } = visit;
  const tab = (path: string, text: string): Content =>
    html`<a href="${href(path)}" ${c.req.path === path && html`aria-current="page"`}>${text}</a>`;
  const name = user && runtime.config.name;
  const document = await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${[page.title, name, 'Tocsin'].filter(Boolean).join(' · ')}</title>
<link rel="icon" href="${FAVICON}">
<style>${raw(STYLE)}</style>
</head>
<body data-reload="${page.live && 'yes'}">
<header><div class="bar">
  <span class="brand">${raw(BELL)}<b>Tocsin</b><small>${name}</small></span>
  ${user && html`<nav aria-label="Main">${tab('/', 'Overview')}${tab('/outbox', 'Outbox')}</nav>`}
</div></header>
<main>${page.banners}${page.body}</main>
<footer class="soft">
  <span>As of ${clock(now)}</span>
  ${
    user &&
    html`<form class="line" method="post" action="${href('/sign-out')}">${user}<button class="small">Sign out</button></form>`
  }
</footer>
<script>${raw(SCRIPT)}</script>
</body>
</html>`;
  return c.html(document.replace(/\r\n?/g, '\n').replace(CONTROLS, '\ufffd'), page.status ?? 200);
}
