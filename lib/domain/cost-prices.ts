const MILLION = 1e6;
const GB = 2 ** 30;

/** List prices in us-east-1, in US dollars for one of each, with no free tier. Those for keeping a thing are a month's. */
export const PRICES = {
  writeUnit: 0.625 / MILLION,
  readUnit: 0.125 / MILLION,
  /** Storage, and point-in-time recovery. */
  tableByte: (0.25 + 0.2) / GB,
  invocation: 0.2 / MILLION,
  gbSecond: 0.0000133334,
  apiRequest: 1 / MILLION,
  scheduledInvocation: 1 / MILLION,
  /** Taking it in, and keeping it for a month. */
  logByte: (0.5 + 0.03) / GB,
  alarm: 0.1,
  metric: 0.3,
  dashboard: 3,
  polledMetric: 0.01 / 1000,
  decrypt: 0.03 / 10_000,
  managedSecret: 0.4,
  managedSecretRead: 0.05 / 10_000,
} as const;

/** What cannot be measured without AWS. */
export const ASSUMED = {
  /** Each call to DynamoDB or SSM, counted as if none overlapped. */
  callMs: 5,
  /** Each query of a provider. */
  queryMs: 50,
  /** Lambda gives one whole core at this many MB, and a share of one below it. */
  megabytesPerCore: 1769,
  /** Lambda's own START, END and REPORT lines. */
  logBytesPerInvocation: 300,
} as const;
