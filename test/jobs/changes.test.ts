import { describe, expect, test } from 'vitest';
import { pingIdOf } from '../../lib/runtime/keys.ts';
import { story, storyOf } from './support.ts';

const FIVE = { schedule: '*/5 * * * *', grace: '2m' };
const only = (job) => ({ jobs: { job } });
const actor = { by: 'ops', note: 'known' };

describe('editing a schedule', () => {
  test.each([
    ['*/5 * * * *', '0 * * * *', '11:02'],
    ['0 * * * *', '*/5 * * * *', '10:07'],
    ['every 1d', 'every 5m', '10:10'],
    ['every 1d', '*/5 * * * *', '10:07'],
    ['every 5m', 'every 30m', '10:32'],
    ['0 * * * *', 'every 5m', '10:10'],
    ['rate(1 day)', 'rate(5 minutes)', '10:10'],
  ])('from %s to %s at 10:03 makes the first miss at %s', async (from, to, time) => {
    const s = await storyOf('09:59', { schedule: from, grace: '2m' });
    await s.pings('10:00 job');
    await s.until('10:03');
    await s.edit(only({ schedule: to, grace: '2m' }));
    await s.pings('11:03 job');
    expect(s.pages()).toEqual([`${time} opened missing`, '11:03 resolved recovered']);
  });

  test('does not hide a run that is due and within its grace', async () => {
    const s = await storyOf('09:59', { schedule: '0 * * * *' });
    await s.until('10:02');
    await s.edit(only({ schedule: '30 * * * *' }));
    await s.until('10:06');
    expect(s.pages()).toEqual(['10:05 opened missing']);
  });

  test('does not expect again a run that came early, even after a removal', async () => {
    const s = await storyOf('09:58', { schedule: '0 * * * *' });
    await s.pings('09:59:10 job');
    await s.edit({});
    await s.edit(only({ schedule: '0,30 * * * *' }));
    await s.until('10:10');
    expect(await s.ledger()).toEqual(['10:00 succeeded', '10:30 expected']);
    expect(s.pages()).toEqual([]);
  });

  test('a longer grace holds for the run that is waiting', async () => {
    const s = await storyOf('09:59', { schedule: '0 * * * *' });
    await s.until('10:02');
    await s.edit(only({ schedule: '0 * * * *', grace: '20m' }));
    await s.until('10:25');
    expect(s.pages()).toEqual(['10:20 opened missing']);
  });
});

test('a removed job closes as removed, and starts afresh when it returns', async () => {
  const s = await storyOf('09:59', FIVE);
  await s.pings('10:00 job/fail', '10:05 job/start');
  await s.edit({});
  expect((await s.ping('job')).status).toBe(404);
  await s.until('10:31');
  await s.edit(only(FIVE));
  await s.until('10:37');
  expect(s.pages()).toEqual(['10:00 opened failed', '10:05 resolved removed', '10:37 opened missing']);
  expect(await s.ledger()).toEqual(['10:00 failed', '10:05 unknown', '10:35 missing', '10:40 expected']);
  expect(await s.incidents()).toHaveLength(2);
});

test('after a close by hand, only fresh trouble opens another incident', async () => {
  const s = await storyOf('09:59', { ...FIVE, fire_after: 2 });
  await s.pings('10:00 job/fail', '10:05 job/fail');
  const [{ id }] = await s.incidents();
  await s.api(`/incidents/${id}/resolve`, actor);
  await s.pings('10:06 job/2?expected_at=2027-03-01T10:00:00Z', '10:07 job/2?expected_at=2027-03-01T09:55:00Z');
  await s.pings('10:10 job/fail', '10:15 job/fail');
  expect(s.pages()).toEqual(['10:05 opened failed', '10:05 resolved manual', '10:15 opened failed']);
  expect(await s.incidents()).toMatchObject([{ id, resolved_by: 'ops' }, { state: 'open' }]);
});

test('an ack stops reminders, and the job is still judged', async () => {
  const s = await storyOf('09:59', { schedule: '0 * * * *', remind_every: '10m' });
  await s.pings('10:00 job/fail');
  await s.api(`/incidents/${(await s.incidents())[0].id}/ack`, actor);
  await s.until('11:05');
  expect(s.pages()).toEqual(['10:00 opened failed', '11:05 changed missing']);
});

test('`critical` raises the severity once, and brings in its own destination', async () => {
  const s = await story('09:59', ({ receiver }) => ({
    destinations: { pager: { type: 'webhook', url: `${receiver.url}/pager` } },
    jobs: { job: { ...FIVE, critical: { fire_after: 2, reasons: ['failed'], notify: ['pager'] } } },
  }));
  await s.pings('10:05 job/fail', '10:10 job/fail', '10:15 job/fail', '10:20 job');
  const ops = s.accepted.filter(({ path }) => path === '/ops');
  expect(ops.map(({ data }) => data.incident.severity)).toEqual(['warning', 'warning', 'critical', 'critical']);
  expect(s.told('/pager')).toEqual(['opened failed', 'resolved recovered']);
});

test('each tenant is a job of its own', async () => {
  const s = await storyOf('09:59', { ...FIVE, tenants: ['a', 'b'] });
  await s.pings('10:00 job-a');
  await s.until('10:03');
  expect(await s.incidents()).toMatchObject([{ job: 'job-b', labels: { tenant: 'b' }, reason: 'missing' }]);
});

