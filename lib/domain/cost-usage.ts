/** What AWS charges for by use. */
export interface Usage {
  /** DynamoDB's read and write units. */
  reads: number;
  writes: number;
  /** What the table and its indexes grow by. */
  storedBytes: number;
  /** Calls to DynamoDB and SSM, for which a handler waits. */
  calls: number;
  /** Reads of a SecureString, each of which is a KMS request. */
  decrypts: number;
  /** Requests to the HTTP API. */
  requests: number;
  invocations: number;
  cpuMs: number;
  logBytes: number;
}

export const NO_USAGE: Usage = {
  reads: 0,
  writes: 0,
  storedBytes: 0,
  calls: 0,
  decrypts: 0,
  requests: 0,
  invocations: 0,
  cpuMs: 0,
  logBytes: 0,
};

/** What a quiet minute uses more with this many of something than with none. Counts ascend. */
export type Curve = [count: number, added: Usage][];

/** What the handlers were measured to use. */
export interface Units {
  /** A minute with one shard, one destination and nothing to watch. */
  minute: Usage;
  /** What one more adds to a minute. */
  shard: Usage;
  destination: Usage;
  /** Rules share the items that hold their cursors, and long items are compressed, so this is no straight line. */
  rules: Curve;
  /** Jobs with no run due. */
  jobs: Curve;
  /** One run that checks in at its start and at its end, with a run id and no body. */
  run: Usage;
  /** One series that is in breach for ten windows, told to one destination when it opens and when it resolves. */
  incident: Usage;
}

export function sumUsage(...terms: [times: number, usage: Usage][]): Usage {
  const sum = { ...NO_USAGE };
  for (const [times, usage] of terms) {
    for (const unit of Object.keys(sum) as (keyof Usage)[]) sum[unit] += times * usage[unit];
  }
  return sum;
}

/** Straight between measured points, and on from the last two. */
export function usageAt(curve: Curve, count: number): Usage {
  let from: Curve[number] = [0, NO_USAGE];
  for (const to of curve) {
    if (count <= to[0] || to === curve.at(-1)) {
      const part = (count - from[0]) / (to[0] - from[0]);
      return sumUsage([1 - part, from[1]], [part, to[1]]);
    }
    from = to;
  }
  return NO_USAGE;
}
