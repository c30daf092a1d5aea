import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { fromCrontab } from './support.ts';

const CRONTAB = `# m h dom mon dow command
MAILTO=ops@example.com
0 2 * * * /opt/bin/backup.sh --password hunter2

CRON_TZ = "Europe/Berlin"
*/15  9-17 * * mon-fri cd /srv/shop && php artisan feeds:sync >> sync.log 2>&1
@weekly nice -n 10 python3 bin/report.py
`;

test('each line becomes a job, and its command stays out of the YAML', async () => {
  const { jobs, yaml, lines, report } = await fromCrontab(CRONTAB, { timezone: 'America/Chicago' });
  expect(jobs).toEqual({
    backup: { schedule: '0 2 * * *', timezone: 'America/Chicago' },
    'artisan-feeds-sync': { schedule: '*/15 9-17 * * mon-fri', timezone: 'Europe/Berlin' },
    report: { schedule: '@weekly', timezone: 'Europe/Berlin' },
  });
  expect(yaml).not.toContain('hunter2');
  expect(lines).toEqual([
    '0 2 * * * tocsin exec backup -- /opt/bin/backup.sh --password hunter2',
    "*/15  9-17 * * mon-fri tocsin exec artisan-feeds-sync -- /bin/sh -c 'cd /srv/shop && php artisan feeds:sync >> sync.log 2>&1'",
    '@weekly tocsin exec report -- nice -n 10 python3 bin/report.py',
  ]);
  for (const text of [...lines, 'MAILTO']) expect(report).toContain(text);
  expect(report).not.toContain('--tz');
  expect((await fromCrontab(CRONTAB)).report).toContain('taken to be in UTC');
});

test('a file as people save it, and one already rewritten, give the same jobs', async () => {
  const { yaml, lines } = await fromCrontab(CRONTAB);
  const saved = `\uFEFF${CRONTAB.replaceAll('\n', ' \r\n\r\n\t').replace('@weekly', '@WEEKLY')}`;
  expect((await fromCrontab(saved)).yaml).toBe(yaml);
  const again = await fromCrontab([lines[0], 'CRON_TZ=Europe/Berlin', ...lines.slice(1)].join('\n'));
  expect([again.yaml, again.lines]).toEqual([yaml, lines]);
});

test.each([
  ['@reboot /bin/warm', 'no time at which a run is due'],
  ['0~30 2 * * * /bin/warm', 'by chance'],
  ['61 2 * * * /bin/warm', 'minute'],
  ['0 0 2 * * * /bin/warm', 'more than five fields'],
  ['0 2 * * *', 'followed by a command'],
  ['CRON_TZ=Mars/Olympus\n0 2 * * * /bin/warm', 'not a time zone'],
])('%j is reported and stops no other line', async (bad, cause) => {
  const { jobs, skipped } = await fromCrontab(`@daily /bin/good\n${bad}`);
  expect(Object.keys(jobs)).toEqual(['good']);
  expect(skipped).toEqual([{ origin: `crontab:${bad.split('\n').length + 1}`, text: expect.stringContaining(cause) }]);
});

describe('the user column', () => {
  test.each([
    ['@daily root /bin/x\n@daily app /bin/y', {}, '@daily app tocsin exec y -- /bin/y'],
    ['@daily app /bin/y', { path: '/etc/cron.d/app' }, '@daily app tocsin exec y -- /bin/y'],
    ['@daily app /bin/y', { format: 'system' }, '@daily app tocsin exec y -- /bin/y'],
    ['@daily app /bin/y', { format: 'user' }, '@daily tocsin exec app -- app /bin/y'],
    ['@daily /bin/x\n@daily app /bin/y', {}, '@daily tocsin exec app -- app /bin/y'],
    ['@daily php /srv/y.php', {}, '@daily tocsin exec y -- php /srv/y.php'],
  ])('%j with %j', async (text, options, line) => {
    expect((await fromCrontab(text, options)).lines.at(-1)).toBe(line);
  });

  test('is not guessed', async () => {
    const { named, report } = await fromCrontab('@daily app /bin/y');
    expect(named).toEqual([]);
    expect(report).toContain('"app" could be a user or a command; add --system');
  });
});

test.each([
  ['test -x /usr/sbin/anacron || { cd / && run-parts --report /etc/cron.daily; }', 'cron-daily'],
  ['TOKEN=hunter2 flock -n /tmp/x.lock timeout 5m /opt/Sync_All.sh hunter2', 'sync_all'],
  ['TOKEN="a hunter2" sudo -u app bundle exec rake db:clean', 'rake-db-clean'],
  ['TOKEN=a\\ hunter2 KEY=$(pass hunter2) /bin/x', 'x'],
  ['sh -c "login hunter2"', 'sh'],
  ['curl -fsS https://example.com/hunter2 > /dev/null', 'curl'],
])('%s is named %s', async (command, name) => {
  expect(Object.keys((await fromCrontab(`@daily ${command}`, { format: 'user' })).jobs)).toEqual([name]);
});

test('namesakes get the same names in any order', async () => {
  const given = ['0 2 * * * /bin/b', '0 3 * * 0 /bin/b', '0 * * * * /bin/b one', '0 * * * * /bin/b two'];
  const { jobs, lines } = await fromCrontab(given.join('\n'));
  expect(Object.keys(jobs)).toEqual(['b-daily', 'b-weekly', 'b-1', 'b-2']);
  expect((await fromCrontab(given.toReversed().join('\n'))).lines).toEqual(lines.toReversed());
});

test('RANDOM_DELAY lengthens the grace', async () => {
  expect((await fromCrontab('RANDOM_DELAY=30\n@daily /bin/x')).jobs.x.grace).toBe('35m');
});

describe('a rewritten line does what the old one did', () => {
  /** Runs a line as cron would, with a `tocsin` that only runs what follows `--`. */
  function run(line) {
    const [command, ...input] = line.replace('@daily ', '').split(/(?<!\\)%/);
    const script = `tocsin() { shift 3; echo wrapped >&2; env "$@"; }; ${command.replaceAll('\\%', '%')}`;
    const { stdout, stderr, status } = spawnSync('/bin/sh', ['-c', script], {
      input: input.join('\n'),
      encoding: 'utf8',
    });
    return { stdout, stderr, status };
  }

  test.each([
    'echo plain words',
    `echo "it's" 'a "b"' \\' $((1 + 1)) | tr a-z A-Z`,
    'cd / && pwd; exit 3',
    'cd /',
    'A=1 printenv A # a comment',
    "printf '\\%s-' a b",
    "tr a-z A-Z%it's one%two",
  ])('%s', async (command) => {
    const { lines } = await fromCrontab(`@daily ${command}`, { format: 'user' });
    expect(run(lines[0])).toEqual({ ...run(`@daily ${command}`), stderr: 'wrapped\n' });
  });
});
