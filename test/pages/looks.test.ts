import { describe, expect, test } from 'vitest';
import { lacks } from '../support/tools.ts';
import { startWorld } from '../support/world.ts';
import { DESKTOP, fillSignIn, flawsOf, newTab, onPort, PHONE } from './browser.ts';
import { linkTo, startNight } from './support.ts';

/** With SCREENSHOTS set to a folder, each page is saved there, at both widths in both schemes. */
const folder = process.env.SCREENSHOTS;
const LOOKS = [
  ['phone', PHONE, 'dark'],
  ['desktop', DESKTOP, 'light'],
  ...(folder
    ? [
        ['phone', PHONE, 'light'],
        ['desktop', DESKTOP, 'dark'],
      ]
    : []),
];

async function inspect(world, strangers, signedIn) {
  const page = await newTab();
  const flaws = [];
  const visit = async (pages) => {
    for (const [name, path] of Object.entries(pages)) {
      await page.goto(world.url + path);
      for (const [device, size, colorScheme] of LOOKS) {
        await Promise.all([page.setViewportSize(size), page.emulateMedia({ colorScheme })]);
        if (folder) await page.screenshot({ path: `${folder}/${name}-${device}-${colorScheme}.png`, fullPage: true });
        else flaws.push(...(await flawsOf(page)));
      }
    }
  };
  await visit(strangers);
  await page.goto(world.url);
  await fillSignIn(page, world);
  await visit(signedIn);
  expect([...flaws, ...page.complaints]).toEqual([]);
}

describe.skipIf(lacks('chromium'))('every page passes axe-core and fits its window', { timeout: 240_000 }, () => {
  test('on a bad night', async () => {
    const world = await onPort(startNight);
    const [series, job, ended] = ['checkout-latency', 'catalog-import', 'delivery-failures'].map((name) =>
      linkTo(world, name),
    );
    await world.api('/mutes', { job: 'nightly-backup', for: '4h', by: 'on-call', note: 'moving the disks' });
    await inspect(
      world,
      {
        link: series.path,
        'sign-in-link': `/sign-in${new URL((await world.api('/sign-in-links', { by: 'on-call' })).url).search}`,
      },
      {
        overview: '/',
        incident: series.path,
        'job-incident': job.path,
        ended: ended.path,
        job: '/jobs/catalog-import',
        outbox: '/outbox',
      },
    );
  });

  test('with nothing to watch, paused, in shadow and before any tick', async () => {
    const world = await onPort((settings) => startWorld({ ...settings, mode: 'shadow' }));
    await world.setSwitch('off');
    await inspect(world, { 'sign-in': '/' }, { empty: '/', 'empty-outbox': '/outbox' });
  });

  test('with 2,000 jobs', async () => {
    const tenants = Array.from({ length: 2000 }, (_, n) => (n === 1 ? 'a-very-long-name'.repeat(8) : `tenant${n}`));
    const world = await onPort((settings) =>
      startWorld({ ...settings, jobs: { sync: { schedule: '0 * * * *', tenants } } }),
    );
    await Promise.all(tenants.slice(0, 60).map((tenant, n) => world.ping(`sync-${tenant}/${n % 2}`)));
    await world.runtime.store.notes.beat(0, { at: world.clock.now(), shards: 1, problems: [] });
    await inspect(world, {}, { many: '/', 'new-job': '/jobs/sync-tenant1999' });
  });
});
