import { existsSync } from 'node:fs';
import * as z from 'zod';
import type { Alerting, Config, DestinationConfig, Job, ProviderConfig } from '../domain/config.ts';
import { LIMITS } from '../domain/limits.ts';
import { DAY } from '../domain/time.ts';
import type { Adapters } from './adapters.ts';
import { checkAudience, type Scope, unique } from './alerting.ts';
import { resolveAws } from './aws.ts';
import { resolveFeed } from './feeds.ts';
import { countJobs, resolveJobs } from './jobs.ts';
import { resolveMaintenance } from './maintenance.ts';
import { read, readFields } from './read.ts';
import { resolveRule } from './rules.ts';
import { calendarSchema, configSchema, defaultsSchema, destinationSchema, providerSchema, SECTIONS } from './schema.ts';
import type { Setting } from './setting.ts';
import { name } from './values.ts';
import { listOf, quote, suggestion } from './words.ts';
import { isMapping } from './yaml-values.ts';

const unread = Object.fromEntries(Object.keys(SECTIONS).map((key) => [key, z.unknown().optional()]));
const topSchema = configSchema.extend(unread as Record<keyof typeof SECTIONS, z.ZodOptional<z.ZodUnknown>>);

/** Makes the `Config` of a whole document, reporting what is wrong to its findings. It is sound only if nothing was. */
export function resolveDocument(root: Setting, adapters: Adapters): Config {
  checkCounts(root);
  const top = readFields(topSchema, root.with(withoutContents(root.value)));
  const providers = mapSection(root, 'providers', (_, setting) => resolveProvider(setting, adapters));
  const destinations = mapSection(root, 'destinations', (_, setting) => resolveDestination(setting, adapters));
  const calendars = mapSection(root, 'calendars', (_, setting) => unique(read(calendarSchema, setting)).sort());
  const scope: Scope = {
    // A mode that is missing or wrong has been reported, and should not make every live rule an error too.
    mode: top.mode ?? 'live',
    notify: unique(top.notify),
    providers: new Map([...providers].map(([key, { type }]) => [key, adapters.providers.get(type)])),
    destinations: new Map([...destinations].map(([key, { minSeverity }]) => [key, minSeverity])),
    calendars,
  };
  checkAudience(root, scope.notify, 'critical', scope);

  readFields(defaultsSchema, root.at('defaults'));
  const ruleDefaults = defaultsFor(root, 'rules');
  const rules = mapSection(root, 'rules', (key, setting) => resolveRule(key, setting, ruleDefaults, scope));
  checkRenames([...rules].map(([key, rule]) => [rule, root.at('rules').at(key)]));
  const { jobs, written } = resolveAllJobs(root, scope);

  return {
    name: top.name ?? '',
    mode: scope.mode,
    notify: scope.notify,
    url: top.url?.replace(/\/+$/, ''),
    retention: top.retention ?? 90 * DAY,
    heartbeat: top.heartbeat,
    aws: root.holds('aws') ? resolveAws(root.at('aws')) : undefined,
    plugins: top.plugins ? existingPaths(root.at('plugins')) : [],
    fixtures: top.fixtures ? existingPaths(root.at('fixtures')) : [],
    providers: toRecord(providers),
    destinations: toRecord(destinations),
    rules: toRecord(rules),
    jobs: toRecord(jobs),
    feeds: toRecord(mapSection(root, 'feeds', (key, setting) => resolveFeed(key, setting, scope))),
    calendars: toRecord(calendars),
    maintenance: resolveMaintenance(root.at('maintenance'), rules, new Map([...written, ...jobs])),
  };
}

function withoutContents(document: unknown): unknown {
  if (!isMapping(document)) return document;
  return Object.fromEntries(
    Object.entries(document).map(([key, value]) => [key, Object.hasOwn(SECTIONS, key) ? null : value]),
  );
}

/** With no prototype, so that looking up a name like `constructor` finds nothing. */
function toRecord<T>(entries: Map<string, T>): Record<string, T> {
  return Object.setPrototypeOf(Object.fromEntries(entries), null);
}

function existingPaths(setting: Setting): string[] {
  for (const item of setting.items()) {
    if (!existsSync(item.path())) item.error('there is no such file or folder; give its path from this file');
  }
  return unique(setting.items().map((item) => item.path()));
}

function defaultsFor(root: Setting, section: 'rules' | 'jobs'): Setting {
  const defaults = root.at('defaults').at(section);
  return isMapping(defaults.value)
    ? defaults.without('renamed_from', 'candidate', 'ping_id_sha256')
    : defaults.with(undefined);
}

