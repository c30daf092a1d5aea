// Written by "npm run bench -- cost --write".
import type { Units, Usage } from './cost-usage.ts';

function usage(
  reads: number,
  writes: number,
  storedBytes: number,
  calls: number,
  decrypts: number,
  requests: number,
  invocations: number,
  cpuMs: number,
  logBytes: number,
): Usage {
  return { reads, writes, storedBytes, calls, decrypts, requests, invocations, cpuMs, logBytes };
}

export const UNITS: Units = {
  minute: usage(21, 1, 0, 24, 0, 0, 2, 42.39, 403),
  shard: usage(1, 1, 0, 2, 0, 0, 1, 2.8, 172),
  destination: usage(3, 0, 0, 3, 0, 0, 0, 3.68, 0),
  rules: [
    [5, usage(0, 5, 0, 5, 0, 0, 0, 13.2, 0)],
    [20, usage(0, 15, 0, 12, 0, 0, 0, 15.47, 0)],
    [60, usage(0, 29, 0, 16, 0, 0, 0, 58.74, 0)],
    [110, usage(0, 28, 0, 16, 0, 0, 0, 45.02, 0)],
    [200, usage(0, 18, 0, 16, 0, 0, 0, 56.85, 0)],
    [500, usage(0, 31, 0, 16, 0, 0, 0, 115.24, 0)],
    [1000, usage(0, 44, 0, 16, 0, 0, 0, 227.58, 0)],
    [4000, usage(20, 130, 0, 16, 0, 0, 0, 719.91, 0)],
  ],
  jobs: [
    [1, usage(2.5, 0, 0, 4, 1, 1, 1, 5.52, 0)],
    [10, usage(5.5, 0, 0, 10, 1, 1, 1, 0.69, 0)],
    [100, usage(10, 0, 0, 19, 1, 1, 1, 6.04, 0)],
    [1000, usage(10, 0, 0, 19.25, 1, 1, 1, 0, 0)],
  ],
  run: usage(2, 5, 478.02, 4.96, 0, 2, 2, 5.86, 0),
  incident: usage(18, 67, 6480, 46, 13, 0, 2, 276.85, 236),
};
