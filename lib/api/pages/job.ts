import { html } from 'hono/html';
import * as z from 'zod';
import type { Job } from '../../domain/config.ts';
import { JOB_SLOT } from '../../domain/job-outcomes.ts';
import type { JobState } from '../../domain/job-state.ts';
import { LIMITS } from '../../domain/limits.ts';
import { named } from '../../domain/policy.ts';
import { attemptOf, durationOf, type Run } from '../../domain/run.ts';
import { formatDuration, SECOND } from '../../domain/time.ts';
import { jobRef } from '../../ledger/jobs.ts';
import { listRuns } from '../../ledger/runs.ts';
import { pingIdOf } from '../../runtime/keys.ts';
import { Refusal, readInput } from '../route.ts';
import { compact } from './chart.ts';
import type { Page } from './layout.ts';
import { banner, type Content, clock, facts, type Html, moment, pager, section, tags } from './parts.ts';
import { readLogs, runList } from './runs.ts';
import { figure } from './series-charts.ts';
import type { Visit } from './visit.ts';

const RUNS_SHOWN = 30;

const instant = z.coerce.number().int().min(0).max(1e14).optional();
/** `to` is where a page of runs begins. `run` asks for one run alone. */
const querySchema = z.object({ to: instant, run: instant });

export async function jobPage(visit: Visit): Promise<Page> {
  const { runtime, c, now, href } = visit;
  const name = c.req.param('job') ?? '';
  const job = named(runtime.config.jobs, name);
  if (!job) throw new Refusal(404, `there is no job "${name.slice(0, LIMITS.nameLength)}"`);
  const { to, run } = readInput(querySchema, c.req.query());
  const [{ runs, next }, watch, [pingKey]] = await Promise.all([
    listRuns(runtime, job, run ? 1 : RUNS_SHOWN, run ?? to),
    runtime.store.watches.get<JobState>(jobRef(job)),
    runtime.keys.valid('ping_key'),
  ]);
  const logs = await readLogs(visit, job, runs);
  const incident = watch?.value.open[JOB_SLOT];
  const { runs: held = [], gaps = [] } = watch?.value.state ?? {};
  const expected = held.find(({ status }) => status === 'expected');
  const path = `/jobs/${job.name}`;
  const charts = runCharts(job, runs.toReversed());

  const body = html`<div class="stack">
      <h1>${job.name}</h1>
      <p class="line"><span class="soft"><code>${job.schedule}</code> in ${job.timezone}</span>
        ${job.mode === 'shadow' && html`<span class="tag">shadow</span>`}${tags(job.labels)}</p>
      ${
        incident &&
        banner(
          incident.severity,
          'An incident is open.',
          html`${incident.summary}. <a href="${href(`/incidents/${incident.id}`)}">See the incident</a>`,
        )
      }
    </div>
    <div class="card">${facts({
      'Next run': expected ? moment(expected.expectedAt, now) : 'None is expected yet',
      Allowed: `${formatDuration(job.grace)} to report, ${formatDuration(job.maxRuntime)} to finish`,
      Tells: (job.mode === 'live' && job.notify.join(', ')) || 'Nobody',
      'Not judged':
        gaps.length > 0 && gaps.map((gap) => html`<p>${clock(gap.from)} to ${clock(gap.to)}: ${gap.cause}</p>`),
    })}</div>
    ${charts.length > 0 && html`<div class="card pair">${charts}</div>`}
    ${section('Runs', [
      runList(visit, job, runs, logs, run),
      pager('runs', {
        Newest: Boolean(to ?? run) && href(path),
        Older: next !== undefined && href(path, { to: next }),
      }),
    ])}
    ${section('Check in', snippets(job, `${runtime.url}/ping/${pingIdOf(pingKey, job.key)}`))}`;
  return { title: job.name, body };
}

function runCharts(job: Job, runs: Run[]): Html[] {
  const pointsOf = (measure: (run: Run) => number | undefined) =>
    runs
      .filter(({ status }) => status !== 'expected')
      .map((run) => ({ at: run.expectedAt, value: measure(run) ?? null, bad: run.status !== 'succeeded' }));
  const durations = pointsOf(durationOf);
  const longest = Math.max(0, ...durations.map(({ value }) => value ?? 0));
  const [unit, size] =
    longest > 7200 * SECOND ? ['h', 3600 * SECOND] : longest > 180 * SECOND ? ['m', 60 * SECOND] : ['s', SECOND];
  const measures = [
    {
      title: 'Duration',
      points: durations.map((point) => ({ ...point, value: point.value === null ? null : point.value / size })),
      format: (value: number) => `${compact(value)}${unit}`,
      // A distant limit would flatten the line.
      thresholds:
        longest > job.maxRuntime / 3
          ? [{ value: job.maxRuntime / size, label: `times out at ${formatDuration(job.maxRuntime)}` }]
          : [],
    },
    {
      title: 'Results',
      points: pointsOf((run) => attemptOf(run).end?.count),
      thresholds: job.minResults ? [{ value: job.minResults, label: `at least ${job.minResults}` }] : [],
    },
  ];
  return measures
    .filter(({ points }) => points.length > 1 && points.some(({ value }) => value !== null))
    .map(({ points, ...chart }) => figure({ ...chart, series: [{ name: job.name, points }] }, 'by run, UTC'));
}

function snippets({ minResults }: Job, url: string): Content {
  const counted = minResults !== undefined && minResults > 0;
  const all = {
    'After a command, with its exit status': `./your-job\ncurl -fsS -m 10 --retry 5 "${url}/$?${counted ? '?count=$ROWS' : ''}"`,
    'Around a command, with its duration and output': `tocsin exec ${url}${counted ? " --count '(\\d+) rows'" : ''} -- ./your-job`,
    'From Node': `import { watch } from 'tocsin/client';\n\nawait watch(yourJob, { job: '${url}'${counted ? ', count: (rows) => rows.length' : ''} });`,
  };
  const blocks = Object.entries(all).map(
    ([title, text], index) => html`<div class="stack">
      <div class="joined spread"><h3>${title}</h3><button class="small" data-copy="snippet-${index}" hidden>Copy</button></div>
      <pre id="snippet-${index}">${text}</pre></div>`,
  );
  return html`<div class="card">${blocks}<small>Whoever has this URL can check in for this job, and for no other.</small></div>`;
}
