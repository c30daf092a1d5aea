import type { Contents } from '../api/described.ts';
import { type Written, writtenJob, writtenMaintenance, writtenRule } from '../config/written.ts';
import type { Job, Labels, Rule } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { digest } from '../domain/hash.ts';
import { type Point, WHOLE_RULE } from '../domain/series.ts';
import { iso, MINUTE } from '../domain/time.ts';
import type { Story } from '../store/incidents.ts';
import { checkInsOf, type RecordedRun, startOf } from './recorded-runs.ts';

/** A fixture that leads to a recorded incident. It has only what decides: no address, destination, link or log. */
export interface Draft {
  config: Written;
  start: number;
  until: number;
  timeline: Written[];
  /** How it departs from what happened. */
  remarks: string[];
}

/** A silence longer than this many windows is cut short. */
const LONGEST_SILENCE = 60;

/** A fixture has a tick on each minute. This adds one at each of these times, where there is none. */
function withTicks(timeline: Written[], times: number[]): Written[] {
  const ticks = times.filter((time) => time % MINUTE !== 0).map((time) => ({ at: iso(time), replay: iso(time) }));
  return [...timeline, ...ticks].sort((a, b) => Date.parse(`${a.at}`) - Date.parse(`${b.at}`));
}

export function draftOfRule(rule: Rule, story: Story): Draft {
  const isWhole = story.watch.id === `series:${digest(WHOLE_RULE, 20)}`;
  const own = Object.entries(story.labels).filter(
    ([name]) => !Object.hasOwn(rule.labels, name) || rule.by?.includes(name),
  );
  const labels = isWhole ? Object.fromEntries((rule.by ?? []).map((name) => [name, 'any'])) : Object.fromEntries(own);
  const { rows, last, remarks } =
    story.slot === 'breach' ? breachOf(rule, story, labels) : silenceOf(rule, story, labels, isWhole);
  const timeline = rows.flatMap(([[end, , value, attempted], series]) => {
    const sample =
      rule.condition.kind === 'failures' ? { attempted, failed: value ?? undefined } : { value: value ?? undefined };
    const isSample = Object.values(sample).some((each) => each !== undefined);
    return isSample
      ? { at: iso(end), rule: rule.name, ...(Object.keys(series).length > 0 && { labels: series }), ...sample }
      : [];
  });

  const reads = Object.values(rule.queries).some(({ length }) => length > 0);
  const provider = { type: reads ? 'prometheus' : 'http', url: 'http://fixture.invalid' };
  // A query may name accounts and hosts, and the timeline answers in its place.
  const queries = ['query', 'attempted', 'failed'].flatMap((key) =>
    key in writtenRule(rule) ? [[key, 'recorded']] : [],
  );
  const written = { ...writtenRule(rule), ...Object.fromEntries(queries), expect: undefined };
  const config = { providers: { [rule.provider]: provider }, rules: { [rule.name]: written } };
  const first = rows[0]?.[0][0] ?? last;
  const until = last + rule.settle;
  return { config, start: first + rule.settle, until, timeline: withTicks(timeline, [until]), remarks };
}

interface Windows {
  rows: [Point, Labels][];
  last: number;
  remarks: string[];
}

function breachOf(rule: Rule, story: Story, labels: Labels): Windows {
  const end = story.resolvedAt ?? Number.POSITIVE_INFINITY;
  const trail = (story.trail ?? []).filter(([time]) => time <= end);
  const opening = trail.findIndex(([time]) => time === story.firstSeen);
  if (opening < 0)
    throw new InputError(
      `the window that opened ${story.id} is no longer on record; "tocsin backtest" reads it from the provider`,
    );
  // Earlier breaches cannot have counted towards it, and would replay as incidents of their own.
  const lead = trail.slice(0, opening).filter(([, verdict]) => verdict !== 'idle');
  const from = lead[Math.max(0, lead.length - (rule.within - 1))]?.[0] ?? story.firstSeen;
  const points = trail.filter(([time]) => time >= from);

  // Windows that were not kept would replay as missing data.
  let cut = 0;
  const rows = points.map(([time, ...sample], index): [Point, Labels] => {
    const missing = time - (points[index - 1]?.[0] ?? time) - rule.every;
    if (missing >= rule.noDataAfter * rule.every) cut += missing;
    return [[time - cut, ...sample], labels];
  });
  const remarks =
    cut > 0 ? [`${cut / rule.every} windows that are not on record are left out, so later times are earlier.`] : [];
  return { rows, last: rows.at(-1)?.[0][0] ?? story.firstSeen, remarks };
}

function silenceOf(rule: Rule, story: Story, labels: Labels, isWhole: boolean): Windows {
  const { condition, every, noDataAfter } = rule;
  const healthy = (end: number): Point =>
    condition.kind === 'failures'
      ? [end, 'healthy', 0, Math.max(1, condition.minAttempts)]
      : [end, 'healthy', condition.kind === 'threshold' ? condition.clearAt : null];
  const before = story.firstSeen - noDataAfter * every;
  const end = story.resolution === 'recovered' ? story.resolvedAt : undefined;
  const last = Math.min(end ?? story.firstSeen, story.firstSeen + LONGEST_SILENCE * every);

  const rows: Windows['rows'] = [[healthy(before), labels]];
  const other = Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, `not ${value}`]));
  for (let time = before; !isWhole && time <= last; time += every) rows.push([healthy(time), other]);
  if (end !== undefined) rows.push([healthy(last), labels]);
  const remarks = ['Healthy windows are not recorded, so these samples stand in for them.'];
  if (end !== undefined && last < end) remarks.push(`The silence is cut to ${LONGEST_SILENCE} windows.`);
  return { rows, last, remarks };
}

/** `runs` are the job's, oldest first, from those that opened the incident to the one that ended it. */
export function draftOfJob(job: Job, story: Story, runs: RecordedRun[], contents: Contents): Draft {
  const [first] = runs;
  if (!first) throw new InputError(`the runs of ${story.id} are no longer on record`);
  const end = story.resolution === 'recovered' ? (story.resolvedAt as number) : story.lastSeen;
  const timeline = checkInsOf(job, runs)
    .filter(({ at }) => at <= end)
    .map(({ at, event, rid, count, exitStatus, expectedAt }) => {
      const run = expectedAt && iso(expectedAt);
      return { at: iso(at), job: job.name, event, rid, count, exit_status: exitStatus, expected_at: run };
    });
  const calendars = job.except.map((name) => [name, contents.calendars[name]]);
  const coversJob = (name: string): boolean => [name, `${name}-${job.labels.tenant}`].includes(job.name);
  const maintenance = Object.values(contents.maintenance)
    .filter(({ match }) => (match.jobs ? match.jobs.some(coversJob) : !match.rules))
    .map((each) => [each.name, writtenMaintenance({ ...each, match: { labels: each.match.labels } })]);
  const config = {
    jobs: { [job.name]: writtenJob(job) },
    ...(calendars.length > 0 && { calendars: Object.fromEntries(calendars) }),
    ...(maintenance.length > 0 && { maintenance: Object.fromEntries(maintenance) }),
  };
  const lapses = story.events.filter(
    ({ type, reason }) => type !== 'resolved' && ['missing', 'timed_out'].includes(reason),
  );
  const ticks = lapses.map(({ at }) => Math.min(at, end));
  return { config, start: startOf(job, first), until: end, timeline: withTicks(timeline, ticks), remarks: [] };
}
