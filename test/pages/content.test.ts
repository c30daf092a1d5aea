import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { drawChart } from '../../lib/api/pages/chart.ts';
import { lacks, tool } from '../support/tools.ts';
import { startWorld } from '../support/world.ts';
import { LAG, linkTo, signIn, startNight, textOf } from './support.ts';

const stretchesIn = (svg) =>
  [...svg.matchAll(/class="line" d="([^"]*)"/g)].map(([, path]) => path.split('M').length - 1);
const titlesIn = (page) => [...page.matchAll(/<li><svg.*?<\/svg><b>(.*?)<\/b>/g)].map(([, title]) => title);

test('an incident shows its gap as a gap, its thresholds, and one timeline in order', async () => {
  const world = await startNight();
  const user = await signIn(world);
  const page = await user.get(linkTo(world, 'checkout-latency').path);
  expect(stretchesIn(page)).toEqual([2]);
  expect(textOf(page)).toMatch(/grey is no data.*fires above 2\.5 critical above 5 clears at 2/);
  expect(titlesIn(page)).toEqual([
    'Opened (warning)',
    'Told ops of the opening',
    'Changed (critical)',
    'Told ops of the change',
    'Seen 18 times',
  ]);

  const { id, path } = linkTo(world, 'catalog-import');
  const { messages } = await world.api(`/incidents/${id}`);
  const attempts = titlesIn(await user.get(path)).filter((title) => /^(Told|Tried)/.test(title));
  expect(attempts).toHaveLength(messages.flatMap((message) => message.attempts).length);
  expect(textOf(await user.get(linkTo(world, 'delivery-failures').path))).toMatch(/fires from 3.*fires from 5%/);
});

test('an edit shows in the timeline, and an ended incident keeps the limit that it was judged by', async () => {
  const world = await startWorld({ rules: { lag: LAG } });
  for (const [minute, value] of [50, 50, 50, 1].entries()) world.sample(minute + 1, { value });
  await world.run(0, 2);
  await world.deploy({ rules: { lag: { ...LAG, above: 20, version: 2 } } });
  await world.run(3, 4);
  await world.deploy({ rules: { lag: { ...LAG, above: 90, version: 3 } } });
  const text = textOf(await (await signIn(world)).get(linkTo(world, 'lag').path));
  expect(text).toMatch(/Now judged by version 2 \(\w{6}\) It was version 1/);
  expect(text).toContain('fired above 20');
  expect(text).not.toContain('above 90');
});

test('a lone window of a rule that has since gone is drawn, with no gap made up after it', async () => {
  const world = await startWorld({ rules: { lag: { ...LAG, settle: '3m' } } });
  world.sample(1, { value: 50 });
  await world.run(0, 4);
  const { id, path } = linkTo(world, 'lag');
  await world.api(`/incidents/${id}/resolve`, {});
  for (const settings of [undefined, {}]) {
    await world.deploy(settings);
    const page = await (await signIn(world)).get(path);
    expect(stretchesIn(page)).toEqual([1]);
    expect(page).not.toMatch(/NaN|grey is/);
  }
});

test('windows that a long incident no longer keeps are not drawn as missing data', async () => {
  const world = await startWorld({ rules: { lag: LAG } });
  for (let minute = 1; minute <= 300; minute++) world.sample(minute, { value: 50 });
  for (const minute of [0, 1, 100, 200, 300]) await world.run(minute);
  const page = await (await signIn(world)).get(linkTo(world, 'lag').path);
  expect(stretchesIn(page)).toEqual([1, 1]);
  expect(textOf(page)).toMatch(/latest windows.*first windows/);
  expect(textOf(page)).not.toContain('no data');
});

test('a dead observer does not look like a quiet night', async () => {
  const world = await startWorld({ rules: { lag: LAG } });
  world.sample(1, { value: 1 });
  await world.run(0, 1);
  const user = await signIn(world);
  const quiet = textOf(await user.get('/'));
  expect(quiet).toMatch(/No open incidents.*Healthy/);
  expect(quiet).not.toMatch(/late|paused|Shadow/);

  await world.at(30).setSwitch('off');
  const dead = textOf(await user.get('/'));
  expect(dead).toMatch(/Ticks are late\. The last was 29m ago.*Notifications are paused.*cannot tell.*Stale/);
  expect(dead).not.toMatch(/No open incidents|Healthy/);
});

test('paging reaches every job and incident once, the critical first, and search narrows both', async () => {
  const tenants = Array.from({ length: 130 }, (_, n) => `t${n}`);
  const jobs = { sync: { schedule: '0 * * * *', tenants }, vital: { schedule: '0 * * * *', severity: 'critical' } };
  const world = await startWorld({ jobs });
  await Promise.all(tenants.slice(0, 110).map((tenant) => world.ping(`sync-${tenant}/1`)));
  await world.at(1).ping('vital/1');
  await Promise.all(tenants.slice(110).map((tenant) => world.at(2).ping(`sync-${tenant}/1`)));
  const user = await signIn(world);
  const namesIn = (page, list) =>
    [...page.matchAll(new RegExp(`href="/${list}/[^"]+">([^<]+)`, 'g'))].map(([, name]) => name);
  for (const list of ['jobs', 'incidents']) {
    const seen = [];
    for (let path = '/'; path; ) {
      const page = await user.get(path);
      seen.push(...namesIn(page, list));
      path = new RegExp(`href="([^"]+)#${list}">Next`).exec(page)?.[1];
    }
    expect(seen.toSorted()).toEqual(Object.keys(world.runtime.config.jobs).sort());
    expect(namesIn(await user.get('/?q=SYNC+tenant%3Dt77'), list)).toEqual(['sync-t77']);
  }
  expect(namesIn(await user.get('/'), 'incidents')[0]).toBe('vital');
  expect(textOf(await user.get('/?jobs=999&incidents=-1&rules=x'))).toContain('121–131 of 131');
});

