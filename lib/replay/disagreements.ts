import type { Judged } from '../api/described.ts';
import type { Labels, Rule } from '../domain/config.ts';
import { latestWindow } from '../domain/cursor.ts';
import { groupBy } from '../domain/group.ts';
import type { Point } from '../domain/series.ts';
import type { Story } from '../store/incidents.ts';
import type { Period } from './period.ts';

/** Where two rules that ran side by side decided differently, from the incidents that each recorded. */

export interface Side {
  rule: Rule;
  judged: Judged | undefined;
  stories: Story[];
}

type Both<T> = [T, T];

/** What one side held of a subject: `quiet`, or the severity of its open incident. */
export interface Stance {
  state: string;
  incident?: string;
}

/** Windows in a row, ending `from` to `to`, in which the sides held different things of one subject. */
export interface Disagreement extends Period {
  labels: Labels;
  reason: string;
  ongoing: boolean;
  stances: Both<Stance>;
  length: number;
  /** Those of its windows for which either side kept what it saw. */
  windows: { end: number; points: Both<Point | undefined> }[];
}

export interface Comparison {
  /** The ends of the first and last window that both judged. Absent if there is none. */
  period?: Period;
  every: number;
  /** How many incidents each side had in that time. */
  incidents: Both<number>;
  disagreements: Disagreement[];
  /** Why a side is judging nothing now. */
  faults: Both<string | undefined>;
}

const both = <T, U>([a, b]: Both<T>, change: (each: T) => U): Both<U> => [change(a), change(b)];
const endOf = ({ resolvedAt }: Story): number => resolvedAt ?? Number.POSITIVE_INFINITY;

export function compareSides(sides: Both<Side>, wanted: Period): Comparison {
  const every = Math.min(...sides.map(({ rule }) => rule.every));
  const faults = both(
    sides,
    ({ stories }) => stories.find((each) => each.slot === 'health' && !each.resolvedAt)?.summary,
  );
  const start = Math.max(...sides.map(firstJudged));
  const from = Math.max(start, Math.ceil(wanted.from / every) * every);
  const to = Math.min(Math.floor(wanted.to / every) * every, ...sides.map(({ judged }) => judged?.window ?? 0));
  if (to < from) return { every, incidents: [0, 0], disagreements: [], faults };

  const relevant = both(sides, ({ stories }) =>
    stories.filter((story) => story.watch.id.startsWith('series:') && story.firstSeen <= to && endOf(story) > from),
  );
  const subjects = both(relevant, (stories) => groupBy(stories, ({ watch, slot }) => `${watch.id} ${slot}`));
  const disagreements = [...new Set(subjects.flatMap((each) => [...each.keys()]))].flatMap((subject) => {
    const stories = both(subjects, (each) => each.get(subject) ?? []);
    return disagreementsOf(stories, { from, to }, every, excusesFor(sides, stories, start));
  });
  disagreements.sort((a, b) => a.from - b.from || (JSON.stringify(a.labels) < JSON.stringify(b.labels) ? -1 : 1));
  return { period: { from, to }, every, incidents: both(relevant, ({ length }) => length), disagreements, faults };
}

/** The first window that the side judged under its present settings. */
function firstJudged({ rule, judged }: Side): number {
  if (!judged) return Number.POSITIVE_INFINITY;
  // A gap moves `since` just as an edit does, but what was decided before it still counts.
  const afterGap = judged.gaps?.some(({ to }) => to === judged.since);
  return afterGap ? latestWindow(rule, judged.started) : judged.since + rule.every;
}

/** Times, each up to but not including `to`, in which a difference is not the settings' doing. */
function excusesFor(sides: Both<Side>, stories: Both<Story[]>, start: number): Period[] {
  const catchUp = Math.max(...sides.map(({ rule }) => (rule.within - 1) * rule.every));
  const gaps = sides.flatMap(({ rule, judged }) =>
    (judged?.gaps ?? []).map(({ from, to }) => ({ from, to: to + rule.every })),
  );
  const all = stories.flat();
  // The newer side needs some windows to find a trouble that was there before it, and cannot miss a series that it never saw.
  const older = all
    .filter(({ firstSeen }) => firstSeen < start)
    .map((story) => ({ from: start, to: story.slot === 'silence' ? endOf(story) : start + catchUp }));
  const byHand = stories.flatMap((own, side) =>
    own
      .filter(({ resolution }) => resolution === 'manual')
      .map((closed) => {
        const twin = stories[1 - side]?.find((each) => each.firstSeen <= endOf(closed) && endOf(each) > endOf(closed));
        return { from: endOf(closed), to: twin ? endOf(twin) : 0 };
      }),
  );
  return [...gaps, ...older, ...byHand];
}

function disagreementsOf(stories: Both<Story[]>, period: Period, every: number, excuses: Period[]): Disagreement[] {
  const all = stories.flat();
  const moments = [
    ...all.flatMap((story) => [story.firstSeen, endOf(story), criticalFrom(story)]),
    ...excuses.flatMap(({ from, to }) => [from, to]),
  ].map((time) => Math.ceil(time / every) * every);
  const turns = [...new Set([period.from, ...moments.filter((time) => time > period.from && time <= period.to)])];
  turns.sort((a, b) => a - b);
  const trails = both(stories, (own) => new Map(own.flatMap(({ trail = [] }) => trail.map((each) => [each[0], each]))));
  const kept = [...new Set(trails.flatMap((trail) => [...trail.keys()]))].sort((a, b) => a - b);

  return turns.flatMap((from, index) => {
    const stances = both(stories, (own) => stanceAt(own, from));
    if (stances[0].state === stances[1].state || excuses.some((each) => each.from <= from && from < each.to)) return [];
    const next = turns[index + 1];
    const to = next === undefined ? period.to : next - every;
    const windows = kept
      .filter((end) => end >= from && end <= to)
      .map((end) => ({ end, points: both(trails, (trail) => trail.get(end)) }));
    const { labels, reason } = all[0] as Story;
    return { from, to, labels, reason, ongoing: next === undefined, stances, length: (to - from) / every + 1, windows };
  });
}

function stanceAt(stories: Story[], time: number): Stance {
  const story = stories.find((each) => each.firstSeen <= time && time < endOf(each));
  return story
    ? { state: time >= criticalFrom(story) ? 'critical' : 'warning', incident: story.id }
    : { state: 'quiet' };
}

function criticalFrom({ events, firstSeen }: Story): number {
  const event = events.find(({ severity }) => severity === 'critical');
  return event ? Date.parse(event.evidence?.window_end ?? '') || firstSeen : Number.POSITIVE_INFINITY;
}
