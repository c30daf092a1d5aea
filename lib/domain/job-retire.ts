import type { Job } from './config.ts';
import { hashOfRid, justHeard } from './job-locate.ts';
import { type JobState, type KnownRid, NO_JOB } from './job-state.ts';
import { beatOf, isWaiting, lastRun } from './job-timetable.ts';
import { isEnding, openStart, type Run, withLapse } from './run.ts';
import { DAY } from './time.ts';

/** Keeps a job's watch small: runs that nothing is waiting on move to rows of their own. */

const ROWS_PER_STEP = 30;
/** Of runs that are still going. With these, a watch stays well within DynamoDB's 400 KB. */
const MOST_EVENTS_HELD = 500;
const RIDS = { ended: 3, unended: 30, unendedFor: 7 * DAY };

export interface Retirement {
  state: JobState;
  rows: Run[];
}

export function retire(job: Job, state: JobState, now: number): Retirement {
  const { runs } = state;
  let events = 0;
  // The oldest are the first to time out, and so to page.
  const going = runs.filter((run) => {
    if (run.status !== 'running' && !openStart(job, run, now)) return false;
    events += run.events.length;
    return events <= MOST_EVENTS_HELD;
  });
  const current = beatOf(state) && runs.findLast(({ expectedAt }) => expectedAt <= now + job.early);
  const kept = new Set([current, lastRun(job, state), justHeard(job, state, now), ...going]);
  const spent = runs.filter((run) => !isWaiting(run) && !kept.has(run));
  return moveOut(state, spent, now);
}

/** For a job that has left the configuration. If it returns, it starts from then. */
export function retireAll(state: JobState, now: number): Retirement {
  const runs = state.runs.filter(({ events }) => events.length > 0);
  // One that was heard of ahead of its time stays, or a job that came back at once would be expected to repeat it.
  const spent = runs.filter((run) => run.expectedAt <= now || run.status === 'running' || isWaiting(run));
  return moveOut({ ...state, ...NO_JOB, anchor: undefined, runs }, spent, now);
}

function moveOut(state: JobState, spent: Run[], now: number): Retirement {
  const leaving = spent.slice(0, ROWS_PER_STEP);
  if (leaving.length === 0) return { state, rows: [] };
  const runs = state.runs.filter((run) => !leaving.includes(run));
  // No tick looks at a row, so one left undecided would stay so for ever.
  const rows = leaving.map((run) =>
    run.status === 'running' || isWaiting(run) ? withLapse(run, 'unknown', now) : run,
  );
  const oldest = Math.min(now, runs[0]?.expectedAt ?? now);
  const takenUntil = oldest <= (state.takenUntil ?? 0) ? state.takenUntil : undefined;
  return { state: { ...state, runs, takenUntil, rids: ridsAfter(state.rids ?? [], leaving, now) }, rows };
}

/** An ending whose `rid` is forgotten would be taken for the current run's, so unended ones are kept longest. */
function ridsAfter(known: KnownRid[], leaving: Run[], now: number): KnownRid[] | undefined {
  const added = leaving.flatMap(({ events, expectedAt }) => {
    const ended = new Set(events.filter(isEnding).map(({ attempt }) => attempt));
    const attempts = new Map(events.flatMap(({ rid, attempt }) => (rid && attempt ? [[hashOfRid(rid), attempt]] : [])));
    return [...attempts].map(
      ([hash, attempt]): KnownRid => (ended.has(attempt) ? [hash, expectedAt] : [hash, expectedAt, 1]),
    );
  });
  const all = [...known.filter(([hash]) => !added.some(([other]) => other === hash)), ...added];
  const unended = all.filter(([, expectedAt, open]) => open && expectedAt > now - RIDS.unendedFor);
  const kept = new Set([...all.slice(-RIDS.ended), ...unended.slice(-RIDS.unended)]);
  return kept.size > 0 ? all.filter((each) => kept.has(each)) : undefined;
}
