/**
 * Runs `tocsin check` on files just past each limit on configuration, and on the largest that are within them.
 * Usage: node bench/config-limits.ts
 */
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { LIMITS } from '../lib/domain/limits.ts';

const MOST = { seconds: 2, megabytes: 512 };
const CLI = join(import.meta.dirname, '../bin/tocsin.ts');
const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.log(process.resourceUsage().maxRSS))';
const HEAD = 'name: big\nmode: shadow\nproviders:\n  p: { type: prometheus, url: "http://localhost:9090" }\n';

const lines = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join('');
const rule = (n) => `  r${n}:\n    kind: threshold\n    provider: p\n    window: 5m\n    query: m${n}\n    above: 1`;
const rules = (count) => `rules:\n${lines(count, rule)}`;
const jobs = (count) =>
  `jobs:\n${lines(count, (n) => `  j${n}:\n    schedule: ${n % 60} ${n % 24} * * *\n    grace: 10m`)}`;
const tenants = (count) => `jobs:\n  j:\n    schedule: every 1h\n    tenants:\n${lines(count, (n) => `    - t${n}`)}`;
const multiplying = lines(25, (n) => `- &a${n} [${n ? `*a${n - 1},`.repeat(9) : 1}]`);

const PAST = {
  bytes: `#${'x'.repeat(LIMITS.configBytes)}`,
  values: `x: [${'1,'.repeat(LIMITS.yamlValues)}]`,
  nesting: `x: ${'['.repeat(LIMITS.yamlDepth)}${']'.repeat(LIMITS.yamlDepth)}`,
  aliases: `x: [&a 1, ${'*a,'.repeat(LIMITS.yamlAliases + 1)}]`,
  'expanded aliases': `x:\n${multiplying}`,
  rules: rules(LIMITS.rules + 1),
  jobs: jobs(LIMITS.jobs + 1),
  'jobs, beside the most rules': rules(LIMITS.rules) + jobs(LIMITS.jobs + 1),
  tenants: tenants(LIMITS.jobs + 1),
  'tenants, far past': tenants(LIMITS.yamlValues - 100),
};

const folder = mkdtempSync(join(tmpdir(), 'tocsin-limits-'));

function check(name, text) {
  const file = join(folder, 'tocsin.yaml');
  writeFileSync(file, HEAD + text);
  const started = performance.now();
  const flags = [`--max-old-space-size=${MOST.megabytes}`, '--import', PRINT_PEAK];
  const { status, stdout, stderr } = spawnSync(process.execPath, [...flags, CLI, 'check', file], { encoding: 'utf8' });
  const seconds = (performance.now() - started) / 1000;
  const megabytes = Number(stdout.trim().split('\n').at(-1)) / 1024;
  console.log(`${name.padEnd(30)} exit ${status}  ${seconds.toFixed(2)} s  ${megabytes.toFixed(0)} MB`);
  return { status, stderr, seconds, megabytes };
}

try {
  for (const [name, text] of Object.entries(PAST)) {
    const { status, stderr, seconds, megabytes } = check(name, text);
    const refused = status === 2 && stderr.includes('the limit of');
    if (!refused || seconds > MOST.seconds || megabytes > MOST.megabytes) process.exitCode = 1;
  }
  if (check('within: most rules and jobs', rules(LIMITS.rules) + jobs(LIMITS.jobs)).status !== 0) process.exitCode = 1;
} finally {
  rmSync(folder, { recursive: true });
}