describe('after ticks have stopped', () => {
  async function downUntil(job, end, ...pings) {
    const s = await storyOf('09:59', job);
    s.ticking = false;
    await s.pings(...pings);
    await s.until(end);
    await s.look();
    return s;
  }

  test.each(['*/5 * * * *', 'every 5m'])('%s: a day of runs is judged, with one late page', async (schedule) => {
    const s = await downUntil({ schedule, grace: '2m' }, '03-02 09:58');
    expect((await s.runs()).filter(({ status }) => status === 'missing')).toHaveLength(schedule[0] === '*' ? 288 : 287);
    expect(s.accepted).toMatchObject([{ type: 'incident.opened', data: { late: true } }]);
    expect((await s.api('/status')).jobs[0].gaps).toEqual([]);
  });

  test('what is older than a day is a gap', async () => {
    const s = await downUntil({ schedule: '0 * * * *' }, '03-04 10:30');
    expect((await s.runs()).filter(({ status }) => status === 'missing')).toHaveLength(1 + 24);
    expect((await s.api('/status')).jobs[0].gaps).toMatchObject([{ from: '2027-03-01T11:00:00.000Z' }]);
    expect(s.told()).toEqual(['opened missing']);
  });

  test("a rare job's latest run is judged however old it is", async () => {
    const s = await downUntil({ schedule: '0 10 * * 1' }, '03-25 10:00', '10:00 job');
    const dates = (await s.runs()).map((run) => `${run.expected_at.slice(5, 10)} ${run.status}`);
    expect(dates).toEqual(['03-01 succeeded', '03-08 missing', '03-22 missing', '03-29 expected']);
  });

  test.each(['*/5 * * * *', 'every 5m'])('%s: a check-in does not cover up the misses before it', async (schedule) => {
    const s = await downUntil({ schedule, grace: '2m' }, '13:01', '13:00:30 job');
    expect((await s.runs()).filter(({ status }) => status === 'missing').length).toBeGreaterThanOrEqual(35);
    expect(s.told()).toEqual(['opened missing', 'resolved recovered']);
  });
});

describe('days off', () => {
  const calendars = { holidays: ['2027-03-02'] };

  test("a holiday in the job's own zone pages nobody, and a miss the next day does", async () => {
    const job = { schedule: '0 8 * * *', timezone: 'Asia/Tokyo', except: ['holidays'] };
    const s = await storyOf('02-28 22:59', job, { calendars });
    s.pace = 5;
    await s.pings('23:00 job');
    await s.until('03-02 23:10');
    expect((await s.runs()).map(({ status, excused_by }) => excused_by ?? status)).toEqual([
      'succeeded',
      'holidays',
      'missing',
      'expected',
    ]);
    expect(s.accepted.map(({ timestamp }) => timestamp)).toEqual(['2027-03-02T23:05:00.000Z']);
  });

  test('with `every`, a failure on the eve of a holiday pages', async () => {
    const s = await storyOf('10:00', { schedule: 'every 1d', except: ['holidays'] }, { calendars });
    await s.pings('10:05 job/fail');
    expect(s.told()).toEqual(['opened failed']);
  });

  test.each(['*/5 * * * *', 'every 5m'])(
    '%s: maintenance ends with no page, until a run is missed',
    async (schedule) => {
      const maintenance = [{ name: 'patching', schedule: '2 10 * * *', length: '30m', jobs: ['job'] }];
      const s = await storyOf('09:59', { schedule, grace: '4m', max_runtime: '20m' }, { maintenance });
      await s.pings('10:00 job', '10:05 job/fail', '10:15 job/start?rid=A', '10:35 job?rid=B');
      await s.until('10:43');
      expect(s.pages()).toEqual([]);
      await s.until('10:44');
      expect(s.pages()).toEqual(['10:44 opened missing']);
    },
  );
});

test('a job renamed while firing keeps its incident, runs and URLs, through a drop and a rollback', async () => {
  const hourly = { schedule: '0 * * * *' };
  const s = await story('09:59', { jobs: { old: hourly } });
  await s.pings('10:00 old/fail');
  const [{ id }] = await s.incidents();
  const own = `/ping/${pingIdOf(await s.key('ping_key'), 'old')}/log`;

  for (const jobs of [{ new: { ...hourly, renamed_from: 'old' } }, { new: hourly }, { old: hourly }, { new: hourly }]) {
    await s.edit({ jobs });
    const replies = [await s.app.request(own), await s.ping('old/log'), await s.ping('new/log')];
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
    expect(await s.ledger(Object.keys(jobs)[0])).toEqual(['10:00 failed', '11:00 expected']);
  }
  await s.pings('11:00 old');
  expect(s.accepted.map(({ data }) => data.message_id)).toEqual([`${id}:opened:1`, `${id}:resolved:2`]);
});

test("a newcomer under a renamed job's old name has records of its own", async () => {
  const s = await story('09:59', { jobs: { old: FIVE } });
  await s.pings('10:00 old/fail');
  await s.edit({ jobs: { new: { ...FIVE, renamed_from: 'old' } } });
  await s.edit({ jobs: { new: FIVE, old: FIVE } });
  await s.pings('10:05 old');
  expect(await s.ledger('old')).toEqual(['10:05 succeeded', '10:10 expected']);
  expect(s.told()).toEqual(['opened failed']);
});

test('a shorter `every` that meets the keys of earlier runs overwrites none of them', async () => {
  const s = await storyOf('10:00', { schedule: 'every 10m' });
  const minutes = Array.from({ length: 20 }, (_, n) => n + 1);
  for (const minute of minutes) {
    await s.pings(`10:${String(minute).padStart(2, '0')} job?count=${minute}`);
    if (minute === 8) await s.edit(only({ schedule: 'every 2m' }));
  }
  expect((await s.runs()).flatMap(({ count }) => count ?? []).sort((a, b) => a - b)).toEqual(minutes);
});
