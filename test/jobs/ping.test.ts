import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/domain/limits.ts';
import { pingIdOf } from '../../lib/runtime/keys.ts';
import { MemoryTable } from '../../lib/store/memory.ts';
import { story, uuid } from './support.ts';

const IMPORTED = uuid('imported');
const jobs = {
  job: { schedule: '0 * * * *', ping_id_sha256: hash('sha256', IMPORTED) },
  Other: { schedule: '0 * * * *' },
};

/** `send` takes a path under /ping, in which KEY is the ping key and ID the job's own UUID. */
async function start() {
  const table = new MemoryTable();
  const s = await story('09:59:30', { jobs }, table);
  const key = await s.key('ping_key');
  const commit = table.commit.bind(table);
  const written = [];
  table.commit = (writes) => {
    written.push(...writes.map(({ item }) => item.type));
    return commit(writes);
  };
  const send = (path, init) =>
    s.app.request(`/ping/${path.replace('KEY', key).replace('ID', pingIdOf(key, 'job'))}`, init);
  return { s, key, send, written, run: async () => (await s.runs())[0] };
}

const accepted = [
  ['GET', 'KEY/job', 'succeeded'],
  ['HEAD', 'KEY/job/', 'succeeded'],
  ['POST', 'KEY/job/start', 'running'],
  ['HEAD', 'ID/fail', 'failed'],
  ['GET', 'ID/', 'succeeded'],
  ['POST', 'ID/0', 'succeeded'],
  ['POST', 'ID/255/', 'failed'],
  ['POST', 'ID/log', 'expected'],
  ['GET', `${IMPORTED.toUpperCase()}/start?rid=${uuid('a').toUpperCase()}`, 'running'],
  ['GET', 'KEY/job?create=1&rid=&count=', 'succeeded'],
];

test.each(accepted)('%s %s leaves the run %s', async (method, path, status) => {
  const { send, run } = await start();
  const reply = await send(path, { method });
  expect([reply.status, await reply.text()]).toEqual([200, method === 'HEAD' ? '' : 'OK']);
  expect(Object.fromEntries(reply.headers)).toMatchObject({
    'ping-body-limit': '10000',
    'access-control-allow-origin': '*',
  });
  expect(await run()).toMatchObject({ status, events: [{}] });
});

const refused = [
  ['wrong-key/job', 404, 'not found'],
  [uuid('nobody'), 404, 'not found'],
  ['KEY', 404, 'not found'],
  ['ID/Other', 404, 'not found'],
  ['KEY/job/start/more', 404, 'not found'],
  ['KEY/job/-1', 404, 'not found'],
  ['KEY/job/256', 400, 'invalid url format'],
  ['KEY/job?rid=7', 400, 'invalid uuid format'],
  ['KEY/job?expected_at=0001-01-01T00:00:00Z', 400, '0001-01-01'],
  ['KEY/job?expected_at=1970-01-01T00:00:00Z', 400, "no run's time"],
  ['KEY/job?count=-1', 400, 'count must be'],
  ['KEY/job?expected_at=yesterday', 400, 'yesterday'],
  ['KEY/job?expected_at=2027-03-02T10:00:00Z', 400, "after the job's next run"],
];

test.each(refused)('%s gets %d and stores nothing', async (path, status, text) => {
  const { send, written } = await start();
  const reply = await send(path, { method: 'POST', body: 'output' });
  expect([reply.status, await reply.text()]).toEqual([status, expect.stringContaining(text)]);
  expect(written).toEqual([]);
});

test('an unknown job under the right key is refused, and shows in the status', async () => {
  const { s, send } = await start();
  const replies = [
    await send('KEY/typo?create=1'),
    await send('KEY/JOB'),
    await send('KEY/other'),
    await send('KEY/Other'),
  ];
  expect(replies.map(({ status }) => status)).toEqual([404, 400, 200, 200]);
  expect((await s.api('/status')).unknown_jobs.map(({ name }) => name)).toEqual(['typo', 'JOB']);
});

test('the ping key reads nothing', async () => {
  const { s, key } = await start();
  expect((await s.app.request('/v1/status', { headers: { authorization: `Bearer ${key}` } })).status).toBe(401);
});

test('the count, expected time and trace reach the evidence', async () => {
  const { s, send } = await start();
  const headers = { traceparent: `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01` };
  await send('ID/7?count=12&expected_at=2027-03-01T11:00:00+01:00', { headers });
  await s.sweep();
  expect(s.accepted[0].data.evidence).toMatchObject({
    run: 'job@2027-03-01T10:00:00.000Z',
    count: 12,
    exit_status: 7,
    correlation_id: 'ab'.repeat(16),
  });
});

test('a long body is cut between characters, and never shows the key', async () => {
  const { key, send, run } = await start();
  await send('KEY/job', { method: 'POST', body: `/ping/${key}/job ${'€'.repeat(100_000)}!` });
  const [{ log }] = (await run()).events;
  expect(log).toMatch(/^\/ping\/\[key]\/job €+$/);
  expect(LIMITS.logBytes - Buffer.byteLength(log)).toBeLessThan(3);
});

test('a body past the limit is refused', async () => {
  const { send, written } = await start();
  expect((await send('ID', { method: 'POST', body: 'x'.repeat(LIMITS.checkInBytes + 1) })).status).toBe(413);
  expect(written).toEqual([]);
});

test('a check-in that cannot be stored is not acknowledged', async () => {
  const { s, send } = await start();
  s.table.commit = () => Promise.reject(new Error('the table is away'));
  expect((await send('ID')).status).toBe(503);
});
