import { expect, test } from 'vitest';
import { exportFixture } from '../../lib/replay/export-fixture.ts';
import { runFixtures } from '../../lib/replay/gate.ts';
import { MemoryTable } from '../../lib/store/memory.ts';
import { project } from '../support/cli.ts';
import { startWorld } from '../support/world.ts';
import { apiOf, at, feed, LAG, projectOf, times } from './support.ts';

/** Exports each of the world's incidents, oldest first, and plays the file. */
async function replayed(world) {
  const folder = project();
  const plots = [];
  for (const { id } of (await world.incidents()).sort((a, b) => a.first_seen.localeCompare(b.first_seen))) {
    const { yaml, faithful } = await exportFixture(apiOf(world), id);
    expect(faithful, yaml).toBe(true);
    expect(yaml).not.toContain('127.0.0.1');
    folder.write('fixture.yaml', yaml);
    const [{ problems, checked, transitions }] = await runFixtures([`${folder.cwd}/fixture.yaml`]);
    expect([problems, checked]).toEqual([[], true]);
    plots.push(transitions.map(({ type, reason }) => `${type} ${reason}`).join(', '));
  }
  return plots;
}

test('the history comes as one JSON object a line, and an incident as a fixture that passes', async () => {
  const settings = { rules: { lag: { ...LAG, fire_after: 2 } }, jobs: { sync: { schedule: '*/5 * * * *' } } };
  const world = await startWorld(settings);
  feed(world, { eu: [1, 20, 30, 1, 1, 1] });
  let calls = 0;
  world.respond = (_, response) => response.writeHead(calls++ === 0 ? 503 : 200).end();
  await world.run(1, 5);
  await world.ping('sync');
  await world.run(6);
  const tocsin = await projectOf(world, settings);

  const records = (await tocsin.run(['export'])).stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const of = (kind) => records.filter(({ record }) => record === kind);
  const [{ id }] = of('incident');
  expect(of('transition')).toMatchObject([
    { incident: id, type: 'opened', evidence: { value: 30 } },
    { type: 'resolved' },
  ]);
  expect(of('attempt').map(({ message, status }) => [message, status])).toEqual([
    [`${id}:opened:1`, 503],
    [`${id}:opened:1`, 200],
    [`${id}:resolved:2`, 200],
  ]);
  expect(of('run').map(({ status }) => status)).toEqual(['expected', 'succeeded']);
  expect((await tocsin.run(['export', '--since', at(6)])).stdout).toMatch(/^\{"record":"run".*\n$/);

  const { stdout } = await tocsin.run(['export', '--fixture', id]);
  const elsewhere = project();
  elsewhere.write('incident.yaml', stdout);
  expect(await elsewhere.json('test', 'incident.yaml')).toMatchObject([
    { id, type: 'opened', at: at(3) },
    { id, type: 'resolved', at: at(4) },
  ]);
  elsewhere.write('incident.yaml', stdout.replace('above: 10', 'above: 25'));
  expect((await elsewhere.run(['test', 'incident.yaml'])).status).toBe(1);
  expect(await tocsin.run(['export', '--fixture', 'inc_0'])).toMatchObject({ status: 2, stdout: '' });
});

test('breaches replay: M of N, escalated, back to back, with odd labels, and still open', async () => {
  const counts = {
    fire_after: 2,
    within: 4,
    recover_after: 2,
    clear_at: 8,
    critical: { above: 30 },
    labels: { team: 'mail' },
  };
  const world = await startWorld({ rules: { lag: { ...LAG, ...counts } } });
  feed(world, { 'no: "1"\n\u001b#': [20, 1, null, 20, 9, '+Inf', 1, 1, 20, 20, 1, 1, 20, 20] });
  await world.run(1, 14);
  expect(await replayed(world)).toEqual([
    'opened breach, changed breach, resolved breach',
    'opened breach, resolved breach',
    'opened breach',
  ]);
});

test('a breach that outlasted its kept windows replays, as does one closed by hand', async () => {
  const failures = {
    kind: 'failures',
    provider: 'app',
    window: '1m',
    counts: 'attempts',
    min_failures: 3,
    min_ratio: 0.1,
  };
  const world = await startWorld({ rules: { failures } });
  for (let minute = 1; minute <= 302; minute++) world.sample(minute, { attempted: 20, failed: minute === 301 ? 0 : 5 });
  for (const minute of [1, 300, 301, 302]) await world.run(minute);
  await world.api(`/incidents/${(await world.incidents('open'))[0].id}/resolve`, {});
  expect(await replayed(world)).toEqual(['opened breach, resolved breach', 'opened breach']);
});

test("an expression's incident replays", async () => {
  const world = await startWorld({ rules: { up: { kind: 'expression', provider: 'app', recover_after: 2 } } });
  feed(world, { eu: [null, 0, 0] });
  await world.run(1, 6);
  expect(await replayed(world)).toEqual(['opened breach, resolved breach']);
});

test('missing data replays, of one series and of a whole rule', async () => {
  const world = await startWorld({ rules: { lag: { ...LAG, by: ['region'] } } });
  feed(world, { eu: [1, 1, null, null, null, 1, 1], us: times(7, 1) });
  await world.run(1, 11);
  expect(await replayed(world)).toEqual(['opened no_data, resolved no_data', 'opened no_data']);
});

test.each(['*/10 * * * *', 'every 10m', 'rate(10 minutes)'])("a job's incidents replay: %s", async (schedule) => {
  const job = { schedule, grace: '2m', fire_after: 2, min_results: 1, except: ['holidays'] };
  const world = await startWorld(
    { jobs: { sync: job }, calendars: { holidays: ['2027-12-25'] } },
    { table: new MemoryTable() },
  );
  const pings = { 10: '?count=1', 20: '/2', 30: '?count=0', 50: '?count=3', 60: '?count=3' };
  for (let minute = 0; minute <= 90; minute++) {
    await world.at(minute).tick();
    if (pings[minute])
      await world.at(minute + 0.1).ping(`sync${pings[minute]}`, { method: 'POST', body: 'at 127.0.0.1' });
  }
  expect(await replayed(world)).toEqual(['opened empty, changed missing, resolved missing', 'opened missing']);
});

test('what happened between two minutes replays, as it does under "serve --tick 1s"', async () => {
  const settings = { rules: { lag: { ...LAG, window: '3s' } }, jobs: { sync: { schedule: 'every 9s', grace: '1s' } } };
  const world = await startWorld(settings, { table: new MemoryTable() });
  for (let n = 1; n <= 7; n++) {
    world.sample(n / 20, { value: n === 2 ? 20 : 1 });
    await world.at(n / 20).tick();
  }
  await world.ping('sync');
  expect(await replayed(world)).toEqual(['opened breach, resolved breach', 'opened missing, resolved missing']);

  await world.deploy({ rules: { lag: { ...LAG, window: '3s', above: 50 } } });
  await expect(replayed(world)).rejects.toThrow('opens no incident under the present settings of lag');
});

test('an incident that no timeline can show is refused', async () => {
  const world = await startWorld({ rules: { lag: LAG } });
  world.provider = (_, response) => response.writeHead(503).end();
  await world.run(1, 4);
  await expect(replayed(world)).rejects.toThrow('only a breach, missing data or a job');
});
