import * as z from 'zod';
import type { Feed } from './config.ts';
import type { Observation } from './incident.ts';
import { LIMITS } from './limits.ts';
import { parseInstant } from './time.ts';

/** What another system's incident API says, as observations of Tocsin's own. */

export const GROUP_SLOT = 'group';

const name = z.string().transform((text) => text.slice(0, LIMITS.nameLength).toWellFormed());
const time = z.string().transform((text, context) => {
  try {
    return parseInstant(text);
  } catch {
    context.addIssue('must be a time with a zone');
    return z.NEVER;
  }
});
const labels = z.record(z.string(), z.string()).refine((all) => JSON.stringify(all).length <= LIMITS.labelCharacters);

/** What decides must be right. What only describes is dropped if it is not. */
export const groupSchema = z.object({
  id: z.union([z.string().min(1).max(LIMITS.textLength), z.number().transform(String)]),
  version: z.number(),
  reason: name,
  first_seen: time,
  last_seen: time.nullish(),
  resolved_at: time.nullish(),
  resolution: z.string().nullish(),
  mode: z.string().nullish(),
  job: name.nullish().catch(null),
  rule: name.nullish().catch(null),
  feed: z.unknown().optional(),
  severity: z.string().nullish().catch(null),
  summary: z.string().nullish().catch(null),
  labels: labels.nullish().catch(null),
});
export type Group = z.infer<typeof groupSchema>;

export interface GroupState {
  /** The highest version seen. Absent if the group is to be taken as new. */
  version?: number;
  resolved?: boolean;
  /** How often it has been forgotten, so that importing it again makes an incident with a new id. */
  round?: number;
}

export interface PollSetting {
  feed: Feed;
  now: number;
  /** The first poll imports only what is open. */
  first: boolean;
  /** A group resolved before this may have been recorded and since forgotten, so it is never news. */
  horizon: number;
}

/** Two deployments that watch each other would otherwise hand one incident back and forth for ever. */
export function isPassedOver({ mode, feed }: Group): boolean {
  return mode === 'shadow' || typeof feed === 'string';
}

export function forgetGroup(state: GroupState): GroupState {
  return { ...state, version: undefined, resolved: undefined, round: (state.round ?? 0) + 1 };
}

/** `lastSeen` is that of the open incident, if there is one. Undefined if the group says nothing new. */
export function observeGroup(
  { feed, now, first, horizon }: PollSetting,
  group: Group,
  before: GroupState,
  lastSeen: number | undefined,
): { state: GroupState; observations: Observation[] } | undefined {
  const { version, resolved_at: resolvedAt } = group;
  const known = before.version ?? Number.NEGATIVE_INFINITY;
  if (version < known || (version === known && before.resolved)) return undefined;

  const { trouble, ending } = observationsOf(feed, group, before.round ?? 0, now);
  const state = { ...before, version, resolved: ending !== undefined };
  if (lastSeen !== undefined) {
    if (ending) return { state, observations: [ending] };
    return version > known || (group.last_seen ?? 0) > lastSeen ? { state, observations: [trouble(false)] } : undefined;
  }
  if (!ending) return version > known ? { state, observations: [trouble(true)] } : undefined;
  if (before.version === undefined && (resolvedAt ?? now) < horizon) return undefined;
  const closedByHand = before.version !== undefined && !before.resolved;
  return { state, observations: first || closedByHand ? [] : [trouble(true), ending] };
}

function observationsOf(
  feed: Feed,
  group: Group,
  round: number,
  now: number,
): { trouble(opens: boolean): Observation; ending?: Observation } {
  const { id, version, reason, job, rule, resolved_at: resolvedAt } = group;
  const about = job ?? rule ?? id.slice(0, LIMITS.nameLength);
  const evidence = { remote_id: id, remote_version: version };
  const common = { slot: GROUP_SLOT, dueAt: now, evidence };
  const theirs = group.summary?.slice(0, LIMITS.textLength);
  const trouble = (opens: boolean): Observation => ({
    ...common,
    at: opens ? group.first_seen : (group.last_seen ?? group.first_seen),
    reason,
    severity: group.severity === 'critical' ? 'critical' : feed.severity,
    labels: group.labels ?? {},
    remote: { job: job ?? undefined, rule: rule ?? undefined },
    episode: `${round}:${version}`,
    summary: (!resolvedAt && theirs) || `${feed.name} reports ${about} as ${reason}`,
  });
  if (!resolvedAt) return { trouble };

  // Only a plain resolution is a recovery. An ending that this release has no word for is not.
  const given = group.resolution ?? 'recovered';
  const resolution = (['recovered', 'removed', 'expired'] as const).find((word) => word === given) ?? 'manual';
  const summary = theirs || `${feed.name} reports ${about} as ${resolution === 'recovered' ? 'resolved' : 'closed'}`;
  const by = resolution === 'manual' ? `someone at ${feed.name}` : undefined;
  return { trouble, ending: { ...common, at: resolvedAt, resolution, by, summary } };
}