test('the outbox says what holds each message', async () => {
  const world = await startWorld({ jobs: { sync: { schedule: '0 * * * *' } } });
  const user = await signIn(world);
  const outbox = async () => textOf(await user.get('/outbox'));
  await world.ping('sync/1');
  expect(await outbox()).toContain('Not tried yet.');
  world.respond = (_, response) => response.writeHead(503).end();
  await world.sweep();
  expect(await outbox()).toMatch(/Tried 1 time\. Last: HTTP 503\. Next try/);
  await world.api('/mutes', { job: 'sync', for: '1h', by: 'on-call' });
  expect(await outbox()).toContain('Muted by on-call, ending in 1h.');
  await world.setSwitch('off');
  expect(await outbox()).toContain('Held while notifications are paused.');
});

test('what cannot be done is refused with the cause, never shown as done', async () => {
  const world = await startNight();
  const user = await signIn(world);
  const [ended, open] = ['delivery-failures', 'checkout-latency'].map((name) => `/incidents/${linkTo(world, name).id}`);
  const refusals = [
    [user.post(`${ended}/ack`), 409, 'already been resolved'],
    [user.post(`${ended}/resolve`), 409, 'had already ended'],
    [user.post(`${open}/mute`, { for: 'soon' }), 400, 'is not a duration'],
    [user.post(`${open}/ack`, { note: 'x'.repeat(100_000) }), 413, 'at most'],
    [user.request('/jobs/constructor'), 404, 'There is no job'],
    [user.request('/jobs/catalog-import?to=x'), 400, 'must be a number'],
    [user.request('/outbox?dead=x'), 400, 'is not one that this API gave'],
    [user.request('/nowhere'), 404, 'There is no such page'],
  ];
  for (const [asked, status, cause] of refusals) {
    const reply = await asked;
    expect([reply.status, textOf(await reply.text())]).toEqual([status, expect.stringContaining(cause)]);
    expect(reply.headers.get('content-security-policy')).toContain("default-src 'none'");
  }
});

test('retrying all queues what it can, and names what a later message has overtaken', async () => {
  const world = await startWorld({ jobs: { a: { schedule: '0 * * * *' }, b: { schedule: '0 * * * *' } } });
  world.respond = (_, response) => response.writeHead(410).end();
  await Promise.all([world.ping('a/1'), world.ping('b/1')]);
  await world.sweep();
  await world.at(1).sweep();
  world.respond = undefined;
  await world.ping('a');
  await world.at(2).sweep();
  const user = await signIn(world);
  expect(await user.get('/outbox')).toContain('Retry all');
  expect(textOf(await (await user.post('/outbox/retry')).text())).toContain(
    'Queued 1 message again and left 1 dead: a later message has overtaken it.',
  );
});

test("a candidate's incident cannot mute the rule that pages", async () => {
  const world = await startWorld({ rules: { lag: { ...LAG, candidate: { version: 2, above: 5 } } } });
  world.sample(1, { value: 7 });
  await world.run(0, 1);
  const [{ id }] = await world.runtime.store.incidents.list('candidate', {});
  const user = await signIn(world);
  expect(await user.get(`/incidents/${id}`)).not.toContain('Mute…');
  expect((await user.post(`/incidents/${id}/mute`, { for: '1h' })).status).toBe(400);
});

test('a damaged record is named, and the rest of the page is shown', async () => {
  const world = await startNight();
  const { items } = await world.table.query({ partition: 'outbox#chat' });
  await world.table.commit(items.map((item) => ({ kind: 'put', item: { ...item, body: 'damaged' } })));
  const user = await signIn(world);
  const incident = textOf(await user.get(linkTo(world, 'catalog-import').path));
  expect(incident).toMatch(/1 problem of its own.*its body is not JSON.*Told Unknown.*Acknowledge.*no space left/);
  expect(textOf(await user.get('/outbox'))).toMatch(/its body is not JSON.*Refused for good/);
});

test('a chart of any numbers stays within its frame', () => {
  const point = fc.record({ at: fc.integer({ min: 0, max: 2e12 }), value: fc.option(fc.double()) });
  const property = fc.property(
    fc.array(point),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    (points, value) => {
      const series = [{ name: 'a', points: points.sort((a, b) => a.at - b.at) }];
      const svg = drawChart({ title: 'a', series, thresholds: [{ value, label: 'limit' }] });
      expect(svg).not.toMatch(/NaN|Infinity|undefined| (x|y|y1)="-/);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.skipIf(lacks('promtool'))('/metrics passes promtool, and gives the state of things', async () => {
  const world = await startNight();
  const headers = { authorization: `Bearer ${await world.key('read_token')}` };
  const scrape = async () => (await world.app.request('/metrics', { headers })).text();
  const text = await scrape();
  execFileSync(tool('promtool'), ['check', 'metrics'], { input: text });
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      'tocsin_ok 1',
      `tocsin_last_tick_timestamp_seconds ${world.clock.now() / 1000}`,
      'tocsin_open_incidents 3',
      'tocsin_unlisted 0',
      'tocsin_waiting_messages{destination="chat"} 1',
      'tocsin_rule_verdict{name="checkout-latency",verdict="breach"} 1',
      'tocsin_job_status{name="catalog-import",status="failed"} 1',
      'tocsin_job_incident_open{name="nightly-backup"} 0',
    ]),
  );
  world.at(60);
  expect(await scrape()).toMatch(/^tocsin_ok 0$[\s\S]*^tocsin_ticks_late 1$/m);
});