/** Counts before anything is worked out, so that a file past a limit is refused at once. */
function checkCounts(root: Setting): void {
  const jobDefaults = defaultsFor(root, 'jobs');
  for (const section of ['rules', 'jobs', 'feeds', 'destinations'] as const) {
    const { value } = root.at(section);
    let count = 0;
    for (const entry of isMapping(value) ? Object.values(value) : []) {
      count += section === 'jobs' ? countJobs(root.with(entry), jobDefaults) : 1;
      if (count <= LIMITS[section]) continue;
      root.at(section).error(`there are more than the limit of ${LIMITS[section]}; split them between deployments`);
      root.findings.throwIfAny();
    }
  }
}

function mapSection<T>(
  root: Setting,
  key: keyof typeof SECTIONS,
  resolve: (name: string, setting: Setting) => T,
): Map<string, T> {
  const section = root.at(key);
  if (root.holds(key) && !isMapping(section.value))
    section.error('must be a map: each name, a colon, and its settings below it');
  const resolved = new Map<string, T>();
  for (const [entryName, setting] of section.entries()) {
    read(name, setting.with(entryName));
    if (setting.value === null)
      setting.error('is empty, and no base file has it to remove; give its settings, or delete it');
    else if (setting.value !== undefined) resolved.set(entryName, resolve(entryName, setting));
  }
  return resolved;
}

function resolveProvider(setting: Setting, adapters: Adapters): ProviderConfig {
  const { type } = readFields(providerSchema, setting);
  return resolveAdapter(type, setting, ['type'], adapters.providers);
}

function resolveDestination(setting: Setting, adapters: Adapters): DestinationConfig {
  const { type, min_severity: minSeverity = 'warning' } = readFields(destinationSchema, setting);
  return { ...resolveAdapter(type, setting, ['type', 'min_severity'], adapters.channels), minSeverity };
}

function resolveAdapter(
  written: string | undefined,
  setting: Setting,
  commonKeys: string[],
  adapters: Map<string, { schema: z.ZodType }>,
): ProviderConfig {
  const type = written?.trim().toLowerCase() ?? '';
  const adapter = adapters.get(type);
  if (!adapter && written !== undefined) {
    const known = [...adapters.keys()];
    setting
      .at('type')
      .error(`${quote(type)} is not a known type; ${suggestion(type, known) ?? `use ${listOf(known)}`}`);
  }
  return { type, settings: adapter && read(adapter.schema, setting.without(...commonKeys), commonKeys) };
}

/** `written` has the jobs by the names in the file, which for tenants is the name that they share. */
function resolveAllJobs(root: Setting, scope: Scope): { jobs: Map<string, Job>; written: Map<string, unknown> } {
  const defaults = defaultsFor(root, 'jobs');
  const written = mapSection(root, 'jobs', (key, setting) => resolveJobs(key, setting, defaults, scope));
  const all = [...written.values()].flat();
  checkRenames(all);
  for (const [first, setting] of repeats(all, (job) => job.name.toLowerCase())) {
    setting.error(
      `clashes with the job ${quote(first.name)}: names must differ by more than letter case, tenants included`,
    );
  }
  for (const [first, setting] of repeats(all, (job) => job.pingIdSha256)) {
    setting.at('ping_id_sha256').error(`is also that of ${quote(first.name)}; each job and tenant needs its own`);
  }
  return { jobs: new Map(all.map(([job]) => [job.name, job])), written };
}

function checkRenames(items: [Alerting, Setting][]): void {
  const current = new Set(items.map(([item]) => item.name));
  for (const [{ renamedFrom }, setting] of items) {
    if (renamedFrom === undefined || !current.has(renamedFrom)) continue;
    setting.at('renamed_from').error(`${quote(renamedFrom)} is still configured; remove that one, or this line`);
  }
  for (const [first, setting] of repeats(items, (item) => item.renamedFrom)) {
    setting
      .at('renamed_from')
      .error(`${quote(first.name)} is renamed from the same name; only one can take over its history`);
  }
}

/** For each item that shares its key with an earlier one: that earlier one, and where the later is written. */
function repeats<T>(items: [T, Setting][], keyOf: (item: T) => string | undefined): [T, Setting][] {
  const seen = new Map<string, T>();
  return items.flatMap(([item, setting]): [T, Setting][] => {
    const key = keyOf(item);
    if (key === undefined) return [];
    const first = seen.get(key);
    if (first === undefined) seen.set(key, item);
    return first === undefined ? [] : [[first, setting]];
  });
}
