import type { Labels } from '../domain/config.ts';
import type { Evidence, IncidentView, Payload } from '../domain/payload.ts';
import { fit, oneLine, safeUrl } from './text.ts';

/** What a message says, as plain text. Channels, pages and the terminal escape it and lay it out. */

/** Worst first. Only `recovered` may look like an all-clear. */
export const TONES = ['critical', 'warning', 'closed', 'recovered'] as const;
export type Tone = (typeof TONES)[number];

export const LOOKS: Record<Tone, { icon: string; color: string }> = {
  critical: { icon: '🔴', color: '#c62828' },
  warning: { icon: '🟠', color: '#b45309' },
  closed: { icon: '⚪', color: '#5f6368' },
  recovered: { icon: '✅', color: '#1b7f3b' },
};

export interface Fact {
  name: string;
  value: string;
}

export interface Link {
  name: string;
  url: string;
}

/** What goes above and below the body, of one message or of a digest. */
export interface Frame {
  tone: Tone;
  headline: string;
  links: Link[];
  footer: string;
}

export interface Notice extends Frame {
  summary: string;
  /** What a reader must know so as not to misread the rest. */
  notes: string[];
  /** The most telling first, so that a channel short of room drops the last. */
  facts: Fact[];
}

const REASONS = new Map([
  ['breach', ''],
  ['query_error', 'query failing'],
  ['missing', 'run missing'],
  ['failed', 'run failed'],
  ['empty', 'run empty'],
  ['timed_out', 'run timed out'],
  ['blind', 'runs not observed'],
]);

const ENDINGS = new Map([
  ['recovered', 'Recovered'],
  ['manual', 'Closed by hand'],
  ['removed', 'No longer watched'],
  ['expired', 'Expired without data'],
]);

const COUNTS = new Map([
  ['final-outcomes', 'final outcomes'],
  ['attempts', 'attempts, retries included'],
]);

/** A code that has no wording here, such as `no_data` or one from a later release. */
function spell(code: string): string {
  return fit(code.replace(/[^a-z0-9]+/gi, ' '), 30);
}

export function toneOf({ state, resolution, severity }: IncidentView): Tone {
  if (state === 'resolved') return resolution === 'recovered' ? 'recovered' : 'closed';
  return severity === 'warning' ? 'warning' : 'critical';
}

/** The rule, job, feed, provider or destination that is in trouble. */
export function nameOf({ rule, job, feed, provider, destination }: IncidentView): string {
  return oneLine(rule ?? job ?? feed ?? provider ?? destination ?? 'Tocsin');
}

/** `Firing (critical, run missing)`. It holds none of a user's text. */
export function statusOf({ state, severity, reason, resolution }: IncidentView): string {
  const trouble = [spell(severity), REASONS.get(reason) ?? spell(reason)].filter(Boolean).join(', ');
  return state === 'resolved' ? `${ENDINGS.get(resolution ?? '') ?? 'Closed'} (was ${trouble})` : `Firing (${trouble})`;
}

/** The name comes last, so that the state survives a cut. */
export function headline(incident: IncidentView): string {
  return `${statusOf(incident)}: ${nameOf(incident)}`;
}

/** Each label is cut by itself, so that one long value does not hide the others. */
export function labelsText(labels: Labels): string {
  return Object.entries(labels)
    .map(([name, value]) => `${fit(name, 60)}=${fit(value, 120)}`)
    .join(', ');
}

function timeText(time: string | null | undefined): string | undefined {
  return time?.replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(\.\d+)?Z$/, '$1 $2 UTC');
}

/** Six significant digits, unless rounding would make the value look equal to the limit that it crossed. */
function numberText(value: number | string | undefined, limit?: number): string | undefined {
  if (typeof value !== 'number') return value;
  const rounded = Math.abs(value) >= 1e5 ? Math.round(value) : Number(value.toPrecision(6));
  const misleads = limit !== undefined && Math.sign(rounded - limit) !== Math.sign(value - limit);
  return String(misleads ? value : rounded);
}

