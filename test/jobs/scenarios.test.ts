import { expect, test } from 'vitest';
import { storyOf } from './support.ts';

// Each of these has gone wrong in some other monitor of scheduled jobs.

test('a local time keeps its hour when summer time begins', async () => {
  const s = await storyOf('03-13 12:59', { schedule: '0 8 * * *', timezone: 'America/New_York', grace: '10m' });
  s.pace = 10;
  await s.pings('03-13 13:00:20 job', '03-14 12:00:20 job', '03-15 12:00:20 job');
  await s.until('14:00');
  expect(await s.ledger()).toEqual(['13:00 succeeded', '12:00 succeeded', '12:00 succeeded', '12:00 expected']);
  expect(s.pages()).toEqual([]);
});

test('a daily job runs once on the night when its hour comes twice', async () => {
  const s = await storyOf('10-30 00:29', { schedule: '30 2 * * *', timezone: 'Europe/Berlin', grace: '15m' });
  s.pace = 5;
  await s.pings('10-30 00:30:10 job', '10-31 00:30:10 job');
  await s.until('06:00');
  expect((await s.runs()).map((run) => `${run.expected_at.slice(5, 16)} ${run.status}`)).toEqual([
    '10-30T00:30 succeeded',
    '10-31T00:30 succeeded',
    '11-01T01:30 expected',
  ]);
  expect(s.pages()).toEqual([]);
});

test('a start that arrives after its end, twice, leaves the run succeeded', async () => {
  const s = await storyOf('09:59', { schedule: '0 * * * *', max_runtime: '10m' });
  await s.pings('10:00:01 job?rid=A', '10:00:02 job/start?rid=A', '10:00:08 job/start?rid=A');
  await s.until('10:30');
  expect(await s.ledger()).toEqual(['10:00 succeeded', '11:00 expected']);
  const [run] = await s.runs();
  expect([run.duration_ms, run.started_at]).toEqual([null, run.finished_at]);
  expect(s.pages()).toEqual([]);
});

test('newer starts do not hide the timeouts of older ones', async () => {
  const s = await storyOf('08:59', { schedule: '*/5 * * * *', grace: '2m', max_runtime: '12m' });
  await s.pings(...['00', '05', '10', '15', '20', '25'].map((minute) => `09:${minute}:02 job/start?rid=A${minute}`));
  await s.until('09:29');
  expect((await s.runs()).map(({ status }) => status)).toEqual([
    ...Array(4).fill('timed_out'),
    'running',
    'running',
    'expected',
  ]);
  expect(s.pages()).toEqual(['09:13 opened timed_out']);
});

test('a fast clock is forgiven up to `early`, and no further', async () => {
  const s = await storyOf('05-03 04:58', { schedule: '0 5 * * *', grace: '10m', early: '1m' });
  s.pace = 5;
  await s.pings('04:59:15 job/start', '04:59:40 job', '05-04 04:56:00 job/start', '04:56:25 job');
  await s.until('05:15');
  expect(await s.ledger()).toEqual(['05:00 succeeded', '05:00 missing', '05:00 expected']);
  expect(s.pages()).toEqual(['05:10 opened missing']);
});

test.each([
  ['with its start', ['04:09 job/start?rid=A'], 29 * 60_000],
  ['with its start lost', [], null],
])('a late run joins the one that was missed, %s', async (_, start, duration) => {
  const s = await storyOf('03:59', { schedule: '0 4 * * *', max_runtime: '1h' });
  await s.pings(...start, '04:38 job?rid=A');
  expect(await s.runs()).toMatchObject([{ status: 'succeeded', duration_ms: duration }, { status: 'expected' }]);
  expect(s.pages()).toEqual(['04:05 opened missing', '04:38 resolved recovered']);
});

