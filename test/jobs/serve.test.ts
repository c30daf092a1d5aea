import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { watch } from '../../lib/client/index.ts';
import { eventually, lacks } from '../support/tools.ts';
import { served } from './served.ts';

const HOURLY = { schedule: 'every 1h' };

describe.skipIf(lacks('borgmatic', 'borg', 'curl'))('clients of Healthchecks', () => {
  test('borgmatic and curl check in unchanged, and page with no tick', async () => {
    const tocsin = await served({ backup: HOURLY, dump: HOURLY }, '--tick', '1h');
    const { url } = await tocsin.json('url', 'backup');
    tocsin.write('borgmatic.yaml', {
      location: { source_directories: ['tocsin.yaml'], repositories: ['repository'] },
      hooks: { healthchecks: { ping_url: url } },
    });
    const backUp = () => tocsin.shell('borgmatic -c borgmatic.yaml create');
    expect((await backUp()).status).toBe(1);
    expect(await tocsin.told('backup', 1)).toEqual(['opened failed']);
    expect((await tocsin.last('backup')).events).toMatchObject([
      { kind: 'start' },
      { kind: 'fail', log: expect.stringContaining('repository') },
    ]);
    await tocsin.shell('borg init --encryption none repository');
    expect(await backUp()).toMatchObject({ status: 0 });
    expect(await tocsin.told('backup', 2)).toEqual(['opened failed', 'resolved recovered']);

    const curl = (args) => tocsin.shell(`curl -fsS -m 30 --retry 5 ${args}`, { URL: tocsin.urlOf('dump') });
    expect((await curl('-I "$URL/start"')).output).toMatch(/^HTTP\/1.1 200.*ping-body-limit: 10000/is);
    expect(await curl('--data-raw "a=b&c d%" "$URL/3"')).toEqual({ status: 0, output: 'OK' });
    expect((await tocsin.last('dump')).events[1]).toMatchObject({ exit_status: 3, log: 'a=b&c d%' });
    tocsin.write('long', 'x'.repeat(3_000_000));
    expect(await curl('--data-binary @long "$URL/"')).toEqual({ status: 0, output: 'OK' });
    expect((await tocsin.last('dump')).events[0].log).toHaveLength(10_000);
    tocsin.write('long', 'x'.repeat(6_000_000));
    expect(await curl('--data-binary @long "$URL/fail"')).toEqual({
      status: 22,
      output: expect.stringContaining('413'),
    });
    expect(await tocsin.told('dump', 2)).toEqual(['opened failed', 'resolved recovered']);
  });
});

test('`exec` and the client report counts, failures and logs', async () => {
  const tocsin = await served({ shell: { ...HOURLY, min_results: 1 }, node: { ...HOURLY, min_results: 1 } });
  const exec = (script) => tocsin.run(['exec', 'shell', '--count', '(\\d+) rows', '--', 'sh', '-c', script]);
  expect(await exec('echo 0 rows')).toEqual({ status: 0, stdout: '0 rows\n', stderr: '' });
  expect(await exec('echo broken; exit 3')).toMatchObject({ status: 3 });
  await exec('echo 12 rows');
  expect(await tocsin.told('shell', 3)).toEqual(['opened empty', 'changed failed', 'resolved recovered']);
  expect(await tocsin.last('shell')).toMatchObject({ count: 12, exit_status: 0, events: [{}, { log: '12 rows\n' }] });

  const options = { job: tocsin.urlOf('node'), count: (rows) => rows.length };
  await expect(watch(() => Promise.reject(new Error('no such table')), options)).rejects.toThrow('no such table');
  expect((await tocsin.last('node')).events.at(-1).log).toContain('no such table');
  expect(await watch(() => [1, 2], options)).toEqual([1, 2]);
  expect(await tocsin.told('node', 2)).toEqual(['opened failed', 'resolved recovered']);
});

test('with periods of seconds, silence is missing and a start that hangs times out', async () => {
  const tocsin = await served({
    silent: { schedule: 'every 2s', grace: '1s' },
    hung: { schedule: 'every 1h', max_runtime: '1s' },
  });
  await fetch(tocsin.urlOf('hung/start'));
  expect(await tocsin.told('hung', 1)).toEqual(['opened timed_out']);
  expect(await tocsin.told('silent', 1)).toEqual(['opened missing']);
  await Promise.all([fetch(tocsin.urlOf('hung')), fetch(tocsin.urlOf('silent'))]);
  expect(await tocsin.told('hung', 2)).toEqual(['opened timed_out', 'resolved recovered']);
  expect((await tocsin.told('silent', 2))[1]).toBe('resolved recovered');
});

test('stopped across the deadlines of 50 jobs, it sends one notification', async () => {
  const names = Array.from({ length: 50 }, (_, n) => `job-${n}`);
  const tocsin = await served(Object.fromEntries(names.map((name) => [name, { ...HOURLY, max_runtime: '10s' }])));
  await Promise.all(names.map((name) => fetch(tocsin.urlOf(`${name}/start`))));
  await tocsin.server.kill('SIGKILL');
  await setTimeout(10_000);
  tocsin.server = await tocsin.serve();

  const unknown = ({ last_run }) => last_run.status === 'unknown';
  await eventually(async () => (await tocsin.api('/status')).jobs.filter(unknown).length === 50);
  await eventually(() => tocsin.messages().length > 0);
  expect(tocsin.messages()).toMatchObject([{ data: { incident: { reason: 'blind' }, evidence: { total: 50 } } }]);
  expect((await tocsin.api('/incidents?state=all')).incidents).toHaveLength(1);
});
