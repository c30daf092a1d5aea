import type { Config, Job, Labels, Rule, Severity } from '../../domain/config.ts';
import type { Gap } from '../../domain/cursor.ts';
import { groupBy } from '../../domain/group.ts';
import { maintenanceOver } from '../../domain/mute.ts';
import { DAY, MINUTE } from '../../domain/time.ts';
import type { Period } from '../period.ts';

/** An incident that would have been. Its times are the `first_seen` and `resolved_at` that it would have had. */
export interface Episode {
  /** The same for all episodes of one subject. */
  subject: string;
  labels: Labels;
  reason: string;
  severity: Severity;
  openedAt: number;
  resolvedAt?: number;
  resolution?: string;
  /** How often its reason or severity changed. */
  changes: number;
  /** In the words of its first message. */
  summary: string;
}

/** What one setting of a rule or job would have done. */
export interface Outcome extends Period {
  episodes: Episode[];
  /** How many windows or runs were judged, and how many series the widest reply had. */
  judged: number;
  series: number;
  /** The time in which no series reported, and the stretches that could not be read. */
  withoutData: number;
  gaps: Gap[];
}

export interface Figures {
  pages: number;
  pagesPerDay: number;
  flaps: number;
  /** The time in which at least one incident was open. */
  open: number;
  median: number;
  longest: number;
}

/** An incident is a flap if it opens this soon after its subject's last one ended. */
export function flapTime(owner: Rule | Job): number {
  return Math.max(15 * MINUTE, 'every' in owner ? 3 * owner.every : 0);
}

export function lengthOf({ openedAt, resolvedAt }: Episode, { to }: Period): number {
  return (resolvedAt ?? to) - openedAt;
}

export function figuresOf(config: Config, owner: Rule | Job, outcome: Outcome): Figures {
  const { episodes, from, to } = outcome;
  const pages = episodes.reduce((sum, episode) => sum + pagesOf(config, owner, episode, outcome), 0);
  let flaps = 0;
  for (const own of groupBy(episodes, ({ subject }) => subject).values()) {
    flaps += own.filter((each, index) => each.openedAt - (own[index - 1]?.resolvedAt ?? 0) <= flapTime(owner)).length;
  }
  let [open, reached] = [0, 0];
  for (const { openedAt, resolvedAt = to } of episodes) {
    open += Math.max(0, resolvedAt - Math.max(openedAt, reached));
    reached = Math.max(reached, resolvedAt);
  }
  const lengths = episodes.map((episode) => lengthOf(episode, outcome)).sort((a, b) => a - b);
  const [median = 0, longest = 0] = [lengths[lengths.length >> 1], lengths.at(-1)];
  return { pages, pagesPerDay: to > from ? (pages * DAY) / (to - from) : 0, flaps, open, median, longest };
}

/** Its opening, changes and reminders, had it been live and had nobody acknowledged it. */
function pagesOf(config: Config, owner: Rule | Job, episode: Episode, period: Period): number {
  const length = lengthOf(episode, period);
  if ('every' in owner) {
    const target = { owner: { kind: 'rule', key: owner.key } as const, labels: episode.labels };
    const lastSeen = episode.openedAt + Math.max(0, length - owner.recoverAfter * owner.every);
    const excused = (end: number): unknown => maintenanceOver(config, target, end - owner.window, end);
    if (excused(episode.openedAt) && excused(lastSeen)) return 0;
  }
  return 1 + episode.changes + (owner.remindEvery ? Math.max(0, Math.ceil(length / owner.remindEvery) - 1) : 0);
}
