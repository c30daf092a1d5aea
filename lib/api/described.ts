import { fingerprint } from '../config/alerting.ts';
import type { Config, DestinationConfig, Feed, Job, Maintenance, ProviderConfig, Rule } from '../domain/config.ts';
import type { Cursor } from '../domain/cursor.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Note } from '../store/notes.ts';

/** A deployment's configuration as it may be shown: whatever could hold a URL or a credential is a digest. */

export interface Described extends Pick<Config, 'name' | 'mode' | 'notify' | 'retention'> {
  digests: Digests;
  tick: number;
  now: number;
  names?: Note<'names'>;
}

type Digests = Record<'url' | 'heartbeat' | 'aws', string>;

export function digestsOf({ url, heartbeat, aws }: Config): Digests {
  return { url: fingerprint([url]), heartbeat: fingerprint([heartbeat]), aws: fingerprint([aws]) };
}

/** How far a rule has got, and since when. */
export type Judged = Pick<Cursor, 'started' | 'since' | 'window' | 'gaps'>;

export interface Sections {
  rules: Rule;
  jobs: Job;
  feeds: Feed;
  providers: ProviderConfig;
  destinations: DestinationConfig;
  calendars: string[];
  maintenance: Maintenance;
  /** By the key of the rule or candidate. */
  judged: Judged;
}

export interface Part {
  section: keyof Sections;
  name: string;
  value: Sections[keyof Sections];
}

export async function describeConfig({ config, store, tick, clock }: Runtime): Promise<Described> {
  const { name, mode, notify, retention } = config;
  const names = await store.notes.get('names');
  return { name, mode, notify, retention, digests: digestsOf(config), tick, now: clock.now(), names };
}

/** `judged` comes last, so that a rule's first tick between two pages moves nothing else. */
export function partsOf(config: Config, cursors: Map<string, Cursor> = new Map()): Part[] {
  const list = <T>(section: Part['section'], entries: [string, T][], show: (value: T) => Part['value']): Part[] =>
    entries.map(([name, value]) => ({ section, name, value: show(value) }));
  const veiled = <T extends ProviderConfig>(each: T): T => ({ ...each, settings: fingerprint(each.settings) });
  const windows = config.maintenance.map((each): [string, Maintenance] => [each.name, each]);
  return [
    ...list('rules', Object.entries(config.rules), (rule) => rule),
    ...list('jobs', Object.entries(config.jobs), (job) => job),
    ...list('feeds', Object.entries(config.feeds), ({ url, bearer, ...feed }) => ({
      ...feed,
      url: fingerprint([url, bearer]),
    })),
    ...list('providers', Object.entries(config.providers), veiled),
    ...list('destinations', Object.entries(config.destinations), veiled),
    ...list('calendars', Object.entries(config.calendars), (dates) => dates),
    ...list('maintenance', windows, (window) => window),
    ...list('judged', [...cursors], ({ started, since, window, gaps }) => ({ started, since, window, gaps })),
  ];
}

export type Contents = { [Section in keyof Sections]: Record<string, Sections[Section]> };

export function contentsOf(parts: Part[]): Contents {
  const sections = ['rules', 'jobs', 'feeds', 'providers', 'destinations', 'calendars', 'maintenance', 'judged'];
  const entriesOf = (wanted: string): [string, unknown][] =>
    parts.filter(({ section }) => section === wanted).map(({ name, value }) => [name, value]);
  return Object.fromEntries(sections.map((section) => [section, Object.fromEntries(entriesOf(section))])) as Contents;
}
