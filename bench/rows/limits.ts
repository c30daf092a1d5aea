import { LIMITS } from '../../lib/domain/limits.ts';
import { project } from '../support/cli.ts';
import { megabytes, result, time } from '../support/figures.ts';

const MOST = { ms: 2000, megabytes: 512 };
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

/** Runs `tocsin check` on files just past each limit on configuration, and on the largest that is within them. */
export async function limits(bench) {
  const folder = project(bench);
  const check = async (name, text, status) => {
    folder.write('tocsin.yaml', HEAD + text);
    const flags = [`--max-old-space-size=${MOST.megabytes}`, '--import', PRINT_PEAK];
    const { ms, stdout, stderr } = await folder.run(['check'], { flags, expect: [status] });
    if (status !== 0 && !stderr.includes('the limit of')) throw new Error(`${name}: no limit is named in: ${stderr}`);
    const peak = Number(stdout.trim().split('\n').at(-1)) / 1024;
    bench.note(`${name}: ${time(ms)}, ${megabytes(peak)}`);
    return { ms, peak };
  };
  const refusals = [];
  for (const [name, text] of Object.entries(PAST)) refusals.push(await check(name, text, 2));
  await check('within: the most rules and jobs', rules(LIMITS.rules) + jobs(LIMITS.jobs), 0);
  const [ms, peak] = ['ms', 'peak'].map((figure) => Math.max(...refusals.map((each) => each[figure])));
  return result('Refusing a configuration that is past a limit, at worst', {
    tocsin: `${time(ms)}, ${megabytes(peak)}`,
    target: 'within 2 s and 512 MB',
    met: ms <= MOST.ms && peak <= MOST.megabytes,
  });
}
