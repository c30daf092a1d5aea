import { hash } from 'node:crypto';
import * as z from 'zod';
import type { Labels } from '../../domain/config.ts';
import { InputError, messageOf } from '../../domain/errors.ts';
import { digest } from '../../domain/hash.ts';
import { parseSchedule, parseTimezone } from '../../domain/schedule.ts';
import { formatDuration, SECOND } from '../../domain/time.ts';
import { isMapping } from '../yaml-values.ts';
import { Conversion, type Draft, type InputFile, oneLine, shaped } from './draft.ts';
import { nameFrom } from './names.ts';
import { cronFromOnCalendar } from './on-calendar.ts';

const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/i;
/** Whoever has a check's UUID or a ping URL can check in for it, and people paste both into descriptions. */
const PING_SECRET = /(?:hc-ping\.com|\/ping)\/\S+|[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}/gi;

const withoutSecrets = (text: string): string => text.replace(PING_SECRET, '…');
const text = z
  .string()
  .nullish()
  .transform((given) => given?.trim() ?? '');
const printable = text.transform(withoutSecrets);
const seconds = z.coerce.number('must be a number of seconds').positive().nullish();

const checkSchema = z.object({
  name: printable,
  slug: printable,
  tags: printable,
  desc: printable,
  status: printable,
  schedule: printable,
  tz: printable,
  methods: text,
  channels: text,
  uuid: text,
  ping_url: text,
  update_url: text,
  unique_key: text,
  timeout: seconds,
  grace: seconds,
  manual_resume: z.boolean().nullish(),
  filter_subject: z.boolean().nullish(),
  filter_body: z.boolean().nullish(),
  filter_http_body: z.boolean().nullish(),
});
type Check = z.output<typeof checkSchema>;

export function importHealthchecks(files: InputFile[]): Conversion {
  const conversion = new Conversion('jobs');
  const seen = new Set<string>();
  for (const { path, text: json } of files) {
    conversion.attempt(path, () => {
      for (const [index, given] of listChecks(json).entries()) {
        const title = isMapping(given) ? printable.safeParse(given.name || given.slug).data : undefined;
        const origin = `${path}: ${title ? oneLine(title) : `check ${index + 1}`}`;
        conversion.add(origin, () => draftJob(shaped(checkSchema, given), origin, seen));
      }
    });
  }
  return conversion;
}

function listChecks(json: string): unknown[] {
  if (json.trim() === '') throw new InputError('is empty; save the reply to GET /api/v3/checks/');
  let reply: unknown;
  try {
    reply = JSON.parse(json);
  } catch (error) {
    // The parser's own message quotes the text around the fault, which may be a UUID.
    const place = / at position \d+( \(line.*\))?$/.exec(messageOf(error))?.[0] ?? '';
    throw new InputError(`is not valid JSON${place}; save the reply to GET /api/v3/checks/ as it is`);
  }
  if (Array.isArray(reply)) return reply;
  if (isMapping(reply) && Array.isArray(reply.checks)) return reply.checks;
  if (isMapping(reply) && 'grace' in reply) return [reply];
  if (isMapping(reply) && typeof reply.error === 'string') {
    throw new InputError(`holds the error "${withoutSecrets(reply.error)}", not a list of checks`);
  }
  throw new InputError('has no "checks" list; save the reply to GET /api/v3/checks/');
}

function draftJob(check: Check, origin: string, seen: Set<string>): Draft {
  if (check.status.toLowerCase() === 'paused')
    throw new InputError('is paused; to watch it, resume it and import again');
  const uuid = UUID.exec(`${check.uuid} ${check.ping_url} ${check.update_url}`)?.[0].toLowerCase();
  const pingId = uuid && hash('sha256', uuid);
  if (pingId && seen.has(pingId)) throw new InputError('is listed twice; it is imported once');
  const timing = readTiming(check);
  if (pingId) seen.add(pingId);

  const identity = pingId ?? digest([check.unique_key || check], 6);
  const slug = /^[a-z\d][\w-]{0,99}$/i.test(check.slug) ? check.slug : nameFrom(check.slug) || nameFrom(check.name);
  const base = slug.toLowerCase() || `check-${identity.slice(0, 6)}`;
  // Healthchecks also gives a run that has started this long to end.
  const grace = check.grace ? formatDuration(check.grace * SECOND) : undefined;
  return {
    origin,
    names: [base, `${base}-${identity.slice(0, 6)}`],
    identity,
    comment: [check.name, check.desc].map(oneLine).filter(Boolean).join(': '),
    differences: differencesOf(check, pingId !== undefined),
    settings: { ...timing, grace, max_runtime: grace, labels: labelsFrom(check.tags), ping_id_sha256: pingId },
  };
}

function readTiming({ schedule, tz, timeout }: Check): { schedule: string; timezone?: string } {
  if (!schedule) {
    if (!timeout) throw new InputError('has neither a timeout nor a schedule');
    return { schedule: `every ${formatDuration(timeout * SECOND)}` };
  }
  const isCron = !schedule.includes('\n') && schedule.split(/\s+/).length === 5;
  const cron = isCron ? { schedule: oneLine(schedule) } : cronFromOnCalendar(schedule);
  const timezone = parseTimezone(cron.timezone ?? (tz || 'UTC'));
  parseSchedule(cron.schedule, timezone);
  return { schedule: cron.schedule, timezone };
}

/** `env:prod` and `env=prod` are a name and a value. Any other tag, and a name used twice, is a label set to `true`. */
function labelsFrom(tags: string): Labels | undefined {
  const labels = new Map<string, string>();
  for (const tag of new Set(tags.split(/\s+/).filter(Boolean))) {
    const [, name, value] = /^([^:=]+)[:=](.+)$/.exec(tag) ?? [];
    if (name && value && !labels.has(name)) labels.set(name, value);
    else if (!labels.has(tag)) labels.set(tag, 'true');
  }
  return labels.size > 0 ? Object.fromEntries(labels) : undefined;
}

function differencesOf(check: Check, hasUuid: boolean): string[] {
  const differences: [applies: unknown, text: string][] = [
    [!hasUuid, 'has no UUID, so its old ping URL will not work; list the checks with a read-write API key'],
    [check.status.toLowerCase() === 'new', 'has never been pinged; Tocsin will expect it from now on'],
    [!check.grace, "has no grace, so Tocsin's defaults for grace and max_runtime apply"],
    [check.channels, 'its integrations are left out; add destinations and notify'],
    [check.methods, 'counted only POST requests; Tocsin also counts GET and HEAD'],
    [check.manual_resume, 'manual_resume is left out; use tocsin mute'],
    [
      check.filter_subject || check.filter_body || check.filter_http_body,
      'its keyword filters are left out; report failure with /fail or an exit status',
    ],
  ];
  return differences.filter(([applies]) => applies).map(([, difference]) => difference);
}
