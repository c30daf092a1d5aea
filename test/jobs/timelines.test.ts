import { describe, expect, test } from 'vitest';
import { storyOf } from './support.ts';

const FIVE = { schedule: '*/5 * * * *', grace: '2m' };
const HOURLY = { schedule: '0 * * * *' };
const EVERY = { schedule: 'every 10m', grace: '2m' };
const RATE = { schedule: 'rate(10 minutes)', grace: '2m' };
const at = (time) => `expected_at=2027-03-01T${time}:00Z`;

/** The job is added at 09:58. A row gives its settings, its check-ins, the end, every page and, if it likes, every run. */
const timelines = {
  'which run a check-in joins': [
    [
      'one from before the job was added',
      HOURLY,
      ['09:58:30 job/fail'],
      '09:59',
      ['09:58:30 opened failed'],
      ['09:00 failed', '10:00 expected'],
    ],
    [
      'a log line expects nothing of the past',
      HOURLY,
      ['09:58:30 job/log', '10:00 job'],
      '10:10',
      [],
      ['09:00 excused', '10:00 succeeded', '11:00 expected'],
    ],
    [
      '`early` is at most half the period',
      { schedule: '* * * * *', grace: '50s' },
      ['09:59:20 job', '09:59:40 job'],
      '10:00',
      [],
      ['09:59 succeeded', '10:00 succeeded', '10:01 expected'],
    ],
    [
      'expected_at wins over the rid',
      FIVE,
      ['10:00:05 job/start?rid=A', `10:05:05 job?rid=A&${at('10:05')}`],
      '10:05:30',
      [],
      ['10:00 running', '10:05 succeeded', '10:10 expected'],
    ],
    [
      'an ending with no rid closes the newest start',
      { ...FIVE, max_runtime: '20m' },
      ['10:00:05 job/start', '10:05:05 job/start', '10:06 job', '10:09:30 job/fail'],
      '10:10',
      [],
      ['10:00 failed', '10:05 succeeded', '10:10 expected', '10:15 expected'],
    ],
    [
      'but not one past max_runtime',
      { ...FIVE, max_runtime: '2m' },
      ['10:00:05 job/start', '10:05:10 job'],
      '10:06',
      ['10:03 opened timed_out', '10:05:10 resolved recovered'],
      ['10:00 timed_out', '10:05 succeeded', '10:10 expected'],
    ],
    [
      'a resent ending does not pass for the next run',
      FIVE,
      ['10:00:05 job/start', '10:04:30 job', '10:04:32 job'],
      '10:07',
      ['10:07 opened missing'],
    ],
    [
      'an abandoned start does not swallow a later failure',
      { ...HOURLY, max_runtime: '5m' },
      ['10:00 job/start', '10:01 job/start', '10:02 job', '10:20 job/fail'],
      '10:21',
      ['10:20 opened failed'],
    ],
    [
      'a hung run is known by its rid many runs later',
      { ...FIVE, max_runtime: '2m', fire_after: 2 },
      [
        '10:00:05 job/start?rid=A',
        ...[5, 10, 15, 20, 25, 30].map((n) => `10:${String(n).padStart(2, '0')}:05 job?rid=B${n}`),
        '10:35:05 job?rid=A',
      ],
      '10:37',
      [],
      [
        '10:00 succeeded',
        '10:05 succeeded',
        '10:10 succeeded',
        '10:15 succeeded',
        '10:20 succeeded',
        '10:25 succeeded',
        '10:30 succeeded',
        '10:35 missing',
        '10:40 expected',
      ],
    ],
    [
      'the latest attempt decides, whichever ends last',
      HOURLY,
      ['10:00 job/start?rid=A', '10:01 job/start?rid=B', '10:02 job?rid=B', '10:03 job/fail?rid=A'],
      '10:10',
      [],
      ['10:00 succeeded', '11:00 expected'],
    ],
  ],
  'the incident': [
    [
      'a retry resolves it, and its start does not',
      HOURLY,
      ['10:00 job/fail', '10:10 job/start', '10:12 job'],
      '10:15',
      ['10:00 opened failed', '10:12 resolved recovered'],
    ],
    [
      'an older success does not resolve a newer failure',
      FIVE,
      ['10:05:10 job/fail', `10:06 job?${at('10:00')}`],
      '10:07',
      ['10:02 opened missing', '10:05:10 changed failed'],
    ],
    [
      'an older failure does not follow a newer success',
      FIVE,
      ['10:00 job', '10:05 job', `10:06 job/fail?${at('10:00')}`],
      '10:07',
      [],
    ],
    [
      'a miss that a newer success overtook pages nobody',
      { ...FIVE, grace: '8m' },
      ['10:05:10 job'],
      '10:09',
      [],
      ['10:00 missing', '10:05 succeeded', '10:10 expected'],
    ],
    [
      'a hung run pages after a newer success',
      { ...FIVE, max_runtime: '7m' },
      ['10:00:05 job/start?rid=A', '10:05:05 job?rid=B', '10:10:05 job?rid=C'],
      '10:11',
      ['10:08 opened timed_out', '10:10:05 resolved recovered'],
    ],
    [
      'hung runs that end well do not clear a newer failure',
      { ...FIVE, max_runtime: '16m' },
      [
        '10:00 job/start?rid=A',
        '10:05 job/start?rid=B',
        '10:10 job/start?rid=C',
        '10:15 job/fail?rid=D',
        '10:20 job/start?rid=E',
        '10:25 job/start?rid=F',
        '10:27 job?rid=A',
        '10:28 job?rid=B',
        '10:29 job?rid=C',
      ],
      '10:30',
      ['10:15 opened failed', '10:16 changed timed_out', '10:29 changed failed'],
    ],
    [
      'fire_after counts runs, not retries',
      { ...FIVE, fire_after: 2 },
      ['10:00 job/fail', '10:01 job/1', '10:05 job', '10:10 job/fail'],
      '10:17',
      ['10:17 opened missing'],
    ],
    [
      'recover_after counts good runs in a row',
      { ...FIVE, recover_after: 2 },
      ['10:00 job/fail', '10:05 job', '10:06 job', '10:10 job/fail', '10:15 job', '10:20 job'],
      '10:21',
      ['10:00 opened failed', '10:20 resolved recovered'],
    ],
    [
      'a success quicker than min_runtime is empty',
      { ...FIVE, min_runtime: '30s' },
      ['10:00 job/start', '10:00:10 job', '10:05 job/start', '10:05:30 job', '10:10 job'],
      '10:11',
      ['10:00:10 opened empty', '10:05:30 resolved recovered'],
    ],
    [
      'ok_exit_codes decide an exit status',
      { ...FIVE, ok_exit_codes: [0, 24] },
      ['10:00 job/24', '10:05 job/23', '10:10 job/0'],
      '10:11',
      ['10:05 opened failed', '10:10 resolved recovered'],
    ],
    ['a log line is no sign of life', HOURLY, ['10:01 job/log'], '10:05', ['10:05 opened missing']],
    [
      'reminders go on until it is resolved',
      { ...HOURLY, remind_every: '10m' },
      ['10:00 job/fail', '10:25 job'],
      '10:45',
      ['10:00 opened failed', '10:10 reminder failed', '10:20 reminder failed', '10:25 resolved recovered'],
    ],
  ],
  every: [
    [
      'a job that never checks in is missing, once',
      EVERY,
      [],
      '10:25',
      ['10:10 opened missing'],
      ['10:08 missing', '10:18 missing', '10:28 expected'],
    ],
    [
      'each check-in sets the next deadline',
      EVERY,
      ['10:00 job', '10:03 job'],
      '10:15',
      ['10:15 opened missing'],
      ['10:08 succeeded', '10:10 succeeded', '10:13 missing', '10:23 expected'],
    ],
    ['even one at the moment when the job is added', EVERY, ['09:58 job'], '10:10', ['10:10 opened missing']],
    [
      'a late check-in joins the run that it missed',
      EVERY,
      ['10:12 job'],
      '10:13',
      ['10:10 opened missing', '10:12 resolved recovered'],
      ['10:08 succeeded', '10:22 expected'],
    ],
    [
      'a resend is no second run, but moves the deadline',
      { ...EVERY, fire_after: 2 },
      ['09:59:55 job/fail', '10:00:05 job/fail'],
      '10:13',
      ['10:13 opened missing'],
      ['10:08 failed', '10:09:55 missing', '10:20:05 expected'],
    ],
    [
      'a long run is not late',
      { ...EVERY, max_runtime: '1h' },
      ['10:00 job/start', '10:40 job'],
      '10:52',
      ['10:52 opened missing'],
    ],
    [
      'a success after a timeout resolves it',
      { ...EVERY, max_runtime: '30m' },
      ['10:00 job/start', '10:31 job'],
      '10:35',
      ['10:30 opened timed_out', '10:31 resolved recovered'],
    ],
    [
      'a hung run is followed by one miss a period',
      { ...EVERY, max_runtime: '30m' },
      ['10:00 job/start'],
      '10:35',
      ['10:30 opened timed_out', '10:32 changed missing'],
      ['10:08 timed_out', '10:10 missing', '10:40 expected'],
    ],
    [
      'overlapping runs keep their order',
      EVERY,
      ['10:00 job/start?rid=A', '10:01 job/fail?rid=B', '10:02 job?rid=A'],
      '10:03',
      ['10:01 opened failed'],
    ],
    [
      'expected_at names runs, and a backfill moves nothing',
      EVERY,
      [`10:00:20 job/fail?${at('10:00')}`, `10:05 job?${at('09:50')}`],
      '10:06',
      ['10:00:20 opened failed'],
      ['09:50 succeeded', '10:00 failed', '10:10:20 expected'],
    ],
  ],
  rate: [
    [
      'it is missing if no check-in comes within a period and grace',
      RATE,
      ['10:13 job'],
      '10:14',
      ['10:10 opened missing', '10:13 resolved recovered'],
      ['10:08 missing', '10:13 succeeded', '10:23 expected'],
    ],
    [
      'the first check-in sets the beat, and later ones do not move it',
      RATE,
      ['10:01 job', '10:12:30 job'],
      '10:23',
      ['10:23 opened missing'],
      ['10:01 succeeded', '10:11 succeeded', '10:21 missing', '10:31 expected'],
    ],
    [
      'a log line sets no beat and leaves no run behind',
      RATE,
      ['09:59 job/log', '10:05 job'],
      '10:14',
      [],
      ['10:05 succeeded', '10:15 expected'],
    ],
  ],
};

for (const [topic, rows] of Object.entries(timelines)) {
  describe(topic, () => {
    for (const [name, job, pings, end, pages, ledger] of rows) {
      test(name, async () => {
        const s = await storyOf('09:58', job);
        await s.pings(...pings);
        await s.until(end);
        expect(s.pages()).toEqual(pages);
        if (ledger) expect(await s.ledger()).toEqual(ledger);
      });
    }
  });
}
