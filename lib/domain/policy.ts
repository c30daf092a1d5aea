import type { Alerting, Config, Feed, Job, Rule, Severity } from './config.ts';
import { LIMITS } from './limits.ts';

/** What an incident is about. `self` is Tocsin's own blindness. */
export interface Owner {
  kind: 'rule' | 'job' | 'feed' | 'provider' | 'destination' | 'self';
  key: string;
}

/** Who is told of an owner's incidents, and in what words. */
export interface Policy extends Alerting {
  recoverAfter?: number;
  critical?: { notify: string[] };
}

interface Owners {
  rules: Map<string, Rule>;
  jobs: Map<string, Job>;
  feeds: Map<string, Feed>;
}

const indexed = new WeakMap<Config, Owners>();

/** Rules, their candidates, jobs and feeds, by the key that their records are stored under. */
export function ownersOf(config: Config): Owners {
  const byKey = <T extends Alerting>(all: T[]): Map<string, T> => new Map(all.map((each) => [each.key, each]));
  const owners = indexed.get(config) ?? {
    rules: byKey(Object.values(config.rules).flatMap((rule) => (rule.candidate ? [rule, rule.candidate] : rule))),
    jobs: byKey(Object.values(config.jobs)),
    feeds: byKey(Object.values(config.feeds)),
  };
  indexed.set(config, owners);
  return owners;
}

export function isCandidate({ key }: { key: string }): boolean {
  return key.endsWith('@candidate');
}

/** A lookup by a name from outside, which may be `constructor`. */
export function named<T>(section: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(section, name) ? section[name] : undefined;
}

/** Undefined once the owner has left the configuration. */
export function policyOf(config: Config, { kind, key }: Owner): Policy | undefined {
  const { rules, jobs, feeds } = ownersOf(config);
  if (kind === 'rule') return rules.get(key);
  if (kind === 'job') return jobs.get(key);
  if (kind === 'feed') return feeds.get(key);
  if (kind === 'destination') {
    const others = (names: string[]): string[] => names.filter((name) => name !== key);
    const notify = others(config.notify).length > 0 ? others(config.notify) : others(Object.keys(config.destinations));
    return named(config.destinations, key) && { ...ownPolicy(config, key, []), mode: config.mode, notify };
  }
  if (kind !== 'provider') return ownPolicy(config, key, [...jobs.values()]);
  const served = Object.values(config.rules).filter(({ provider }) => provider === key);
  return served.length > 0 ? ownPolicy(config, key, served) : undefined;
}

/** Tocsin's own incidents stand in for those of `affected`, so they are live only if one of those is. */
function ownPolicy(config: Config, key: string, affected: Alerting[]): Policy {
  const live = affected.filter(({ mode }) => mode === 'live');
  const notify = config.notify.length > 0 ? config.notify : [...new Set(live.flatMap((each) => each.notify))];
  const mode = live.length > 0 ? 'live' : 'shadow';
  return { name: key, key, mode, notify, severity: 'critical', labels: {}, version: '1', hash: '000000' };
}

/** The destinations that should know of an incident of this severity. */
export function routesOf(config: Config, policy: Policy, severity: Severity): string[] {
  if (policy.mode !== 'live') return [];
  const critical = severity === 'critical';
  const wanted = new Set([...policy.notify, ...((critical && policy.critical?.notify) || [])]);
  return [...wanted]
    .filter((name) => critical || config.destinations[name]?.minSeverity === 'warning')
    .slice(0, LIMITS.destinationsPerIncident);
}
