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
  minute: usage(21, 1, 0, 24, 0, 0, 2, 30.71, 374),
  shard: usage(1, 1, 0, 2, 0, 0, 1, 7.35, 172),
  destination: usage(3, 0, 0, 3, 0, 0, 0, 4.28, 0),
  rules: [
    [5, usage(0, 5, 0, 5, 0, 0, 0, 2.33, 0)],
    [20, usage(0, 15, 0, 12, 0, 0, 0, 9.09, 0)],
    [60, usage(0, 29, 0, 16, 0, 0, 0, 24.56, 0)],
    [110, usage(0, 28, 0, 16.25, 0, 0, 0, 36.24, 0)],
    [200, usage(0, 18, 0, 16, 0, 0, 0, 40.88, 0)],
    [500, usage(0, 31, 0, 16.25, 0, 0, 0, 89.21, 0)],
    [1000, usage(0, 44, 0, 16, 0, 0, 0, 167.95, 0)],
    [4000, usage(20, 130, 0, 16, 0, 0, 0, 520.18, 0)],
  ],
  jobs: [
    [1, usage(2.5, 0, 0, 3, 0, 1, 1, 8.35, 0)],
    [10, usage(5.5, 0, 0, 9, 0, 1, 1, 3.36, 0)],
    [100, usage(10, 0, 0, 18, 0, 1, 1, 6.28, 0)],
    [1000, usage(10, 0, 0, 18, 0, 1, 1, 4.38, 0)],
  ],
  run: usage(2, 5, 478.02, 5.04, 0.04, 2, 2, 5.34, 0),
  incident: usage(18, 67, 6481, 46, 13, 0, 2, 249.77, 236),
};
