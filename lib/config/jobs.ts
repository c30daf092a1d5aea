import * as z from 'zod';
import type { Job } from '../domain/config.ts';
import { parseSchedule } from '../domain/schedule.ts';
import { DAY, formatDuration, MINUTE } from '../domain/time.ts';
import { alertingShape, fingerprint, resolveAlerting, type Scope, unique } from './alerting.ts';
import { checkNames, need, read, readFields } from './read.ts';
import type { Setting } from './setting.ts';
import { count, duration, name, names, period, timezone } from './values.ts';
import { isMapping } from './yaml-values.ts';

const criticalSchema = z
  .strictObject({
    fire_after: count.describe('Critical once this many runs in a row are bad. Default 1.'),
    reasons: z
      .array(z.enum(['missing', 'failed', 'empty', 'timed_out']))
      .min(1)
      .describe('Count only runs that went wrong in these ways. Default: all.'),
    notify: names.describe('Destinations that are told as well, once the incident is critical.'),
  })
  .partial();

const oneJobSchema = z
  .strictObject({
    schedule: z
      .string()
      .trim()
      .describe('Unix cron, `cron(...)` or `rate(...)` as on AWS, or `every 15m` since the last run.'),
    timezone: timezone.describe('The zone of the schedule and of calendars, like `Europe/Berlin`. Default UTC.'),
    grace: duration.describe('A run with no check-in this long after it was due is missing. Default 5m.'),
    early: duration.describe('How early a check-in may come; never more than half the period. Default 1m.'),
    max_runtime: period.describe('A run still going after this has timed out. Default: the period, at most 24h.'),
    min_runtime: duration.describe('A success that took less than this is empty. Default: none.'),
    min_results: z.int().min(0).describe('A success with a lower `count`, or none, is empty. Default: none.'),
    ok_exit_codes: z
      .array(z.int().min(0).max(255))
      .min(1)
      .describe('The exit statuses that mean success. Default `[0]`.'),
    fire_after: count.describe('Open after this many bad runs in a row. Default 1.'),
    recover_after: count.describe('Resolve after this many good runs in a row. Default 1.'),
    critical: criticalSchema.describe('When the incident becomes critical.'),
    except: names.describe('Calendars on whose dates no run is expected.'),
    ...alertingShape,
    renamed_from: name.describe('Its former name, so that it keeps its open incident, history and check-in URL.'),
    ping_id_sha256: z
      .string()
      .regex(/^[\da-f]{64}$/i, 'must be 64 hex digits: the SHA-256 of the ping UUID, not the UUID itself')
      .toLowerCase()
      .describe('The SHA-256 of its lower-case Healthchecks ping UUID, so that its old URL path still works.'),
  })
  .partial();

const overridesByTenant = z.record(z.string(), oneJobSchema.nullable());

export const jobSchema = oneJobSchema.extend({
  tenants: z
    .union([z.array(z.union([z.string(), z.number(), overridesByTenant])), overridesByTenant])
    .optional()
    .describe(
      'Makes a job `<job>-<tenant>` with a `tenant` label for each: a list of names, or a map to their own keys.',
    ),
});

export const jobDefaultsSchema = jobSchema.omit({ renamed_from: true, ping_id_sha256: true });

/** The job, or one for each of its tenants, with the place that names it. */
export function resolveJobs(jobName: string, own: Setting, defaults: Setting, scope: Scope): [Job, Setting][] {
  // A default that only says whom to tell of critical incidents is for the jobs that say when they are.
  const onlyRoutes = !own.holds('critical') && defaults.at('critical').without('notify').entries().length === 0;
  const whole = own.over(onlyRoutes ? defaults.without('critical') : defaults);
  if (!whole.holds('tenants')) return [[build(jobName, whole, jobSchema, scope), whole]];

  const shared = whole.without('tenants');
  const tenants = tenantsOf(whole.at('tenants'));
  if (tenants.length === 0)
    whole.at('tenants').error('is empty, so nothing would be watched; name a tenant or remove it');
  return tenants.map(([tenant, place]) => {
    const hasOverrides = isMapping(place.value);
    const setting = hasOverrides ? place.over(shared) : shared;
    const job = build(`${jobName}-${tenant}`, setting, oneJobSchema, scope);
    read(name, place.with(job.name));
    job.labels = { ...job.labels, tenant };
    if (job.renamedFrom !== undefined && !place.holds('renamed_from')) job.renamedFrom += `-${tenant}`;
    return [job, hasOverrides ? setting : place.with({}).over(shared)];
  });
}

/** How many jobs `resolveJobs` would make, without making them. */
export function countJobs(own: Setting, defaults: Setting): number {
  const tenants = [own.over(defaults).at('tenants').value].flat();
  return tenants.reduce<number>((count, item) => count + (isMapping(item) ? Object.keys(item).length : 1), 0);
}

function tenantsOf(setting: Setting): [string, Setting][] {
  return setting.items().flatMap((item): [string, Setting][] => {
    if (!isMapping(item.value)) {
      const tenant = read(name, item);
      return tenant === undefined ? [] : [[tenant, item]];
    }
    for (const [, overrides] of item.entries()) {
      if (overrides.given && !isMapping(overrides.value))
        overrides.error("must be a map of this tenant's own keys, or empty");
    }
    return item.entries();
  });
}

function build(jobName: string, setting: Setting, schema: typeof oneJobSchema | typeof jobSchema, scope: Scope): Job {
  const fields = readFields(schema, setting);
  need(schema, setting, 'schedule');
  checkNames(setting.at('except'), 'calendar', scope.calendars);
  const { schedule, timezone: zone = 'UTC', critical } = fields;
  const parsed =
    schedule === undefined ? undefined : setting.at('schedule').attempt(() => parseSchedule(schedule, zone));
  const between = parsed?.period ?? DAY;
  const deciding = {
    schedule: schedule ?? '',
    timezone: zone,
    grace: fields.grace ?? 5 * MINUTE,
    early: Math.min(fields.early ?? MINUTE, Math.floor(between / 2)),
    maxRuntime: fields.max_runtime ?? Math.min(between, DAY),
    minRuntime: fields.min_runtime,
    minResults: fields.min_results,
    okExitCodes: unique(fields.ok_exit_codes ?? [0]).sort((a, b) => a - b),
    fireAfter: fields.fire_after ?? 1,
    recoverAfter: fields.recover_after ?? 1,
    except: unique(fields.except).sort(),
  };
  if ((deciding.minRuntime ?? 0) >= deciding.maxRuntime) {
    const most = formatDuration(deciding.maxRuntime);
    setting.at('min_runtime').error(`must be shorter than max_runtime, ${most}, or no run could succeed`);
  }
  const escalation = critical && {
    fireAfter: critical.fire_after ?? 1,
    reasons: critical.reasons && unique(critical.reasons).sort(),
  };
  return {
    ...resolveAlerting(jobName, fields, setting, scope),
    hash: fingerprint([deciding, escalation]),
    ...deciding,
    critical: escalation && { ...escalation, notify: unique(critical?.notify) },
    pingIdSha256: fields.ping_id_sha256,
  };
}
