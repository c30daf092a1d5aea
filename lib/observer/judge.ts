import pMap from 'p-map';
import type { Batch } from '../domain/batch.ts';
import type { Rule } from '../domain/config.ts';
import type { Cursor } from '../domain/cursor.ts';
import { digest } from '../domain/hash.ts';
import { isCalm, judgeSeries, type SeriesState, type Track, WHOLE_RULE } from '../domain/series.ts';
import { observe } from '../domain/series-evidence.ts';
import { Survey } from '../domain/survey.ts';
import { isQuiet, OBSERVATIONS_PER_STEP, type Watch } from '../domain/watch.ts';
import type { Decision } from '../ledger/update.ts';
import { type Stored, UnreadableRecord } from '../store/record.ts';
import type { Tick } from './tick.ts';

const SERIES_AT_ONCE = 256;

/** A rule's series that have a record, by key. Judging keeps it up to date. */
export type SeriesWatches = Map<string, Stored<Watch<SeriesState>>>;

/**
 * Applies one batch to a rule's series, and returns the cursor to store. Series come first and the cursor last, so
 * that a crash in between only makes the next tick find the work done.
 */
export async function judgeBatch(
  tick: Tick,
  rule: Rule,
  watches: SeriesWatches,
  cursor: Cursor,
  batch: Batch,
  more: boolean,
): Promise<Cursor> {
  const { buckets } = tick.runtime.store;
  const survey = new Survey(rule, cursor, batch);
  const listed = survey.rosters?.first;
  const listedDigest = listed && digestOfRoster(rule, listed);
  const differs = listed && listedDigest !== cursor.roster?.digest;
  const roster = differs && cursor.roster ? await buckets.roster(rule.key, cursor.roster).catch(harmless(tick)) : [];

  const judge = async (track: Track): Promise<void> => {
    // Throwing keeps the cursor where it is. What was committed stays, and is not done twice.
    if (tick.isOver()) throw new Error(`the tick ran out of time while judging ${rule.name}`);
    const ref = { owner: { kind: 'rule', key: rule.key } as const, id: `series:${digest(track.key, 20)}` };
    const decide = (watch: Watch<SeriesState> | undefined): Decision<SeriesState> => {
      const wasCalm = !watch || (isQuiet(watch) && isCalm(rule, watch.state));
      const before = watch && !wasCalm ? watch.state : survey.stateOf(track.key, watch?.state);
      const standing = { breach: watch?.open.breach?.severity, silence: watch?.open.silence?.severity };
      const start = { ...before, trail: track.key === WHOLE_RULE ? undefined : (before.trail ?? []) };
      const { state, findings, ...rest } = judgeSeries(rule, batch, track, start, standing, OBSERVATIONS_PER_STEP);
      const observations = findings.map((each) =>
        observe(rule, batch, track, each, tick.reader.explain(rule, batch, each.index)),
      );
      // That a forgotten series is back must be written, or it could vanish again unnoticed.
      const calm = wasCalm && isCalm(rule, state) && (state.gone || !before.gone);
      return { state, observations, more: rest.more, unfinished: more, calm };
    };
    const stored = await tick.ledger.update(ref, decide, watches.get(track.key) ?? null).catch(harmless(tick));
    if (stored) watches.set(track.key, stored);
  };
  // The series furthest behind go first, so that ticks which run out of time starve none.
  const progress = ({ key }: Track): number => watches.get(key)?.value.at ?? 0;
  const tracks = survey.tracks(watches.keys(), roster ?? []).sort((a, b) => progress(a) - progress(b));
  if (tracks.length > 0) {
    const all = pMap(tracks, judge, { concurrency: SERIES_AT_ONCE, stopOnError: false });
    await all.catch(({ errors }: AggregateError) => Promise.reject(errors[0]));
  }

  const advanced = survey.advanced();
  const last = survey.roster(roster ?? []);
  const lastDigest = last === listed ? listedDigest : digest(last, 12);
  if (!last || !lastDigest || (lastDigest === cursor.roster?.digest && roster)) return advanced;
  return { ...advanced, roster: await buckets.saveRoster(rule.key, lastDigest, advanced.seen, last) };
}

const lastRosters = new WeakMap<Rule, { series: string[]; digest: string }>();

/** A rule nearly always has the series that it had a tick ago. */
function digestOfRoster(rule: Rule, series: string[]): string {
  const last = lastRosters.get(rule);
  if (last?.series.length === series.length && last.series.every((key, at) => key === series[at])) return last.digest;
  const fresh = { series, digest: digest(series, 12) };
  lastRosters.set(rule, fresh);
  return fresh.digest;
}

/** A damaged record is reported, and holds up nothing but itself. */
function harmless(tick: Tick): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof UnreadableRecord)) throw error;
    tick.report(error);
    return undefined;
  };
}
