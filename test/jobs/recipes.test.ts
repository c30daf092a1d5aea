import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { lacks } from '../support/tools.ts';
import { served } from './served.ts';
import { uuid } from './support.ts';

const ROOT = join(import.meta.dirname, '../..');
const page = readFileSync(join(ROOT, 'docs/recipes.md'), 'utf8');
const blockUnder = (heading) => /```.*\n([^`]*)```/.exec(page.slice(page.indexOf(`## ${heading}\n`)))[1];

/** Each plays the scheduler's part, around a command named `backup` that exits with `$STATUS`. */
const recipes = {
  'Any command': (script, { install, shell }, env) => {
    install('checkin', script);
    return shell('checkin backup', env);
  },
  crontab: (table, { shell }, env) => shell(/^(?:\S+ ){5}(.*)$/m.exec(table)[1], env),
  'systemd timer': async (unit, { shell }, env) => {
    const command = (key) => new RegExp(`^${key}=-(.*)$`, 'm').exec(unit)[1].replaceAll('$$', () => '$');
    await shell(command('ExecStartPre'), env);
    const { status } = await shell('backup', env);
    await shell(command('ExecStopPost'), { ...env, SERVICE_RESULT: status === 0 ? 'success' : 'exit-code' });
  },
  'Kubernetes CronJob': (manifest, { shell }, env) => {
    const [{ command }] = load(manifest).spec.jobTemplate.spec.template.spec.containers;
    return shell(command[2], { ...env, RID: uuid(env.STATUS) });
  },
  'GitHub Actions': async (workflow, { shell }, env) => {
    let result = 'success';
    for (const { run } of load(workflow).jobs.backup.steps) {
      if ((await shell(run, { ...env, RESULT: result, GITHUB_RUN_ID: '7' }, '-ec')).status !== 0) result = 'failure';
    }
  },
  'A scheduled Lambda': (code, { write, shell }, env) => {
    write('handler.mjs', code.replace('tocsin/client', join(ROOT, 'lib/client/index.ts')));
    write('catalog.js', 'export const importCatalog = () => (+process.env.STATUS ? Promise.reject("no") : [1, 2]);');
    const call = `(await import("./handler.mjs")).handler({ time: "${env.SCHEDULED}" }, { awsRequestId: "7" })`;
    return shell(`"${process.execPath}" --input-type=module -e 'await ${call}'`, {
      ...env,
      TOCSIN_PING_URL: env.PING_URL,
    });
  },
};

describe.skipIf(lacks('curl'))('the recipes', () => {
  test('each reports a failure and then a success', async () => {
    const headings = Object.keys(recipes);
    const tocsin = await served(Object.fromEntries(headings.map((_, n) => [`job-${n}`, { schedule: 'every 1h' }])));
    tocsin.install('backup', '#!/bin/sh\necho count=42\nexit "$STATUS"\n');
    const SCHEDULED = new Date().toISOString();
    for (const [n, heading] of headings.entries()) {
      const PING_URL = tocsin.urlOf(`job-${n}`);
      for (const STATUS of ['3', '0'])
        await recipes[heading](blockUnder(heading), tocsin, { PING_URL, STATUS, SCHEDULED });
      expect([heading, ...(await tocsin.told(`job-${n}`, 2))]).toEqual([
        heading,
        'opened failed',
        'resolved recovered',
      ]);
    }
    expect(await tocsin.last('job-0')).toMatchObject({ count: 42, events: [{ kind: 'start' }, { log: 'count=42\n' }] });
    expect(await tocsin.last('job-5')).toMatchObject({ count: 2, expected_at: SCHEDULED, correlation_id: '7' });
  });
});
