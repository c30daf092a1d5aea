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
  minute: usage(37, 1, 0, 40, 0, 0, 2, 35.5, 403),
  shard: usage(1, 1, 0, 2, 0, 0, 1, 24.54, 172),
  destination: usage(3, 0, 0, 3, 0, 0, 0, 4.25, 0),
  rules: [
    [5, usage(-5, 5, 0, 0.25, 0, 0, 0, 4.74, 0)],
    [20, usage(-12, 15, 0, 0, 0, 0, 0, 9.64, 0)],
    [60, usage(-16, 29, 0, 0, 0, 0, 0, 26.58, 0)],
    [110, usage(-16, 28, 0, 0, 0, 0, 0, 40.66, 0)],
    [200, usage(-16, 18, 0, 0, 0, 0, 0, 42.85, 0)],
    [500, usage(-16, 31, 0, 0, 0, 0, 0, 102.39, 0)],
    [1000, usage(-16, 44, 0, 0, 0, 0, 0, 183.39, 0)],
    [4000, usage(4, 130, 0, 0.25, 0, 0, 0, 536.14, 0)],
  ],
  jobs: [
    [1, usage(1.5, 0, 0, 3, 1, 1, 1, 3.84, 0)],
    [10, usage(-1.5, 0, 0, 3, 1, 1, 1, 6.65, 0)],
    [100, usage(-6, 0, 0, 3, 1, 1, 1, 4.33, 0)],
    [1000, usage(-6, 0, 0, 3, 1, 1, 1, 5.9, 0)],
  ],
  run: usage(2, 7, 478.02, 4, 0, 2, 2, 4.32, 0),
  incident: usage(18, 67, 6480, 47, 13, 0, 2, 214.04, 236),
};
