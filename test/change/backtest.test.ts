import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { MemoryTable } from '../../lib/store/memory.ts';
import { project } from '../support/cli.ts';
import { startPrometheus } from '../support/prometheus.ts';
import { listen } from '../support/server.ts';
import { lacks } from '../support/tools.ts';
import { MINUTE, startWorld } from '../support/world.ts';
import { fileOf, LAG, projectOf } from './support.ts';

const PAST = Date.parse('2026-06-01T10:00:00Z');
const past = (minute) => new Date(PAST + minute * MINUTE).toISOString();
const byOpening = (a, b) =>
  `${a.opened_at}${JSON.stringify(a.labels)}`.localeCompare(`${b.opened_at}${JSON.stringify(b.labels)}`);
const asBacktest = ({ labels, severity, first_seen, resolved_at, resolution }) => ({
  labels,
  severity,
  opened_at: first_seen,
  resolved_at,
  resolution,
});

async function runPast(world, from, to) {
  for (let minute = from; minute <= to; minute++) {
    world.clock.set(PAST + minute * MINUTE);
    await world.tick();
  }
}

test.skipIf(lacks('prometheus', 'promtool'))(
  'on the same Prometheus data, a backtest gives the incidents of live evaluation',
  async () => {
    const valueAt = (n, minute) => ((minute + 7 * n) % 19 < 3 + n ? 12 + 5 * n : minute % 11 === 0 ? 9 : 1);
    const isMissing = (n, minute) => (minute > 40 && minute < 46) || (n === 1 && minute > 15 && minute < 24);
    const series = [0, 1, 2].map((n) => ({
      name: 'lag',
      labels: { queue: `q${n}` },
      samples: Array.from({ length: 70 }, (_, minute) => minute)
        .filter((minute) => !isMissing(n, minute))
        .map((minute) => [PAST + minute * MINUTE - 5000, valueAt(n, minute)]),
    }));
    const prometheus = await startPrometheus({ series });
    onTestFinished(prometheus.stop);
    const counts = { fire_after: 2, within: 3, recover_after: 2, clear_at: 8, critical: { above: 20 } };
    const lag = { ...LAG, ...counts, provider: 'prom', query: 'max_over_time(lag[$window])', labels: { team: 'mail' } };
    const settings = { providers: { prom: { type: 'prometheus', url: prometheus.url } }, rules: { lag } };
    const world = await startWorld(settings, { start: PAST, table: new MemoryTable() });
    await runPast(world, 1, 66);

    const live = (await world.incidents())
      .map((each) => ({ ...asBacktest(each), reason: each.reason }))
      .sort(byOpening);
    const { incidents } = await project(fileOf(world, settings)).json(
      'backtest',
      'lag',
      '--since',
      past(0),
      '--until',
      past(65),
    );
    expect(incidents.sort(byOpening)).toMatchObject(live);
    expect(new Set(live.map(({ reason, severity }) => `${reason} ${severity}`)).size).toBe(3);
  },
);

/** An `http` provider with a spike every ten minutes, each higher than the last. */
async function spiky(refuses = (_start, _end) => false, region = 'eu') {
  const source = await listen((request, response) => {
    const query = new URL(request.url, 'http://source').searchParams;
    const [start, end] = ['start', 'end'].map((name) => (Date.parse(query.get(name)) - PAST) / MINUTE);
    if (refuses(start, end)) return response.writeHead(503).end();
    const minutes = Array.from({ length: end - start + 1 }, (_, n) => start + n);
    response.end(
      JSON.stringify(
        minutes.map((n) => ({ window_end: past(n), labels: { region }, value: n % 10 === 5 ? 6 + n : 1 })),
      ),
    );
  });
  onTestFinished(source.close);
  const rules = { lag: { ...LAG, candidate: { version: 2, above: 40 } } };
  const tocsin = project({ name: 't', mode: 'shadow', providers: { app: { type: 'http', url: source.url } }, rules });
  return { source, tocsin, args: ['backtest', 'lag', '--since', '1h', '--until', past(60)] };
}

