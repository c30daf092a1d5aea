import { html } from 'hono/html';
import { fit } from '../../channels/text.ts';
import { evidenceFacts, statusOf, type Tone, toneOf } from '../../channels/wording.ts';
import { count } from '../../config/words.ts';
import type { IncidentEvent } from '../../domain/incident.ts';
import type { Message } from '../../domain/message.ts';
import type { Mute } from '../../domain/mute.ts';
import type { IncidentView } from '../../domain/payload.ts';
import type { Story } from '../../store/incidents.ts';
import { attemptText } from './delivery.ts';
import { type Content, clock, clockText, evidenceList, type Html, icon } from './parts.ts';

/** One list, oldest first, of all that happened to an incident and its messages. */

interface Entry {
  at: number;
  tone: Tone;
  title: string;
  text?: Content;
  /** Shown beside the time. */
  aside?: string | false;
  more?: Content;
}

export interface Records {
  story: Story;
  view: IncidentView;
  events: IncidentEvent[];
  messages: Message[];
  /** Those that covered it at some time. */
  mutes: Mute[];
}

const SHOWN = { first: 50, last: 250 };
/** Each transition repeats its query, and the page must fit in what Lambda can return. */
const FACT_LENGTH = 1000;
const NEWS = { opened: 'the opening', changed: 'the change', resolved: 'the end', reminder: 'a reminder' };

const versionText = ({ ruleVersion, ruleHash }: Pick<Story, 'ruleVersion' | 'ruleHash'>): string =>
  `version ${ruleVersion} (${ruleHash})`;

export function timeline({ story, view, events, messages, mutes }: Records, now: number): Html {
  const entries = [
    ...events.flatMap((event, index) => [
      ...editBetween(events[index - 1], event, event.at),
      eventEntry(story, view, event),
    ]),
    ...repeats(story, events),
    ...messages.flatMap(messageEntries),
    ...mutes.flatMap((mute) => muteEntries(mute, Math.min(now, story.resolvedAt ?? now))),
  ].sort((a, b) => a.at - b.at);
  const extra = entries.length - SHOWN.first - SHOWN.last;
  if (extra > 1) {
    const title = `${extra} entries are left out here`;
    const text = html`<code>tocsin show ${story.id}</code> has them.`;
    entries.splice(SHOWN.first, extra, { at: entries[SHOWN.first]?.at ?? now, tone: 'closed', title, text });
  }
  const items = entries.map(
    ({ at, tone, title, text, aside, more }) => html`<li>${icon(tone)}<b>${title}</b>
      ${text && html`<p>${text}</p>`}<small>${clock(at)}${aside && ` · ${aside}`}</small>${more}</li>`,
  );
  return html`<div class="card"><ol class="timeline">${items}</ol></div>`;
}

function eventEntry({ watch }: Story, view: IncidentView, event: IncidentEvent): Entry {
  const { type, at, by, note, reason, severity, resolution = null } = event;
  if (type === 'acked') return { at, tone: 'closed', title: `Acknowledged by ${by}`, text: note };
  const then: IncidentView = { ...view, reason, severity, resolution, state: type === 'resolved' ? type : 'open' };
  const evidence = evidenceFacts(event.evidence ?? {}).map(({ name, value }) => ({
    name,
    value: fit(value, FACT_LENGTH),
  }));
  const versioned = ['rule', 'job'].includes(watch.owner.kind);
  return {
    at,
    tone: toneOf(then),
    title:
      type === 'resolved' ? statusOf(then) : statusOf(then).replace('Firing', type === 'opened' ? 'Opened' : 'Changed'),
    text: event.summary,
    aside: [versioned && versionText(event), event.late && 'judged late'].filter(Boolean).join(' · '),
    more: evidence.length > 0 && html`<details><summary>Evidence</summary>${evidenceList(evidence)}</details>`,
  };
}

/** An edit is no transition, so all that is known is that it came before `at`. */
function editBetween(before: IncidentEvent | undefined, after: IncidentEvent | Story, at: number): Entry[] {
  if (!before || versionText(before) === versionText(after)) return [];
  return [{ at, tone: 'closed', title: `Now judged by ${versionText(after)}`, text: `It was ${versionText(before)}.` }];
}

function repeats(story: Story, events: IncidentEvent[]): Entry[] {
  const { lastSeen, firstSeen, observations, state } = story;
  if (lastSeen === firstSeen) return [];
  const transitions = events.filter(({ type }) => type === 'opened' || type === 'changed');
  // A window ends before it is judged, but its repeat must not read as if it came before the opening.
  const at = Math.max(lastSeen, transitions.at(-1)?.at ?? 0);
  const title = `Seen ${count(observations, 'time')}${at > lastSeen ? `, last at ${clockText(lastSeen)}` : ''}`;
  if (state !== 'open') return [{ at, tone: 'closed', title }];
  return [...editBetween(events.at(-1), story, at), { at, tone: 'closed', title, text: story.summary }];
}

function messageEntries(message: Message): Entry[] {
  const { destination, attempts, tries, state, retried, createdAt, finishedAt = createdAt } = message;
  const news = NEWS[message.type];
  const entries = attempts.map(
    (attempt): Entry =>
      attempt.result === 'delivered'
        ? { at: attempt.at, tone: 'closed', title: `Told ${destination} of ${news}`, aside: attemptText(attempt) }
        : {
            at: attempt.at,
            tone: 'warning',
            title: `Tried to tell ${destination} of ${news}`,
            text: attemptText(attempt),
          },
  );
  const last = entries.at(-1);
  if (last && tries > attempts.length)
    last.aside = `attempt ${tries}; ${tries - attempts.length} earlier ones are not kept`;
  if (state === 'pending' && tries === 0)
    entries.push({ at: createdAt, tone: 'warning', title: `Waiting to tell ${destination} of ${news}` });
  if (retried)
    entries.push({
      at: retried.at,
      tone: 'closed',
      title: `Queued again for ${destination} by ${retried.by}`,
      text: retried.note,
    });
  if (state === 'dead')
    entries.push({
      at: finishedAt,
      tone: 'critical',
      title: `Gave up telling ${destination} of ${news}`,
      text: message.why,
    });
  if (state === 'suppressed')
    entries.push({
      at: finishedAt,
      tone: 'closed',
      title: `Did not tell ${destination} of ${news}`,
      text: message.why,
    });
  return entries;
}

function muteEntries({ from, until, by, note, liftedBy, liftedNote }: Mute, end: number): Entry[] {
  const title = `Muted by ${by}`;
  const began: Entry = { at: from, tone: 'closed', title, text: note, aside: !liftedBy && `until ${clockText(until)}` };
  if (until > end) return [began];
  const ending = liftedBy ? `Mute lifted by ${liftedBy}` : 'The mute ended';
  return [began, { at: until, tone: 'closed', title: ending, text: liftedNote }];
}
