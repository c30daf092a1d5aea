import * as z from 'zod';
import type { Config, Job, Rule } from '../domain/config.ts';
import { type Cursor, type Gap, nextWindow } from '../domain/cursor.ts';
import { messageOf } from '../domain/errors.ts';
import { JOB_SLOT } from '../domain/job-outcomes.ts';
import type { JobState } from '../domain/job-state.ts';
import { LIMITS } from '../domain/limits.ts';
import { named } from '../domain/policy.ts';
import { DAY, iso, isoOrNull, SECOND } from '../domain/time.ts';
import type { Watch } from '../domain/watch.ts';
import { jobRef } from '../ledger/jobs.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Note } from '../store/notes.ts';
import { muteSchema, muteView, runSchema, runView, time } from './views.ts';

export const VERDICTS: Record<string, string> = {
  b: 'breach',
  h: 'healthy',
  i: 'idle',
  n: 'no_data',
  p: 'partial',
  e: 'error',
};
const COUNTED = 10_000;

const gaps = z.array(z.object({ from: time, to: time, cause: z.string() })).describe('What could not be judged');
const common = { name: z.string(), mode: z.string(), version: z.string(), gaps };

const ruleStatusSchema = z.object({
  ...common,
  provider: z.string(),
  verdict: z.string().nullable().describe('The worst in the last window, or error or partial while it is failing'),
  error: z.string().nullable(),
  last_window_end: time.nullable(),
  next_due_at: time.nullable(),
  series: z.number(),
  history: z.string().describe('The first letter of the worst verdict of each recent window, oldest first'),
});

const jobStatusSchema = z.object({
  ...common,
  schedule: z.string(),
  timezone: z.string(),
  last_run: runSchema.omit({ events: true }).nullable(),
  next_expected_at: time.nullable(),
  incident: z.string().nullable(),
});

export const statusSchema = z.object({
  deployment: z.string(),
  mode: z.string(),
  ok: z.boolean().describe('Ticks are recent and Tocsin has no problem of its own'),
  paused: z.boolean(),
  last_tick_at: time.nullable().describe('Of the shard furthest behind'),
  ticks_late: z.boolean(),
  problems: z.array(z.string()),
  counts: z.object({ open_incidents: z.number(), rules: z.number(), jobs: z.number() }),
  rules: z.array(ruleStatusSchema).describe('Up to `limit`, from `offset`'),
  jobs: z.array(jobStatusSchema).describe('Up to `limit`, from `offset`'),
  destinations: z.array(
    z.object({
      name: z.string(),
      type: z.string(),
      waiting: z.number(),
      oldest_at: time.nullable(),
      error: z.string().nullable(),
    }),
  ),
  mutes: z.array(muteSchema),
  unknown_jobs: z.array(z.object({ name: z.string(), last_seen: time })).describe('Refused in the last 7 days'),
});
export type Status = z.infer<typeof statusSchema>;

/** When the shard furthest behind last ticked, and what the last ticks could not do. */
export async function readPulse({
  store,
  clock,
  tick,
}: Runtime): Promise<{ at?: number; late: boolean; problems: string[] }> {
  const pulses = await store.notes.pulses();
  const at = Math.min(...pulses.map((pulse) => pulse?.at ?? 0)) || undefined;
  const late = at === undefined || clock.now() - at > Math.max(4 * tick, 15 * SECOND);
  return { at, late, problems: pulses.flatMap((pulse) => pulse?.problems ?? []) };
}