test('settings are compared on one read, and nothing is written', async () => {
  const { source, tocsin, args } = await spiky();
  const { settings } = await tocsin.json(...args, '--set', 'above=10,30', '--set', 'fire_after=1,2', '--candidate');
  expect(settings.map(({ set, incidents }) => [set, incidents.length])).toEqual([
    [{ above: '10', fire_after: '1' }, 6],
    [{ above: '10', fire_after: '2' }, 0],
    [{ above: '30', fire_after: '1' }, 4],
    [{ above: '30', fire_after: '2' }, 0],
    [{ candidate: '2' }, 3],
  ]);
  // One for the newest window, to learn the number of series.
  expect(source.requests).toHaveLength(2);
  expect(existsSync(join(tocsin.cwd, '.tocsin'))).toBe(false);
});

test('the terminal and the page show the incidents, and a label stays text', async () => {
  const { tocsin, args } = await spiky(undefined, '<script>\u001b[2J');
  const { stdout } = await tocsin.run([...args, '--html', 'out.html']);
  expect(stdout).toMatch(/Incidents +6, open for 6m.*\nPages +6, or 144.0 a day\nFlaps +5,/);
  expect(stdout).toMatch(/region=<script>\\u001b\[2J +(·+▄+){6}·+ +6/);
  const page = readFileSync(join(tocsin.cwd, 'out.html'), 'utf8');
  expect(page).not.toContain('<script');
  expect(page).toContain('above 10</text>');
  expect(page.match(/<rect/g)).toHaveLength(6);
});

test('a window that cannot be read is narrowed down and reported, and an unreadable provider is an error', async () => {
  const { tocsin, args } = await spiky((start, end) => start <= 25 && end >= 25);
  const { incidents, gaps } = await tocsin.json(...args);
  expect(incidents).toHaveLength(5);
  expect(gaps).toEqual([{ from: past(25), to: past(25), cause: expect.stringContaining('503') }]);
  expect(await tocsin.run([...args, '--until', past(25)])).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('lag cannot be read from app'),
  });
});

test('a rule of which no window can be judged does not pass for a quiet one', async () => {
  const { tocsin, args } = await spiky(undefined, 'x'.repeat(20_000));
  expect(await tocsin.run(args)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('no window of lag can be judged'),
  });
});

test('bad input names its cause', async () => {
  const { tocsin, args } = await spiky();
  const cases = [
    [['backtest', 'lga'], 'there is no rule or job "lga"'],
    [[...args, '--set', 'abov=3'], 'did you mean "above"'],
    [[...args, '--set', 'above'], 'needs a key and values'],
    [[...args, '--since', '7'], '--since: "7" has no unit'],
    [[...args, '--since', '2000d'], 'at most 1000000 windows'],
  ];
  for (const [given, cause] of cases) {
    expect(await tocsin.run(given)).toMatchObject({ status: 2, stderr: expect.stringContaining(cause) });
  }
});

test.each(['*/10 * * * *', 'every 10m'])(
  "a job's runs replay as they were, and under other settings: %s",
  async (schedule) => {
    const settings = { jobs: { sync: { schedule, grace: '2m', min_results: 1, tenants: ['a'] } } };
    const world = await startWorld(settings, { start: PAST, table: new MemoryTable() });
    const pings = { 10: '?count=5', 20: '/3?count=5', 30: '?count=5', 44: '?count=5', 50: '?count=0', 60: '?count=5' };
    for (let minute = 0; minute <= 65; minute++) {
      await runPast(world, minute, minute);
      world.clock.set(PAST + minute * MINUTE + 5000);
      if (pings[minute]) await world.ping(`sync-a${pings[minute]}`);
    }
    const live = (await world.incidents()).map(asBacktest).sort(byOpening);
    const tocsin = await projectOf(world, settings);
    const args = ['backtest', 'sync-a', '--since', past(0), '--until', past(65)];

    const { incidents } = await tocsin.json(...args);
    expect(incidents).toMatchObject(live);
    expect(incidents.map(({ reason }) => reason)).toEqual(['failed', 'missing', 'empty']);
    const edited = await tocsin.json(...args, '--set', 'grace=5m', '--set', 'ok_exit_codes=[0,3]');
    expect(edited.incidents.map(({ reason }) => reason)).toEqual(['empty']);
  },
);