test('a run that failed is not missing as well', async () => {
  const s = await storyOf('10:59', { schedule: '*/15 * * * *', grace: '3m' });
  await s.pings('11:00:10 job', '11:15:10 job/3', '11:30:10 job/fail', '12:00:10 job');
  expect((await s.ledger()).slice(1, 4)).toEqual(['11:15 failed', '11:30 failed', '11:45 missing']);
  expect((await s.runs())[1].exit_status).toBe(3);
  expect(s.pages()).toEqual(['11:15:10 opened failed', '11:48 changed missing', '12:00:10 resolved recovered']);
  expect(await s.incidents()).toHaveLength(1);
});

test.each([
  ['01:30 opened missing', false],
  ['03:00 opened missing', true],
])('restarts move no deadline: %s', async (page, late) => {
  const s = await storyOf('06-01 00:59', { schedule: '0 1 * * *', grace: '30m' });
  s.pace = 10;
  await s.pings('01:00:30 job');
  for (const restart of ['18:00', '06-02 00:50']) {
    await s.until(restart);
    await s.edit();
  }
  await s.until('01:10');
  s.ticking = !late;
  await s.until('02:59');
  s.ticking = true;
  await s.until('03:00');
  expect(s.pages()).toEqual([page]);
  expect(s.accepted[0].data.late).toBe(late);
});

test('a success with too few results, or no count, is empty', async () => {
  const s = await storyOf('07-05 02:59', { schedule: '0 3 * * *', grace: '20m', min_results: 1 });
  s.pace = 10;
  await s.pings('03:02 job?count=4800', '07-06 03:02 job?count=0', '07-07 03:02 job', '07-08 03:02 job?count=5120');
  expect((await s.runs()).map(({ status }) => status)).toEqual([
    'succeeded',
    'empty',
    'empty',
    'succeeded',
    'expected',
  ]);
  expect(s.told()).toEqual(['opened empty', 'resolved recovered']);
  expect(s.accepted.map(({ data }) => data.evidence.count)).toEqual([0, 5120]);
});

test('an edited schedule leaves past runs and the open incident alone', async () => {
  const s = await storyOf('05-03 08:59', { schedule: '0 9 * * *', grace: '10m' });
  s.pace = 10;
  await s.pings('09:00:20 job');
  await s.until('05-04 12:00');
  await s.edit({ jobs: { job: { schedule: '0 11 * * *', grace: '10m' } } });
  await s.pings('05-05 11:00:20 job');
  expect(await s.ledger()).toEqual(['09:00 succeeded', '09:00 missing', '11:00 succeeded', '11:00 expected']);
  expect(s.pages()).toEqual(['09:10 opened missing', '11:00:20 resolved recovered']);
});

test('six cron fields are refused, and the corrected schedule has no run on the hour', async () => {
  await expect(storyOf('19:00', { schedule: '0 20 */1 * * *' })).rejects.toThrow(/jobs\.job\.schedule.*6 fields/s);
  const s = await storyOf('19:00', { schedule: '20 * * * *' });
  await s.pings('19:20:05 job', '20:20:05 job');
  expect(await s.ledger()).toEqual(['19:20 succeeded', '20:20 succeeded', '21:20 expected']);
});

test('neither a check-in nor a deploy lifts a mute', async () => {
  const s = await storyOf('07:59', { schedule: '*/5 * * * *', grace: '2m' });
  for (let minute = 0; minute <= 125; minute += 5) {
    const time = new Date(Date.UTC(2027, 0, 1, 8, minute, 10)).toISOString().slice(11, 19);
    await s.pings(`${time} job${minute < 60 || minute === 65 ? '/fail' : ''}`);
    if (minute === 0) await s.api('/mutes', { job: 'job', until: '2027-03-01T10:00:00Z', by: 'ops', note: 'known' });
    if (minute === 30) await s.edit();
  }
  expect(await s.runs()).toHaveLength(27);
  expect(await s.incidents()).toHaveLength(2);
  expect(s.pages()).toEqual(['08:00:10 opened failed', '09:00:10 resolved recovered']);
});
