import type { Config, Labels, Maintenance, Match } from './config.ts';
import type { Incident } from './incident.ts';
import { type Owner, ownersOf } from './policy.ts';
import { parseSchedule } from './schedule.ts';

export interface Mute {
  id: string;
  match: Match;
  from: number;
  until: number;
  by: string;
  note: string;
  liftedBy?: string;
  liftedNote?: string;
}

/** What a mute or a maintenance window can select. */
export interface Mutable {
  owner: Owner;
  labels: Labels;
}

export function matches(config: Config, { rules, jobs, labels = {} }: Match, target: Mutable): boolean {
  if (!Object.entries(labels).every(([name, value]) => target.labels[name] === value)) return false;
  if (!rules && !jobs) return true;
  const { kind, key } = target.owner;
  if (kind !== 'rule' && kind !== 'job') return false;
  const owner = ownersOf(config)[`${kind}s`].get(key);
  const name = owner?.name ?? key;
  const tenant = kind === 'job' ? owner?.labels.tenant : undefined;
  const family = tenant && name.endsWith(`-${tenant}`) ? name.slice(0, -tenant.length - 1) : undefined;
  // A mute made before a rename names what is now a former name, unless a newcomer has taken that.
  const former = [owner?.renamedFrom, key].filter((each) => each && !Object.hasOwn(config[`${kind}s`], each));
  const names = [name, family, ...former];
  return ((kind === 'rule' ? rules : jobs) ?? []).some((wanted) => names.includes(wanted));
}

/** The maintenance window, if any, that selects the target and covers some of the time from `from` to `to`. */
export function maintenanceOver(config: Config, target: Mutable, from: number, to: number): Maintenance | undefined {
  return config.maintenance.find(({ match, schedule, timezone, length }) => {
    if (!matches(config, match, target)) return false;
    const starts = parseSchedule(schedule, timezone);
    const start = starts.kind === 'cron' ? starts.previous(to) : undefined;
    return start !== undefined && start + length > from;
  });
}

/** The mute or maintenance window that holds the target's messages now. */
export function silencer(config: Config, mutes: Mute[], target: Mutable, now: number): Mute | Maintenance | undefined {
  const mute = mutes.find(({ until, match }) => until > now && matches(config, match, target));
  return mute ?? maintenanceOver(config, target, now, now);
}

/** Whether an incident is to go unannounced for now. */
export function isMuted(config: Config, mutes: Mute[], incident: Incident, now: number): boolean {
  const { owner } = incident.watch;
  const target = { owner, labels: incident.labels };
  if (silencer(config, mutes, target, now)) return true;
  const rule = owner.kind === 'rule' ? ownersOf(config).rules.get(owner.key) : undefined;
  if (!rule) return false;
  // Windows that saw the maintenance are judged after it. Announcing those would end it in a burst of pages.
  const excused = (end: number): boolean => maintenanceOver(config, target, end - rule.window, end) !== undefined;
  if (incident.state === 'resolved') return excused(incident.firstSeen) && excused(incident.lastSeen);
  return excused(incident.lastSeen) && now < incident.lastSeen + rule.settle + (rule.recoverAfter + 1) * rule.every;
}
