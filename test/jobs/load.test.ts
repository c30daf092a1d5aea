import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { createApp } from '../../lib/api/app.ts';
import { LIMITS } from '../../lib/domain/limits.ts';
import { CheckIns } from '../../lib/ledger/jobs.ts';
import { MemoryTable } from '../../lib/store/memory.ts';
import { newTable } from '../support/world.ts';
import { story, uuid } from './support.ts';

const numbered = (count, job) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`job-${n}`, job(n)]));
const bytesOf = (item) =>
  Object.entries(item).reduce((sum, [name, value]) => sum + name.length + (value.length ?? 8), 0);

/** A table that counts the items read, and notes the size of each item of each commit. */
function metered() {
  const table = new MemoryTable();
  const meter = { table, reads: 0, commits: [] };
  const [get, query, commit] = [table.get, table.query, table.commit].map((method) => method.bind(table));
  table.get = (keys) => {
    meter.reads += keys.length;
    return get(keys);
  };
  table.query = async (range) => {
    const page = await query(range);
    meter.reads += page.items.length;
    return page;
  };
  table.commit = (writes) => {
    meter.commits.push(writes.map(({ item }) => bytesOf(item)));
    return commit(writes);
  };
  return Object.assign(meter, { reset: () => Object.assign(meter, { reads: 0, commits: [] }) });
}

test.each(['*/5 * * * *', 'every 5m', 'rate(5 minutes)'])(
  '%s: a check-in sent 20 times at once, to four functions, is one run and one page',
  async (schedule) => {
    const s = await story('09:59:30', { jobs: { job: { schedule, min_results: 1 } } }, await newTable());
    const apps = Array.from({ length: 4 }, () => createApp(s.runtime));
    const path = `/ping/${await s.key('ping_key')}/job?count=0`;
    const replies = await Promise.all(Array.from({ length: 20 }, (_, n) => apps[n % 4].request(path)));
    await s.sweep();
    expect(replies.map(({ status }) => status)).toEqual(Array(20).fill(200));
    expect(await s.runs()).toMatchObject([{ status: 'empty', events: [{}] }, { status: 'expected' }]);
    expect(s.told()).toEqual(['opened empty']);
  },
);

test('a success that races the tick at its deadline leaves nothing open', async () => {
  const kinds = [
    { schedule: '0 * * * *' },
    { schedule: '0 * * * *', recover_after: 2 },
    { schedule: 'every 1m' },
    { schedule: 'every 1m', recover_after: 2 },
    { schedule: 'rate(1 minute)' },
  ];
  const jobs = numbered(25, (n) => ({ ...kinds[n % 5], grace: '30s' }));
  const s = await story('09:59', { jobs }, await newTable());
  s.ticking = false;
  await s.until('10:00:30');
  const names = Object.keys(jobs);
  // Some are sure to lose the race, and the rest take their chances.
  await Promise.all([
    s.tick().then(() => Promise.all(names.slice(0, 6).map((name) => s.ping(name)))),
    ...names.slice(6).map((name) => s.ping(name)),
  ]);
  expect((await s.incidents()).length).toBeGreaterThanOrEqual(6);
  expect(await s.incidents('open')).toEqual([]);
});

test("a tick's reads and writes follow the jobs that are due", async () => {
  const costs = [];
  for (const total of [200, 10_000]) {
    const meter = metered();
    const jobs = numbered(total, (n) => ({ schedule: n < 100 ? '0 * * * *' : '0 0 * * *' }));
    const s = await story('09:59', { jobs }, meter.table);
    s.ticking = false;
    await s.until('10:05');
    meter.reset();
    expect(await s.tick()).toMatchObject({ jobs: 100, complete: true });
    costs.push([meter.reads, meter.commits.flat().length]);
  }
  expect(costs[1]).toEqual(costs[0]);
  expect(Math.max(...costs[1])).toBeLessThan(600);
});

test.each(['0 * * * *', 'every 1h'])(
  '%s: a routine check-in reads one item, and writes under 1 KB',
  async (schedule) => {
    const meter = metered();
    const s = await story(
      '09:59',
      { jobs: { 'catalog-import': { schedule, timezone: 'Europe/Berlin' } } },
      meter.table,
    );
    for (let hour = 10; hour < 20; hour++) {
      for (const path of ['/start?', '/0?count=4800&']) {
        await s.until(`${hour}:00:${path === '/start?' ? '05' : '50'}`);
        meter.reset();
        await s.ping(`catalog-import${path}rid=${uuid(`${hour}`)}`);
        expect(meter.reads).toBe(1);
        expect(meter.commits.map(({ length }) => length)).toEqual(path === '/start?' && hour > 10 ? [1, 1] : [1]);
        expect(Math.max(...meter.commits.flat())).toBeLessThan(1024);
      }
    }
  },
);

test('a job that checks in 10,000 times in one run stays small, and still alerts', async () => {
  const meter = metered();
  const s = await story('09:59:30', { jobs: { job: { schedule: '0 * * * *' } } }, meter.table);
  const checkIns = new CheckIns(s.runtime);
  const send = (checkIn) => checkIns.record(s.runtime.config.jobs.job, checkIn);
  await send({ kind: 'log' });
  for (let n = 1; n < 10_000; n++) {
    await send({ kind: ['log', 'start', 'success'][n % 3], rid: uuid(`${Math.floor(n / 3)}`), count: n });
  }
  await s.pings('10:01 job/fail', '10:02 job/start', '10:03 job');
  expect(s.pages()).toEqual(['10:01 opened failed', '10:03 resolved recovered']);
  const [run] = await s.runs();
  expect(run.events.length).toBeLessThanOrEqual(LIMITS.eventsPerRun);
  expect(run.events.length + run.events_dropped).toBe(10_003);
  expect(Math.max(...meter.commits.flat())).toBeLessThan(20_000);
}, 240_000);

test('a job that starts again and again stays within an item, and its oldest start times out', async () => {
  const meter = metered();
  const s = await story('10:00', { jobs: { job: { schedule: 'every 1h', max_runtime: '10m' } } }, meter.table);
  for (let n = 0; n < 520; n++) {
    await s.ping(`job/start?rid=${uuid(`${n}`)}&correlation_id=${randomBytes(100).toString('hex')}`);
  }
  await s.until('10:10');
  expect(s.pages()).toEqual(['10:10 opened timed_out']);
  expect((await s.runs()).filter(({ status }) => status === 'running')).toEqual([]);
  expect(Math.max(...meter.commits.flat())).toBeLessThan(400_000);
  expect(Math.max(...meter.commits.map(({ length }) => length))).toBeLessThanOrEqual(100);
});
