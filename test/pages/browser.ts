import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, onTestFinished } from 'vitest';
import { tool } from '../support/tools.ts';

export const PHONE = { width: 375, height: 740 };
export const DESKTOP = { width: 1200, height: 800 };

let browser = null;
afterAll(async () => (await browser)?.close());

/** Starts a world whose links lead to a real port. `start` is given the `url` setting. */
export async function onPort(start) {
  let world = null;
  const server = createServer(getRequestListener((request) => world.app.fetch(request))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  world = await start({ url });
  return Object.assign(world, { url });
}

/** A tab in a new profile. Its `complaints` are console errors, which include every CSP violation, and dialogs. */
export async function newTab(options = {}) {
  browser ??= chromium.launch({ executablePath: tool('chromium') });
  const context = await (await browser).newContext({ viewport: PHONE, ...options });
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const complaints = [];
  page.on('console', (message) => ['error', 'warning'].includes(message.type()) && complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('dialog', (dialog) => complaints.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  return Object.assign(page, { complaints });
}

export async function fillSignIn(page, world, name = 'on-call') {
  await page.getByLabel('Your name').fill(name);
  await page.getByLabel('API token').fill(await world.key('api_token'));
  await page.getByRole('button', { name: 'Sign in' }).click();
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
}

/** Whatever axe-core finds, of any impact, and a page that is wider than its window. */
export async function flawsOf(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
  const tooWide = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 120)} ${nodes[0].failureSummary}`);
  return [...found, ...(tooWide ? ['it scrolls sideways'] : [])].map((flaw) => `${page.url()}: ${flaw}`);
}
