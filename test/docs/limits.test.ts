import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/domain/limits.ts';

const CHECK = '`tocsin check` refuses the file';
const QUERY = 'A query error, never a silent cut';

const ROWS = {
  configBytes: ['A configuration, fixture or imported file', CHECK],
  yamlValues: ['Keys and list items in one file', CHECK],
  yamlDepth: ['YAML nesting', CHECK],
  yamlAliases: ['YAML aliases', CHECK],
  yamlExpandedBytes: ['A file with its aliases written out', CHECK],
  rules: ['Rules', CHECK],
  jobs: ['Jobs, tenants included', CHECK],
  feeds: ['Feeds', CHECK],
  destinations: ['Destinations', CHECK],
  maintenance: ['Maintenance windows', CHECK],
  destinationsPerIncident: ['Destinations of one rule, job or feed', CHECK],
  shards: ['`aws.shards`', CHECK],
  nameLength: ['Characters in a name', CHECK],
  scheduleLength: ['Characters in a schedule', CHECK],
  textLength: ['Characters in a `summary`, `link` or `runbook`', CHECK],
  queryLength: ['Characters in a query', CHECK],
  countedWindows: ['`fire_after`, `within`, `recover_after`, `no_data_after`', CHECK],
  fixtureDays: ['Days that a fixture spans', '`tocsin test` refuses the file'],
  backtestWindows: ['Windows of one backtest', '`tocsin backtest` refuses'],
  backtestSettings: ['Combinations of `--set`', '`tocsin backtest` refuses'],
  seriesPerRule: ['Series of one rule: the most that `max_series` can be', QUERY],
  labelCharacters: ["Characters in all of a series' labels", QUERY],
  replyBytes: ["A provider's or feed's reply, after decompression", QUERY],
  providerErrorCharacters: ["Characters kept of a provider's own error", 'The rest is cut'],
  checkInBytes: ["A check-in's body", 'HTTP 413; nothing is stored'],
  logBytes: ['The part of it kept as the log', 'The rest is cut; the check-in counts'],
  eventsPerRun: [
    'Events kept of one run',
    'The first ten, the newest and those that decide its status stay; the rest are counted',
  ],
  requestBytes: ['The body of a request to `/v1`', 'HTTP 413'],
  pageSize: ['`limit` of a page', 'HTTP 400'],
  noteLength: ['Characters in a note', 'HTTP 400'],
};

function amount(name) {
  const value = LIMITS[name];
  if (!name.endsWith('Bytes')) return value.toLocaleString('en');
  if (value % 1024 !== 0) return `${value.toLocaleString('en')} bytes`;
  return value % 2 ** 20 === 0 ? `${value / 2 ** 20} MiB` : `${value / 1024} KiB`;
}

// To update the page: npx vitest run test/docs/limits.test.ts -u
test('the table of limits is the one in the code', async () => {
  expect(Object.keys(ROWS).sort()).toEqual(Object.keys(LIMITS).sort());
  const rows = Object.entries(ROWS).map(([name, [what, past]]) => `| ${what} | ${amount(name)} | ${past} |\n`);
  const page = readFileSync(new URL('../../docs/limits.md', import.meta.url), 'utf8');
  const table = /(\| Input \| Limit \| Past it \|\n\|---\|---\|---\|\n)(\|.*\n)*/;
  await expect(page.replace(table, (_, head) => head + rows.join(''))).toMatchFileSnapshot('../../docs/limits.md');
});
