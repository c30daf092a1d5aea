/**
 * The configuration as the rest of Tocsin sees it: plain JSON, with defaults applied, tenants expanded and every
 * duration in milliseconds. `lib/config` makes it from `tocsin.yaml`.
 */

export type Labels = Record<string, string>;
export type Mode = 'live' | 'shadow';
export type Severity = 'warning' | 'critical';

/** A name under the deployment's SSM path, or a Secrets Manager ARN. */
export interface SecretRef {
  secret: string;
}

/** What rules, jobs and feeds have in common: who is told, and in what words. */
export interface Alerting {
  name: string;
  /** The name that its records are stored under. It equals `name` until `adoptNames` follows a rename. */
  key: string;
  renamedFrom?: string;
  /** Already `shadow` where the whole deployment is. */
  mode: Mode;
  notify: string[];
  severity: Severity;
  labels: Labels;
  /** Templates, as `renderTemplate` reads them. */
  summary?: string;
  link?: string;
  runbook?: string;
  remindEvery?: number;
  version: string;
  /** Six hex digits over the settings that decide verdicts. Names, wording, routing and `version` are left out. */
  hash: string;
}

export type Condition =
  | {
      kind: 'failures';
      counts: 'final-outcomes' | 'attempts';
      minAttempts: number;
      minFailures?: number;
      minRatio?: number;
      absentFailures: 'zero' | 'no_data';
    }
  | { kind: 'threshold'; direction: 'above' | 'below'; limit: number; clearAt: number }
  | { kind: 'expression' };

/** Text, or the structure that the provider's own `query` schema gave. */
export type Query = string | Record<string, unknown>;
export type Field = 'value' | 'attempted' | 'failed';

export interface Rule extends Alerting {
  provider: string;
  /** Each field's alternatives; the first with data wins. A provider that takes no query has none. */
  queries: Partial<Record<Field, Query[]>>;
  /** Six hex digits over `provider`, `queries` and `by`: the settings that decide which series exist. */
  source: string;
  window: number;
  every: number;
  settle: number;
  by?: string[];
  maxSeries: number;
  condition: Condition;
  fireAfter: number;
  within: number;
  recoverAfter: number;
  /** `condition` is the rule's own with the stricter values laid over it. `fireAfter` is 1 unless given. */
  critical?: { condition: Condition; fireAfter: number; notify: string[] };
  noData: 'alert' | 'ignore' | 'healthy';
  noDataAfter: number;
  forgetAfter: number;
  errorAfter: number;
  /** Series that must report, even if they never have. */
  expect: Labels[];
  /** The whole rule with the candidate's values laid over it: same `name`, `shadow`, and `key` + `@candidate`. */
  candidate?: Rule;
}

export interface Job extends Alerting {
  schedule: string;
  timezone: string;
  grace: number;
  early: number;
  maxRuntime: number;
  minRuntime?: number;
  minResults?: number;
  okExitCodes: number[];
  fireAfter: number;
  recoverAfter: number;
  /** Critical once `fireAfter` runs in a row are bad, counting only `reasons` if given. `fireAfter` is 1 unless given. */
  critical?: { fireAfter: number; reasons?: string[]; notify: string[] };
  /** Names of the calendars on whose dates no run is expected. */
  except: string[];
  /** SHA-256, in hex, of the lower-case ping UUID that the job had at Healthchecks. */
  pingIdSha256?: string;
}

export interface Feed extends Alerting {
  url: string | SecretRef;
  bearer?: SecretRef;
  every: number;
  overlap: number;
  errorAfter: number;
}

/** Selects what is named in `rules` or `jobs` (anything, if both are absent) and carries all of `labels`. */
export interface Match {
  rules?: string[];
  jobs?: string[];
  labels?: Labels;
}

export interface Maintenance {
  name: string;
  schedule: string;
  timezone: string;
  length: number;
  match: Match;
}

export interface ProviderConfig {
  type: string;
  /** What the adapter's own schema gave. */
  settings: unknown;
}

export interface DestinationConfig {
  type: string;
  minSeverity: Severity;
  /** What the adapter's own schema gave. */
  settings: unknown;
}

export interface AwsConfig {
  watchedAccounts: string[];
  account?: string;
  region?: string;
  vpc?: { id: string; subnets: string[]; securityGroups: string[] };
  domain?: { name: string; certificateArn: string; hostedZoneId?: string };
  alarmEmail?: string;
  dashboard: boolean;
  shards: number;
  /** A retained or restored table to use in place of a new one. */
  table?: string;
}

export interface Config {
  name: string;
  mode: Mode;
  /** Where Tocsin's own incidents go. */
  notify: string[];
  /** The address under which links reach this deployment, if not the one that it finds for itself. */
  url?: string;
  retention: number;
  heartbeat?: string | SecretRef;
  aws?: AwsConfig;
  /** Absolute paths of modules that add providers or channels. */
  plugins: string[];
  /** Absolute paths of the fixture files and folders that gate a deploy. */
  fixtures: string[];
  providers: Record<string, ProviderConfig>;
  destinations: Record<string, DestinationConfig>;
  rules: Record<string, Rule>;
  jobs: Record<string, Job>;
  feeds: Record<string, Feed>;
  /** Dates as `YYYY-MM-DD`, read in each job's own zone. */
  calendars: Record<string, string[]>;
  maintenance: Maintenance[];
}
