import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { fromHealthchecks } from './support.ts';

const UUID = '5f1d2c3a-9b7e-4c61-8a20-d4e5f6a7b8c9';
const OTHER = '0a1b2c3d-1111-4222-8333-444455556666';
const check = { name: 'Backup', slug: 'backup', timeout: 86_400, grace: 3600, status: 'up', uuid: UUID };

test('a check keeps its timing, its tags and its ping URL', async () => {
  const { jobs, differences } = await fromHealthchecks([
    { ...check, tags: 'db env:prod env:eu my-app', uuid: UUID.toUpperCase() },
    {
      name: 'Résumé mail',
      slug: '',
      schedule: '0 2 * * *',
      tz: 'Europe/Berlin',
      grace: 90,
      ping_url: `https://hc-ping.com/${OTHER}`,
    },
  ]);
  expect(jobs).toEqual({
    backup: {
      schedule: 'every 1d',
      grace: '1h',
      max_runtime: '1h',
      labels: { db: 'true', env: 'prod', 'env:eu': 'true', 'my-app': 'true' },
      ping_id_sha256: hash('sha256', UUID),
    },
    'resume-mail': {
      schedule: '0 2 * * *',
      timezone: 'Europe/Berlin',
      grace: '1m30s',
      max_runtime: '1m30s',
      ping_id_sha256: hash('sha256', OTHER),
    },
  });
  expect(differences).toEqual([]);
});

test('no UUID or ping key is printed, wherever it was', async () => {
  const pasted = {
    name: UUID,
    slug: UUID,
    tags: UUID,
    desc: `curl https://hc-ping.com/5f1d2c3akey/backup\nor ${UUID}`,
  };
  for (const given of [
    [{ ...check, ...pasted }],
    [{ ...check, ...pasted, schedule: UUID }],
    `{"checks": [{"uuid": x${UUID}}]}`,
  ]) {
    const { yaml, report } = await fromHealthchecks(given);
    expect(yaml + report).not.toContain(UUID.slice(0, 8));
  }
});

test.each([
  ['daily', '0 0 * * *'],
  ['12:30', '30 12 * * *'],
  ['Mon..Fri *-*-* 09:05:00', '5 9 * * 1-5'],
  ['saturday,Sun 4:00', '0 4 * * 6,7'],
  ['*:5/15', '5-59/15 * * * *'],
  ['*-01,07-01', '0 0 1 1,7 *'],
  ['*-*~01 23:00', '0 23 L * *'],
  ['*-*-* 08..18/2:00 Asia/Tokyo', '0 8-18/2 * * *', 'Asia/Tokyo'],
])('OnCalendar %s', async (event, schedule, timezone = 'UTC') => {
  const { jobs } = await fromHealthchecks([{ ...check, schedule: event, tz: 'UTC' }]);
  expect(jobs.backup).toMatchObject({ schedule, timezone });
});

test.each([
  [{ status: 'paused' }, 'is paused'],
  [{ schedule: 'Mon *-*-01..07 09:00' }, 'both a weekday and a day'],
  [{ schedule: '2030-01-01' }, 'names a year'],
  [{ schedule: '*:*:30' }, 'names seconds'],
  [{ schedule: '09:00\n17:30' }, 'several lines'],
  [{ schedule: '0 2 * * *', tz: 'Mars/Olympus' }, 'not a time zone'],
  [{ timeout: null }, 'neither a timeout nor a schedule'],
  [{ grace: 'soon' }, 'grace'],
  [{ uuid: UUID }, 'listed twice'],
])('%j is reported and stops no other check', async (bad, cause) => {
  const { jobs, skipped } = await fromHealthchecks([
    check,
    { ...check, name: 'Bad', slug: 'bad', uuid: OTHER, ...bad },
  ]);
  expect(Object.keys(jobs)).toEqual(['backup']);
  expect(skipped).toEqual([{ origin: 'checks.json: Bad', text: expect.stringContaining(cause) }]);
});

test.each([
  [{ uuid: undefined, unique_key: 'abc' }, 'read-write API key'],
  [{ status: 'new' }, 'never been pinged'],
  [{ grace: null }, 'has no grace'],
  [{ channels: OTHER }, 'integrations'],
  [{ methods: 'POST' }, 'only POST'],
  [{ manual_resume: true }, 'manual_resume'],
  [{ filter_body: true }, 'keyword filters'],
])('%j is imported with a remark', async (given, remark) => {
  const { jobs, differences } = await fromHealthchecks([{ ...check, ...given }]);
  expect(Object.keys(jobs)).toEqual(['backup']);
  expect(differences).toEqual([{ origin: 'checks.json: Backup', text: expect.stringContaining(remark) }]);
});

test('a repeated slug is told apart by its hash', async () => {
  const { jobs } = await fromHealthchecks([check, { ...check, uuid: OTHER }]);
  expect(Object.keys(jobs)).toEqual([UUID, OTHER].map((uuid) => `backup-${hash('sha256', uuid).slice(0, 6)}`));
});
