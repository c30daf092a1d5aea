import { createReadStream } from 'node:fs';
import { type Command, Option } from 'commander';
import { importCrontab } from '../config/import/crontab.ts';
import type { Conversion, InputFile } from '../config/import/draft.ts';
import { importHealthchecks } from '../config/import/healthchecks.ts';
import { importPrometheus, PROVIDER } from '../config/import/prometheus.ts';
import { report } from '../config/import/report.ts';
import { assemble, type Head } from '../config/import/result.ts';
import { InputError, messageOf } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { parseTimezone } from '../domain/schedule.ts';
import { parseDuration } from '../domain/time.ts';
import { print, printError } from './output.ts';

const EXAMPLES = `
Examples:
  tocsin import prometheus rules/*.yml --url https://prom.example.com > tocsin.yaml
  kubectl get prometheusrules -A -o yaml | tocsin import prometheus - > tocsin.yaml
  crontab -l | tocsin import crontab - --tz Europe/Berlin > tocsin.yaml
  tocsin import crontab /etc/crontab /etc/cron.d/* > tocsin.yaml
  tocsin import healthchecks checks.json > tocsin.yaml

A whole configuration, in shadow mode, goes to standard output, and what could not be carried over to standard error.`;

const PLACEHOLDER_URL = 'http://localhost:9090';

export function define(command: Command): void {
  command.addHelpText('after', EXAMPLES);
  const importer = (name: string, description: string): Command =>
    command
      .command(name)
      .description(description)
      .argument('<files...>', 'what to import; - is standard input')
      .option('--name <name>', "the deployment's name", 'imported')
      // Every command takes it, so that a wrapper script can always pass it.
      .addOption(new Option('-c, --config <file>').hideHelp())
      .addHelpText('after', EXAMPLES);

  importer('prometheus', 'alerting rules, from rule files or PrometheusRule resources')
    .option('--url <url>', 'where Prometheus answers', PLACEHOLDER_URL)
    .option('--interval <duration>', 'its evaluation_interval, for groups that set none', '1m')
    .option('--min-interval <duration>', 'slow faster groups to this; AWS needs 1m', '1s')
    .action(async (paths: string[], options: { name: string; url: string; interval: string; minInterval: string }) => {
      const intervals = { interval: parseInterval(options.interval), minInterval: parseInterval(options.minInterval) };
      const conversion = importPrometheus(await readFiles(paths), intervals);
      if (options.url === PLACEHOLDER_URL) {
        const text = `queries go to ${PLACEHOLDER_URL}; give the real address with --url`;
        conversion.differences.push({ origin: `provider ${PROVIDER}`, text });
      }
      const providers = { [PROVIDER]: { type: 'prometheus', url: options.url } };
      finish(conversion, { name: options.name, providers });
    });

  importer('crontab', 'jobs, from user or system crontabs')
    .option('--tz <zone>', "the host's time zone (default: UTC)")
    .addOption(new Option('--system', 'a user follows each schedule, as in /etc/crontab').conflicts('user'))
    .option('--user', 'the command follows each schedule, as in crontab -l')
    .action(async (paths: string[], options: { name: string; tz?: string; system?: true; user?: true }) => {
      const format = options.system ? 'system' : options.user && 'user';
      const timezone = options.tz && parseTimezone(options.tz);
      finish(importCrontab(await readFiles(paths), { format, timezone }), { name: options.name });
    });

  importer('healthchecks', 'jobs, from the reply to GET /api/v3/checks/').action(
    async (paths: string[], { name }: { name: string }) => {
      finish(importHealthchecks(await readFiles(paths)), { name });
    },
  );
}

function parseInterval(text: string): number {
  const interval = parseDuration(text);
  if (interval === 0) throw new InputError('an interval cannot be 0; write one like 30s or 1m');
  return interval;
}

function finish(conversion: Conversion, head: Head): void {
  const { section } = conversion;
  const imported = assemble(conversion, head);
  printError(report(imported, section));
  if (imported.named.length === 0) {
    const [first] = imported.skipped;
    const cause = first ? `${first.origin}: ${first.text}` : `The input lists none; see "tocsin import --help"`;
    throw new InputError(`No ${section} were imported. ${cause}`);
  }
  print(imported.yaml.trimEnd());
}

async function readFiles(paths: string[]): Promise<InputFile[]> {
  const files: InputFile[] = [];
  for (const path of new Set(paths)) files.push({ path: path === '-' ? 'stdin' : path, text: await readText(path) });
  return files;
}

async function readText(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > LIMITS.configBytes) throw new Error(`it has more than ${LIMITS.configBytes} bytes; split it`);
      chunks.push(chunk);
    }
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    throw new InputError(`Cannot read ${path}: ${messageOf(error)}`);
  }
}