function listText(items: string[] | undefined, total = 0): string | undefined {
  if (!items?.length) return undefined;
  const shown = items.slice(0, 5);
  const more = Math.max(total, items.length) - shown.length;
  return shown.join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function factsOf(values: Record<string, string | number | null | undefined>): Fact[] {
  return Object.entries(values)
    .map(([name, value]) => ({ name, value: oneLine(String(value ?? '')) }))
    .filter(({ value }) => value !== '');
}

export function evidenceFacts(evidence: Evidence): Fact[] {
  const { above, below, counts, total } = evidence;
  const window = [timeText(evidence.window_start), timeText(evidence.window_end)].filter(Boolean).join(' to ');
  return factsOf({
    Value: numberText(evidence.value, above ?? below),
    'Fires above': above,
    'Fires below': below,
    Failed: numberText(evidence.failed),
    Attempted: numberText(evidence.attempted),
    Counts: counts && (COUNTS.get(counts) ?? spell(counts)),
    [evidence.window_start ? 'Window' : 'Window end']: window,
    'Silent windows': evidence.silent_windows,
    Error: evidence.error,
    Expected: timeText(evidence.expected_at),
    Deadline: timeText(evidence.deadline),
    Started: timeText(evidence.started_at),
    Finished: timeText(evidence.finished_at),
    Results: evidence.count,
    'Exit status': evidence.exit_status,
    Run: evidence.run,
    'Correlation id': evidence.correlation_id,
    Rules: listText(evidence.rules, total),
    Runs: listText(evidence.runs, total),
    'Stuck messages': listText(evidence.stuck, total),
    'Id in the feed': evidence.remote_id,
    Query: evidence.query,
    'To run the query': evidence.recipe,
  });
}

function endingNote({ resolution, resolved_by }: IncidentView): string {
  const by = resolution === 'manual' ? ` by ${fit(resolved_by ?? 'an operator', 80)}` : '';
  const as = resolution && !ENDINGS.has(resolution) ? ` as "${spell(resolution)}"` : '';
  return `Closed${by}${as} with no evidence that the problem has ended. It may still be there.`;
}

function notesOf({ incident, late, test }: Payload['data']): string[] {
  return [
    test && 'This is a test from tocsin send-test. It needs no action.',
    toneOf(incident) === 'closed' && endingNote(incident),
    late && 'Reported late: Tocsin could not judge this when it happened.',
  ].filter((note) => typeof note === 'string');
}

export function linksOf(urls: Record<string, string | null | undefined>): Link[] {
  return Object.entries(urls).flatMap(([name, text]) => {
    const url = safeUrl(text);
    return url ? [{ name, url }] : [];
  });
}

export function overviewUrl(incident: IncidentView): string | undefined {
  return safeUrl(incident.url.replace(/\/incidents\/[^/]*$/, ''));
}

/** `[Test] [Late] `, or nothing. */
export function marksOf({ type, data }: Payload): string {
  const marks = [
    data.test && 'Test',
    data.late && 'Late',
    type === 'incident.reminder' && 'Reminder',
    type === 'incident.changed' && 'Changed',
  ];
  return marks.map((mark) => (mark ? `[${mark}] ` : '')).join('');
}

export function noticeOf(message: Payload): Notice {
  const { incident, evidence, deployment } = message.data;
  const facts = evidenceFacts(evidence);
  const context = factsOf({
    Labels: labelsText(incident.labels),
    Since: message.type === 'incident.opened' ? undefined : timeText(incident.first_seen),
    'Acknowledged by': incident.acked_by,
    // A runbook may be a path or a sentence; it is then shown, but not as a link.
    Runbook: safeUrl(incident.runbook) ? undefined : incident.runbook,
  });
  const isQuery = ({ name }: Fact): boolean => /query/i.test(name);
  return {
    tone: toneOf(incident),
    headline: marksOf(message) + headline(incident),
    summary: oneLine(incident.summary) || headline(incident),
    notes: notesOf(message.data),
    facts: [...facts.filter((fact) => !isQuery(fact)), ...context, ...facts.filter(isQuery)],
    links: linksOf({ Incident: incident.url, Runbook: incident.runbook, Details: incident.link, Query: evidence.link }),
    footer: oneLine(`${incident.id} · ${deployment}`),
  };
}
