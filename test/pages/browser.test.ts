import { describe, expect, test } from 'vitest';
import { lacks } from '../support/tools.ts';
import { startWorld } from '../support/world.ts';
import { fillSignIn, flawsOf, newTab, onPort } from './browser.ts';
import { LAG, linkTo, startNight } from './support.ts';

const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
const see = (page, text) => page.getByText(text).first().waitFor();

describe.skipIf(lacks('chromium'))('in Chromium', { timeout: 180_000 }, () => {
  test("from a webhook's link on a phone: sign in, ack, mute, lift, resolve, retry and sign out", async () => {
    const world = await onPort(startNight);
    const { id, url } = linkTo(world, 'checkout-latency');
    const page = await newTab();
    await page.goto(url);
    await see(page, 'Checkout is slow in eu');
    expect(await page.getByRole('button').count()).toBe(0);
    await page.getByRole('link', { name: 'Sign in to act' }).click();
    await fillSignIn(page, world, 'night shift');

    await page.getByLabel('Note on acknowledging').fill('looking');
    await press(page, 'Acknowledge');
    await see(page, 'Acknowledged by night shift');

    await page.getByText('Mute…').click();
    await page.getByLabel('For').selectOption('4 hours');
    await page.getByLabel('Why mute it?').fill('rolling back');
    expect(await flawsOf(page)).toEqual([]);
    await press(page, 'Mute');
    await see(page, 'by night shift, ending in 4h: rolling back');
    expect((await world.api('/mutes')).mutes).toMatchObject([
      { rules: ['checkout-latency'], labels: { region: 'eu' }, by: 'night shift', until: '2027-03-01T14:40:00.000Z' },
    ]);
    await press(page, 'Lift mute');
    await see(page, 'Mute lifted by night shift');

    await page.getByText('Resolve…').click();
    await page.getByLabel('Why close it?').fill('rolled back');
    await press(page, 'Resolve');
    await see(page, 'This is not a recovery.');
    const { actions, transitions } = await world.api(`/incidents/${id}`);
    expect([...actions, transitions.at(-1)]).toMatchObject([
      { type: 'acked', by: 'night shift', note: 'looking' },
      { resolution: 'manual', by: 'night shift', note: 'rolled back' },
    ]);

    await page.getByRole('link', { name: 'Outbox' }).click();
    await see(page, 'Refused for good: HTTP 410');
    await page.getByLabel('Note on retrying').fill('pager is back');
    await press(page, 'Retry');
    await see(page, 'No message is dead.');
    world.respond = undefined;
    await world.at(41).sweep();
    expect(world.told('/pager')).toEqual(['opened failed']);
    await page.goto(linkTo(world, 'catalog-import').url);
    await see(page, 'Queued again for pager by night shift');
    await see(page, 'pager is back');

    await press(page, 'Sign out');
    await page.goto(`${world.url}/outbox`);
    await page.getByLabel('API token').waitFor();
    expect(page.complaints).toEqual([]);
  });

  test('a keyboard alone, with scripts off, can use a sign-in link and acknowledge', async () => {
    const world = await onPort(startNight);
    const { id } = linkTo(world, 'checkout-latency');
    const page = await newTab({ javaScriptEnabled: false });
    const enterOn = async (name) => {
      for (let presses = 0; (await page.locator(':focus').allInnerTexts())[0] !== name; presses++) {
        expect(presses).toBeLessThan(20);
        await page.keyboard.press('Tab');
      }
      await page.keyboard.press('Enter');
    };
    await page.goto((await world.api('/sign-in-links', { by: 'on-call', next: `/incidents/${id}` })).url);
    await enterOn('Sign in');
    await page.waitForURL(`**/incidents/${id}`);
    await enterOn('Acknowledge');
    await see(page, 'Acknowledged by on-call');
  });

  test('a copied snippet checks in, and an overview left open reloads itself', async () => {
    const world = await onPort((settings) => startWorld({ ...settings, jobs: { sync: { schedule: '0 * * * *' } } }));
    const page = await newTab({ permissions: ['clipboard-read', 'clipboard-write'] });
    await page.goto(`${world.url}/jobs/sync`);
    await fillSignIn(page, world);
    await page.getByRole('button', { name: 'Copy' }).first().click();
    await see(page, 'Copied');
    const [, address] = /"(http.*)\/\$\?"/.exec(await page.evaluate(() => navigator.clipboard.readText()));

    await page.clock.install();
    await page.goto(world.url);
    expect((await fetch(`${address}/1`)).status).toBe(200);
    await page.clock.fastForward('01:05');
    await see(page, '1 open incident');
  });

  test('markup and terminal escapes in labels, logs, notes and names stay text', async () => {
    const markup = `"'><img src=x onerror=alert(1)></pre></title></svg><script>alert(2)</script>`;
    const hostile = `${markup}\u001b]0;title\u0007\u001b[2J\u009b31m\u202e`;
    const world = await onPort((settings) =>
      startWorld({
        ...settings,
        rules: { lag: { ...LAG, runbook: 'javascript:alert(3)', link: 'https://logs.example.com/{{ labels.host }}' } },
        jobs: { sync: { schedule: '0 * * * *', labels: { team: hostile } } },
      }),
    );
    world.sample(1, { value: 50, labels: { host: hostile, [markup]: 'x' } });
    world.respond = (_, response) => response.writeHead(503).end(hostile);
    await world.run(0, 1);
    await world.ping(`sync/1?correlation_id=${encodeURIComponent(hostile)}`, { method: 'POST', body: hostile });
    await world.ping(encodeURIComponent(hostile.replaceAll('/', '')));
    const incidents = (await world.incidents()).map(({ id }) => `/incidents/${id}`);
    for (const path of incidents) await world.api(`${path}/ack`, { by: hostile, note: hostile });
    await world.api('/mutes', { labels: { host: hostile }, for: '1h', by: hostile, note: hostile });

    const page = await newTab();
    await page.goto(world.url);
    await fillSignIn(page, world, markup);
    expect(incidents).toHaveLength(2);
    for (const path of ['/', `/?q=${encodeURIComponent(hostile)}`, '/jobs/sync', '/outbox', ...incidents]) {
      const source = await (await page.goto(world.url + path)).text();
      expect(source, path).not.toMatch(/(?![\n\t])[\p{Cc}\u202e]/u);
      expect(await page.locator('img, main script, [href^="javascript"], [onerror]').count(), path).toBe(0);
      if (!path.includes('?')) expect(await page.locator('main').textContent(), path).toContain(markup);
      expect(await flawsOf(page)).toEqual([]);
    }
    expect(page.complaints).toEqual([]);
  });
});
