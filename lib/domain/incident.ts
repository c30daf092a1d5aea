import type { Labels, Mode, Severity } from './config.ts';
import { digest } from './hash.ts';
import { LIMITS } from './limits.ts';
import type { Evidence, IncidentView } from './payload.ts';
import type { Owner, Policy } from './policy.ts';
import type { Resolution } from './series.ts';
import { renderTemplate } from './template.ts';
import { iso, isoOrNull } from './time.ts';

/** Names the record that holds a subject's open incidents. */
export interface WatchRef {
  owner: Owner;
  id: string;
}

export interface Incident {
  id: string;
  watch: WatchRef;
  slot: string;
  /** As they were at the opening, since receivers group an incident's messages by them. */
  name: string;
  labels: Labels;
  /** A feed's group names a job or rule of the remote system. */
  remote?: { job?: string; rule?: string };
  state: 'open' | 'resolved';
  reason: string;
  severity: Severity;
  mode: Mode;
  version: number;
  observations: number;
  firstSeen: number;
  lastSeen: number;
  updatedAt: number;
  /** Whether its latest transition was judged late. */
  late: boolean;
  resolvedAt?: number;
  resolution?: string;
  resolvedBy?: string;
  ack?: { at: number; by: string };
  recoverAfter: number;
  ruleVersion: string;
  ruleHash: string;
  summary: string;
  evidence: Evidence;
  runbook?: string;
  link?: string;
  /** The destinations that have been sent an `opened`. */
  told: string[];
  /** It has yet to be decided who is to be told. */
  unweighed?: boolean;
  /** When they last heard of it, and how many reminders there have been. */
  toldAt?: number;
  reminders?: number;
  /** The sequence numbers of its first and last message. */
  messages?: [first: number, last: number];
}

interface Seen {
  /** Which of a watch's subjects it is about. */
  slot: string;
  /** The time that the evidence is of, and the time from which it could have been judged. */
  at: number;
  dueAt: number;
  evidence: Evidence;
  summary: string;
}

export interface Trouble extends Seen {
  reason: string;
  /** Default: the owner's. */
  severity?: Severity;
  labels?: Labels;
  remote?: Incident['remote'];
  /** Names the window or event that shows it. With the subject, it makes the id of an incident that this opens. */
  episode: string | number;
  /** How many windows or runs show it. Default 1. */
  count?: number;
}

export interface Ending extends Seen {
  resolution: Resolution;
  by?: string;
  note?: string;
}

/** What evaluation says of a subject. Saying the same trouble again makes no transition. */
export type Observation = Trouble | Ending;

export type TransitionType = 'opened' | 'changed' | 'resolved';

export interface Occasion {
  deployment: string;
  now: number;
  /** How long after it was due a judgement is late. */
  lateAfter: number;
  policy: Policy | undefined;
}

/** Reasons that are about Tocsin's sight, which a rule's own `summary` does not describe. */
const OWN_WORDS = ['no_data', 'query_error', 'provider_down'];
const SUMMARY_LENGTH = 4000;

export function subjectOf({ owner, id }: WatchRef, slot: string): string {
  return `${owner.kind}:${owner.key}:${id}:${slot}`;
}

/** The subject's incident after one observation, and the transition that this made, if any. */
export function applyObservation(
  watch: WatchRef,
  open: Incident | undefined,
  seen: Observation,
  { deployment, now, lateAfter, policy }: Occasion,
): { incident: Incident; transition?: TransitionType } | undefined {
  const late = now - seen.dueAt > lateAfter;
  const moved = { version: (open?.version ?? 0) + 1, updatedAt: now, late };
  const settings = policy && {
    recoverAfter: policy.recoverAfter ?? 1,
    ruleVersion: policy.version,
    ruleHash: policy.hash,
    runbook: policy.runbook,
  };
  if ('resolution' in seen) {
    if (!open) return undefined;
    const { at, resolution, by } = seen;
    const [evidence, summary] = [bounded(seen.evidence), cut(seen.summary, SUMMARY_LENGTH)];
    const ending = { resolvedAt: Math.max(at, open.firstSeen), resolution, resolvedBy: by, evidence, summary };
    return { incident: { ...open, ...settings, ...moved, ...ending, state: 'resolved' }, transition: 'resolved' };
  }
  if (!policy || !settings) return undefined;

  const labels = open?.labels ?? { ...seen.labels, ...policy.labels };
  const latest = {
    ...settings,
    ...wordsFor(policy, labels, seen),
    reason: seen.reason,
    severity: open?.severity === 'critical' ? open.severity : (seen.severity ?? policy.severity),
    observations: (open?.observations ?? 0) + (seen.count ?? 1),
    lastSeen: Math.max(seen.at, open?.lastSeen ?? 0),
    evidence: bounded(seen.evidence),
  };
  if (open?.reason === latest.reason && open.severity === latest.severity) return { incident: { ...open, ...latest } };
  if (open) return { incident: { ...open, ...latest, ...moved }, transition: 'changed' };

  const { slot, remote, episode, at } = seen;
  const id = `inc_${digest([deployment, subjectOf(watch, slot), episode], 16)}`;
  const identity = { id, watch: { owner: watch.owner, id: watch.id }, slot, name: policy.name, labels, remote };
  const start = { mode: policy.mode, firstSeen: at, told: [], unweighed: true };
  return { incident: { ...identity, state: 'open', ...start, ...latest, ...moved }, transition: 'opened' };
}

