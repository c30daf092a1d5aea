const KIB = 1024;
const MIB = 1024 * KIB;

/** Every bound on input, in one place. */
export const LIMITS = {
  configBytes: 8 * MIB,
  /** Keys and list items in one file. */
  yamlValues: 600_000,
  yamlDepth: 32,
  yamlAliases: 50_000,
  /** What a file may grow to once its aliases are written out. */
  yamlExpandedBytes: 32 * MIB,
  rules: 20_000,
  jobs: 20_000,
  feeds: 100,
  destinations: 200,
  /** Each is tried against every run and message. */
  maintenance: 1000,
  /** One transaction holds an incident with all its messages. */
  destinationsPerIncident: 10,
  nameLength: 200,
  scheduleLength: 1000,
  /** A `summary`, `link` or `runbook`. Each message holds them, and must fit in one item. */
  textLength: 8000,
  queryLength: 32 * KIB,
  seriesPerRule: 50_000,
  /** All the labels of one series, names and values together. */
  labelCharacters: 16 * KIB,
  /** After decompression. */
  replyBytes: 32 * MIB,
  /** How much of a metrics source's own error text is kept. */
  providerErrorCharacters: 300,
  /** `fire_after`, `within`, `recover_after` and `no_data_after`. */
  countedWindows: 10_080,
  /** From a fixture's `start` to its `until`. */
  fixtureDays: 400,
  backtestWindows: 1_000_000,
  /** Combinations of the values given to `--set`. */
  backtestSettings: 64,
  checkInBytes: 5 * MIB,
  /** How much of a check-in's body is kept as the run's log. */
  logBytes: 10_000,
  eventsPerRun: 100,
  pageSize: 1000,
  noteLength: 2000,
  /** The JSON body of a request to `/v1`. */
  requestBytes: 64 * KIB,
  shards: 16,
} as const;
