import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { project, run } from '../support/cli.ts';
import { smallAndLarge } from '../support/sizes.ts';
import { configOf, jobName, jobs, LIMIT, MINUTE, queryOf, range, ruleName, rules, T0 } from '../support/workload.ts';

const iso = (minute) => new Date(T0 + minute * MINUTE).toISOString();
const daily = (n) => `${n % 60} ${n % 24} * * *`;

/** Each series breaches for ten minutes in each hour. */
function fixture(config, minutes, series) {
  const sample = (minute, n) => ({
    at: iso(minute),
    rule: ruleName(0),
    labels: { n: `${n}` },
    value: (minute + n) % 60 < 10 ? LIMIT + 1 : 1,
  });
  const timeline = range(minutes).flatMap((minute) => range(series).map((n) => sample(minute + 1, n)));
  return { config, start: iso(0), until: iso(minutes), timeline };
}

function writeImports(folder, count) {
  const alert = (n) => ({
    alert: `QueueDeep${n}`,
    expr: `${queryOf(n)} > ${LIMIT}`,
    for: '5m',
    labels: { severity: 'warning' },
    annotations: { summary: '{{ $labels.instance }} holds {{ $value }} messages' },
  });
  const check = (n) => ({
    name: jobName(n),
    slug: jobName(n),
    schedule: daily(n),
    tz: 'UTC',
    grace: 600,
    uuid: randomUUID(),
  });
  folder.write('rules.yml', { groups: [{ name: 'queues', rules: range(count).map(alert) }] });
  folder.write(
    'crontab',
    range(count)
      .map((n) => `${daily(n)} /usr/local/bin/${jobName(n)} --quiet\n`)
      .join(''),
  );
  folder.write('checks.json', JSON.stringify({ checks: range(count).map(check) }));
}

/** The commands that need no deployment. */
export function commands(bench) {
  return smallAndLarge(bench, (context, large) => {
    const count = large ? bench.size(10_000) : 10;
    const [metrics, receiver] = [{ url: 'https://prom.example.com' }, { url: 'https://hooks.example.com' }];
    const folder = project(context, configOf({ metrics, receiver, rules: rules(count), jobs: jobs(count, daily) }));
    writeImports(folder, count);
    const one = configOf({ metrics, receiver, rules: rules(1) });
    folder.write('fixture.yaml', fixture(one, large ? 1440 : 20, large ? bench.size(20) : 1));
    const tocsin =
      (...args) =>
      () =>
        folder.run(args);
    const synth = () => {
      const options = { cwd: folder.cwd, env: { CDK_OUTDIR: context.scope.folder() } };
      return run(context.scope, process.execPath, [...bench.nodeFlags, join(bench.dist, 'app.js')], options);
    };
    return {
      '`init`': !large && (() => folder.run(['init', context.scope.folder()])),
      '`check`': tocsin('check'),
      '`cost`': tocsin('cost'),
      '`import prometheus`': tocsin('import', 'prometheus', 'rules.yml'),
      '`import crontab`': tocsin('import', 'crontab', 'crontab', '--user'),
      '`import healthchecks`': tocsin('import', 'healthchecks', 'checks.json'),
      '`test`': tocsin('test', 'fixture.yaml', '--json'),
      '`next`': tocsin('next', '0 2 * * 1-5', '--tz', 'Europe/Berlin', '-n', large ? '1000' : '5'),
      Synth: synth,
    };
  });
}
