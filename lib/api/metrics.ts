import type { Context } from 'hono';
import * as z from 'zod';
import { SECOND } from '../domain/time.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { readInput } from './route.ts';
import { readStatus, type Status } from './status.ts';

/** A scrape lists this many rules and this many jobs, which keeps it within the 6 MB that Lambda can return. */
const LISTED = 2500;

type Sample = [value: number | boolean | undefined, labels?: Record<string, string>];

const seconds = (time: string | null | undefined): number | undefined => (time ? Date.parse(time) / SECOND : undefined);
const quote = (text: string): string => `"${text.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** Tocsin's own state, in Prometheus's text format. */
export async function answerScrape(runtime: Runtime, c: Context): Promise<Response> {
  const { offset } = readInput(z.object({ offset: z.coerce.number().int().min(0).default(0) }), c.req.query());
  const status = await readStatus(runtime, { offset, limit: LISTED });
  const headers = { 'content-type': 'text/plain; version=0.0.4; charset=utf-8', 'cache-control': 'no-store' };
  return c.body([...ownGauges(status, offset), ...watchedGauges(status)].join(''), 200, headers);
}

function gauge(name: string, help: string, samples: Sample[]): string {
  const lines = samples.flatMap(([value, labels = {}]) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}=${quote(text)}`);
    return value === undefined ? [] : `tocsin_${name}${pairs.length > 0 ? `{${pairs}}` : ''} ${Number(value)}\n`;
  });
  return `# HELP tocsin_${name} ${help}\n# TYPE tocsin_${name} gauge\n${lines.join('')}`;
}

function ownGauges(status: Status, offset: number): string[] {
  const { deployment, mode, counts, destinations } = status;
  const unlisted = (total: number): number => Math.max(0, total - offset - LISTED);
  return [
    gauge('info', 'The deployment and its mode.', [[1, { deployment, mode }]]),
    gauge('ok', '1 while ticks are recent and Tocsin has no problem of its own.', [[status.ok]]),
    gauge('last_tick_timestamp_seconds', 'The last tick of the shard furthest behind; 0 if none.', [
      [seconds(status.last_tick_at) ?? 0],
    ]),
    gauge('ticks_late', '1 while ticks are late.', [[status.ticks_late]]),
    gauge('paused', '1 while the kill switch holds messages.', [[status.paused]]),
    gauge('problems', 'How many things Tocsin could not do or read.', [[status.problems.length]]),
    gauge('open_incidents', 'Open incidents.', [[counts.open_incidents]]),
    gauge('mutes', 'Mutes in force.', [[status.mutes.length]]),
    gauge('rules', 'Rules in the configuration.', [[counts.rules]]),
    gauge('jobs', 'Jobs in the configuration.', [[counts.jobs]]),
    gauge('unlisted', `Rules and jobs after those listed here; scrape again with a higher offset.`, [
      [unlisted(counts.rules) + unlisted(counts.jobs)],
    ]),
    gauge(
      'waiting_messages',
      'Messages not yet delivered.',
      destinations.map(({ name, waiting }) => [waiting, { destination: name }]),
    ),
    gauge(
      'oldest_waiting_message_timestamp_seconds',
      'When the oldest of them was made.',
      destinations.map(({ name, oldest_at }) => [seconds(oldest_at), { destination: name }]),
    ),
  ];
}

/** The label is `name`, since Prometheus keeps `job` for the target. */
function watchedGauges({ rules, jobs }: Status): string[] {
  return [
    gauge(
      'rule_verdict',
      "1 for the worst verdict of a rule's last window.",
      rules.map(({ name, verdict }) => [1, { name, verdict: verdict ?? 'none' }]),
    ),
    gauge(
      'rule_last_window_timestamp_seconds',
      'The end of the last window that was judged.',
      rules.map(({ name, last_window_end }) => [seconds(last_window_end), { name }]),
    ),
    gauge(
      'rule_series',
      'How many series a rule has.',
      rules.map(({ name, series }) => [series, { name }]),
    ),
    gauge(
      'job_status',
      "1 for the status of a job's last run.",
      jobs.map(({ name, last_run }) => [1, { name, status: last_run?.status ?? 'none' }]),
    ),
    gauge(
      'job_incident_open',
      '1 while a job has an open incident.',
      jobs.map(({ name, incident }) => [incident !== null, { name }]),
    ),
    gauge(
      'job_next_expected_timestamp_seconds',
      "When a job's next run is expected.",
      jobs.map(({ name, next_expected_at }) => [seconds(next_expected_at), { name }]),
    ),
  ];
}
