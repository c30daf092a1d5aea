import * as z from 'zod';
import type { Maintenance } from '../domain/config.ts';
import { LIMITS } from '../domain/limits.ts';
import { parseSchedule } from '../domain/schedule.ts';
import { checkNames, need, readFields } from './read.ts';
import type { Setting } from './setting.ts';
import { labels, name, names, period, timezone } from './values.ts';

const matchShape = {
  rules: names.min(1).describe('The rules that it mutes. With neither `rules` nor `jobs`, it covers everything.'),
  jobs: names.min(1).describe("The jobs whose runs it excuses. A job's name covers its tenants."),
  labels: labels.describe('Cover only what carries all of these labels.'),
};

export const maintenanceSchema = z
  .strictObject({
    name: name.describe('Its name, where `maintenance` is a list. Default: its position.'),
    schedule: z.string().trim().describe('When each window starts: Unix cron or `cron(...)`.'),
    timezone: timezone.describe('The zone of the schedule. Default UTC.'),
    length: period.describe('How long each window lasts.'),
    ...matchShape,
    match: z.strictObject(matchShape).partial().describe('`rules`, `jobs` and `labels`, if you prefer them grouped.'),
  })
  .partial();

/** `jobs` has each name that a match may use: those of tenants, and of the jobs that they share. */
export function resolveMaintenance(
  section: Setting,
  rules: ReadonlyMap<string, unknown>,
  jobs: ReadonlyMap<string, unknown>,
): Maintenance[] {
  const windows = Array.isArray(section.value)
    ? section.items().map((item, index): [string, Setting] => [`maintenance-${index + 1}`, item])
    : section.entries();
  if (section.given && typeof section.value !== 'object') section.error('must be a map of names to windows, or a list');
  if (windows.length > LIMITS.maintenance) {
    section.error(`there are more than the limit of ${LIMITS.maintenance}; let one window match many by labels`);
    return [];
  }

  return windows.map(([key, setting]) => {
    const fields = readFields(maintenanceSchema, setting);
    need(maintenanceSchema, setting, 'schedule', 'length');
    const { schedule, timezone: zone = 'UTC', length = 0, match = fields } = fields;
    if (schedule !== undefined) checkSchedule(setting.at('schedule'), schedule, zone);
    if (fields.match && Object.keys(matchShape).some((part) => setting.holds(part))) {
      setting.at('match').error('cannot be used with rules, jobs or labels beside it; move them into it');
    }
    const selector = fields.match ? setting.at('match') : setting;
    for (const place of [setting.at('match'), ...Object.keys(matchShape).map((part) => selector.at(part))]) {
      if (place.value === null) place.error('is blank, which would widen the window; fill it in, or remove the key');
    }
    checkNames(selector.at('rules'), 'rule', rules);
    checkNames(selector.at('jobs'), 'job', jobs);
    return {
      name: fields.name ?? key,
      schedule: schedule ?? '',
      timezone: zone,
      length,
      match: { rules: match.rules, jobs: match.jobs, labels: match.labels },
    };
  });
}

function checkSchedule(setting: Setting, text: string, zone: string): void {
  const schedule = setting.attempt(() => parseSchedule(text, zone));
  if (schedule && schedule.kind !== 'cron') setting.error('must name fixed times; write it as cron, like "0 3 * * 0"');
}