function wordsFor(policy: Policy, labels: Labels, seen: Trouble): Pick<Incident, 'summary' | 'link'> {
  const values = { ...seen.evidence, name: policy.name };
  const own = policy.summary && !OWN_WORDS.includes(seen.reason) && renderTemplate(policy.summary, labels, values);
  const link = policy.link && renderTemplate(policy.link, labels, values, encodeURIComponent);
  return { summary: cut(own || seen.summary, SUMMARY_LENGTH), link: whole(link) };
}

/** A watch can hold six incidents and a transaction eighty messages, so each must stay a fraction of an item. */
function bounded(evidence: Evidence): Evidence {
  const { query, link, recipe } = evidence;
  if ([query, link, recipe].every((text) => text === whole(text))) return evidence;
  return { ...evidence, query: query && cut(query, LIMITS.textLength), link: whole(link), recipe: whole(recipe) };
}

const cut = (text: string, length: number): string => text.slice(0, length).toWellFormed();

/** A part of a URL or of a command would do something else. */
const whole = (text: string | undefined): string | undefined =>
  text && text.length > LIMITS.textLength ? undefined : text;

export function viewOf(incident: Incident, url: string): IncidentView {
  const { kind } = incident.watch.owner;
  const { name, remote } = incident;
  return {
    id: incident.id,
    rule: kind === 'rule' ? name : (remote?.rule ?? null),
    job: kind === 'job' ? name : (remote?.job ?? null),
    ...(['feed', 'provider', 'destination'].includes(kind) && { [kind]: name }),
    labels: incident.labels,
    state: incident.state,
    reason: incident.reason,
    severity: incident.severity,
    version: incident.version,
    observations: incident.observations,
    first_seen: iso(incident.firstSeen),
    last_seen: iso(incident.lastSeen),
    updated_at: iso(incident.updatedAt),
    mode: incident.mode,
    resolved_at: isoOrNull(incident.resolvedAt),
    resolution: incident.resolution ?? null,
    resolved_by: incident.resolvedBy ?? null,
    acked_at: isoOrNull(incident.ack?.at),
    acked_by: incident.ack?.by ?? null,
    recover_after: incident.recoverAfter,
    rule_version: incident.ruleVersion,
    rule_hash: incident.ruleHash,
    summary: incident.summary,
    url,
    runbook: incident.runbook ?? null,
    link: incident.link ?? null,
  };
}

/** One line of an incident's story: a transition, or something that a person did. */
export interface IncidentEvent
  extends Pick<Incident, 'version' | 'reason' | 'severity' | 'resolution' | 'ruleVersion' | 'ruleHash'> {
  type: TransitionType | 'acked';
  at: number;
  late?: boolean;
  summary?: string;
  evidence?: Evidence;
  by?: string;
  note?: string;
}

export function eventOf(incident: Incident, type: IncidentEvent['type'], by?: string, note?: string): IncidentEvent {
  const { updatedAt, version, reason, severity, resolution, ruleVersion, ruleHash, late, summary, evidence } = incident;
  const judgement = type !== 'acked' && { late, summary, evidence };
  return { type, at: updatedAt, version, reason, severity, resolution, ruleVersion, ruleHash, ...judgement, by, note };
}