export async function readStatus(
  runtime: Runtime,
  { offset = 0, limit = LIMITS.pageSize as number } = {},
): Promise<Status> {
  const { config, store, clock, killSwitch } = runtime;
  const now = clock.now();
  const problems: string[] = [];
  const report = (error: unknown): undefined => void problems.push(messageOf(error));
  const [rules, jobs] = [Object.values(config.rules), Object.values(config.jobs)];
  const shownJobs = jobs.slice(offset, offset + limit);

  const [pulse, killed, cursors, heads, open, destinations, mutes, strangers] = await Promise.all([
    readPulse(runtime).catch(report),
    killSwitch.read().catch(report),
    store.buckets.allCursors(report),
    store.watches.getMany<JobState>(shownJobs.map(jobRef)),
    store.incidents.list('open', { limit: COUNTED }),
    Promise.all(Object.keys(config.destinations).map((name) => destinationStatus(runtime, name, report))),
    store.mutes.after(now, report),
    store.notes.get('strangers').catch(report),
  ]);
  const jobStatuses = shownJobs.map((job, index) => {
    const head = heads[index];
    return jobStatus(job, head instanceof Error ? report(head) : head?.value);
  });
  const all = [...new Set([...problems, ...(pulse?.problems ?? []), ...(killed?.error ? [killed.error] : [])])];
  return {
    deployment: config.name,
    mode: config.mode,
    ok: pulse?.late === false && all.length === 0,
    paused: killed?.paused ?? true,
    last_tick_at: isoOrNull(pulse?.at),
    ticks_late: pulse?.late ?? true,
    problems: all,
    counts: { open_incidents: open.length, rules: rules.length, jobs: jobs.length },
    rules: rules.slice(offset, offset + limit).map((rule) => ruleStatus(rule, cursors.get(rule.key))),
    jobs: jobStatuses,
    destinations,
    mutes: mutes.map(muteView),
    unknown_jobs: unknownJobs(config, strangers, now),
  };
}

export function unknownJobs(config: Config, note: Note<'strangers'> | undefined, now: number): Status['unknown_jobs'] {
  return Object.entries(note?.jobs ?? {})
    .filter(([name, at]) => at > now - 7 * DAY && !named(config.jobs, name))
    .map(([name, at]) => ({ name, last_seen: iso(at) }));
}

function gapViews(all: Gap[] = []): z.infer<typeof gaps> {
  return all.map(({ from, to, cause }) => ({ from: iso(from), to: iso(to), cause }));
}

export function ruleStatus(rule: Rule, cursor: Cursor | undefined): Status['rules'][number] {
  const { name, mode, version, provider } = rule;
  const { failing, history = '', series = 0 } = cursor ?? {};
  const verdict = VERDICTS[failing ? (failing.kind === 'partial' ? 'p' : 'e') : history.slice(-1)] ?? null;
  const times = {
    last_window_end: isoOrNull(history ? cursor?.window : undefined),
    next_due_at: isoOrNull(cursor && nextWindow(rule, cursor) + rule.settle),
  };
  return {
    name,
    mode,
    version,
    provider,
    verdict,
    error: failing?.message ?? null,
    ...times,
    series,
    history,
    gaps: gapViews(cursor?.gaps),
  };
}

function jobStatus(
  { name, mode, version, schedule, timezone }: Job,
  watch: Watch<JobState> | undefined,
): Status['jobs'][number] {
  const runs = watch?.state.runs ?? [];
  const last = runs.findLast(({ status }) => status !== 'expected');
  const { events: _, ...lastRun } = last ? runView(name, last) : { events: [] };
  return {
    name,
    mode,
    version,
    schedule,
    timezone,
    last_run: 'key' in lastRun ? lastRun : null,
    next_expected_at: isoOrNull(runs.find(({ status }) => status === 'expected')?.expectedAt),
    incident: watch?.open[JOB_SLOT]?.id ?? null,
    gaps: gapViews(watch?.state.gaps),
  };
}

async function destinationStatus(
  { config, store }: Runtime,
  name: string,
  report: (error: unknown) => undefined,
): Promise<Status['destinations'][number]> {
  const [page, state] = await Promise.all([
    store.outbox.waiting(name, LIMITS.pageSize, undefined, report),
    store.outbox.state(name).catch(report),
  ]);
  const waiting = page.messages.map(({ value }) => value).sort((a, b) => a.createdAt - b.createdAt);
  const error =
    waiting.flatMap(({ attempts }) => attempts).findLast((attempt) => attempt.error)?.error ??
    state?.value.trouble?.error;
  const type = config.destinations[name]?.type ?? '';
  return { name, type, waiting: waiting.length, oldest_at: isoOrNull(waiting[0]?.createdAt), error: error ?? null };
}
