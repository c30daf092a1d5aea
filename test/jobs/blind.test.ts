import { expect, onTestFinished, test } from 'vitest';
import { Observer } from '../../lib/observer/observer.ts';
import { noteOutage } from '../../lib/observer/self-watch.ts';
import { listen } from '../support/server.ts';
import { story, storyOf } from './support.ts';

const FIVE = { schedule: '*/5 * * * *', grace: '2m' };
const HOURLY = { schedule: '0 * * * *', max_runtime: '20m' };

/** What `serve` notes when it starts again. */
async function stop(s, from, to) {
  await s.until(from);
  const since = s.clock.now();
  s.ticking = false;
  await s.until(to);
  await noteOutage(s.runtime, { from: since, to: s.clock.now() });
  s.ticking = true;
  await s.look();
}

/** The observer as it runs on AWS. Its own URL answers with `front.status`. */
async function probing(s) {
  const front = await listen((_, response) => response.writeHead(front.status).end());
  onTestFinished(front.close);
  s.observer = new Observer({ ...s.runtime, url: front.url }, { probes: true });
  return Object.assign(front, { status: 200 });
}

test.each([
  ['long before the run', [], '09:51', '09:57', 'missing'],
  ['quick, within the grace', [], '10:02', '10:02:05', 'missing'],
  ['quick, at the very deadline', [], '10:04:58', '10:05:02', 'missing'],
  ['quick, just as a run had started', ['10:00 job/start'], '10:00', '10:00:05', 'timed_out'],
  ['after the deadline', [], '10:05:30', '10:15', 'missing'],
  ['quick, just when the run was due', [], '09:59:58', '10:00:03', 'unknown'],
  ['long, until just before it was due', [], '09:51', '09:59:50', 'unknown'],
  ['long, across the deadline', [], '10:04', '10:15', 'unknown'],
  ['long, while it was running', ['10:00 job/start'], '10:05', '10:10', 'unknown'],
])('an outage that is %s', async (_, pings, from, to, status) => {
  const s = await storyOf('09:50', HOURLY);
  await s.pings(...pings);
  await stop(s, from, to);
  await s.until('10:30');
  expect(await s.ledger()).toEqual([`10:00 ${status}`, '11:00 expected']);
  expect(s.told()).toEqual([`opened ${status === 'unknown' ? 'blind' : status}`]);
});

test('one incident lists the runs of every job, and lasts until each job has been judged again', async () => {
  const s = await story('09:59', { jobs: { a: FIVE, b: HOURLY, trial: { ...FIVE, mode: 'shadow' } } });
  await stop(s, '09:59', '10:08');
  const runs = ['a@2027-03-01T10:00:00.000Z', 'a@2027-03-01T10:05:00.000Z', 'b@2027-03-01T10:00:00.000Z'];
  expect(s.accepted[0].data.evidence.runs.sort()).toEqual(runs);
  expect(s.accepted[0].data.incident.severity).toBe('critical');
  await s.pings('10:10 a', '10:15 a', '10:16 b');
  await s.until('10:18');
  expect(s.pages()).toEqual(['10:08 opened blind', '10:17 resolved recovered']);
});

test('it is no recovery if the jobs have stayed silent', async () => {
  const s = await storyOf('09:59', FIVE);
  await stop(s, '09:59', '10:03');
  await s.until('10:10');
  expect(s.told().sort()).toEqual(['opened blind', 'opened missing', 'resolved expired']);
});

test('an unknown run neither resolves an incident nor breaks a count', async () => {
  const s = await storyOf('09:59', { ...FIVE, fire_after: 2 });
  await s.pings('10:00 job/fail');
  await stop(s, '10:03', '10:08');
  await s.pings('10:10 job/fail');
  await stop(s, '10:13', '10:18');
  expect((await s.incidents('open')).map(({ reason }) => reason).sort()).toEqual(['blind', 'failed']);
});

test('an outage that hid several runs with a long grace pages once', async () => {
  const s = await storyOf('09:59', { ...FIVE, grace: '20m' });
  await stop(s, '09:59', '10:13');
  await s.pings('10:15 job', '10:20 job', '10:25 job', '10:30 job', '10:35 job');
  expect(s.told()).toEqual(['opened blind', 'resolved recovered']);
});

test('runs are unknown while the own URL does not answer, and missing again once it does', async () => {
  const s = await storyOf('09:57', FIVE);
  const front = await probing(s);
  await s.until('09:59');
  front.status = 503;
  await s.until('10:07');
  front.status = 200;
  await s.pings('10:10 job');
  await s.until('10:17');
  expect((await s.ledger()).slice(0, 4)).toEqual([
    '10:00 unknown',
    '10:05 unknown',
    '10:10 succeeded',
    '10:15 missing',
  ]);
  expect(s.pages()).toEqual(['10:02 opened blind', '10:11 resolved recovered', '10:17 opened missing']);
});

test('an outage of the table is noted once the table is back', async () => {
  const s = await storyOf('09:57', FIVE);
  const front = await probing(s);
  await s.until('09:59');
  s.ticking = false;
  front.status = 503;
  s.table.commit = () => Promise.reject(new Error('the table is away'));
  await s.until('10:00');
  expect(await s.tick()).toMatchObject({ complete: false });
  await s.until('10:04');
  front.status = 200;
  delete s.table.commit;
  await s.look();
  expect(s.told()).toEqual(['opened blind']);
});

test('an observer with no route to its own URL excuses nothing', async () => {
  const s = await storyOf('09:57', FIVE);
  (await probing(s)).status = 403;
  await s.until('10:03');
  expect(s.told()).toEqual(['opened missing']);
});

test('the heartbeat follows each complete tick, and no other', async () => {
  const s = await story('09:57', ({ source }) => ({ heartbeat: `${source.url}/beat`, jobs: { job: FIVE } }));
  await s.until('09:59');
  expect(s.source.requests.map(({ url }) => url)).toEqual(['/beat', '/beat', '/beat']);
  const query = s.table.query.bind(s.table);
  s.table.query = (range) => (range.index === 'due' ? Promise.reject(new Error('throttled')) : query(range));
  expect(await s.tick()).toMatchObject({ complete: false });
  expect(s.source.requests).toHaveLength(3);
});
