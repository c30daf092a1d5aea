import type { Payload } from '../domain/payload.ts';
import { fit, oneLine, safeUrl, takeWithin } from './text.ts';
import {
  type Frame,
  labelsText,
  linksOf,
  marksOf,
  nameOf,
  overviewUrl,
  statusOf,
  TONES,
  type Tone,
  toneOf,
} from './wording.ts';

/** Many messages as one. Each incident gets one line, under its latest state. */

export interface Line {
  text: string;
  id: string;
  url?: string;
}

/** How a channel writes the rows of a digest, and how much room it has for them. */
export interface Layout<Row> {
  heading(text: string): Row;
  line(line: Line): Row;
  size(row: Row): number;
  limit: number;
}

interface Story {
  latest: Payload;
  /** Set when the incident both opened and ended within this digest, so that nobody has heard of it yet. */
  opening?: Payload;
}

interface Group {
  title: string;
  tone: Tone;
  stories: Story[];
}

const count = (amount: number): string => amount.toLocaleString('en-US');

function storiesOf(messages: Payload[]): Story[] {
  const openings = new Map<string, Payload>();
  const stories = new Map<string, Story>();
  for (const message of messages.toSorted((a, b) => a.data.incident.version - b.data.incident.version)) {
    const { id, state } = message.data.incident;
    stories.set(id, { latest: message, opening: state === 'resolved' ? openings.get(id) : undefined });
    if (message.type === 'incident.opened') openings.set(id, message);
  }
  return [...stories.values()];
}

function groupsOf(stories: Story[]): Group[] {
  const groups = new Map<string, Group>();
  for (const story of stories) {
    const { incident } = story.latest.data;
    const status = statusOf(incident);
    const title = story.opening ? `Fired, then ${status.toLowerCase()}` : status;
    const group = groups.get(title) ?? { title, tone: toneOf(incident), stories: [] };
    group.stories.push(story);
    groups.set(title, group);
  }
  // Among equals the rare comes first: one missing run must not be crowded out by a thousand series.
  return [...groups.values()].sort(
    (a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone) || a.stories.length - b.stories.length,
  );
}

function lineOf({ latest, opening }: Story): Line {
  const { incident } = latest.data;
  const labels = fit(labelsText(incident.labels), 100);
  const text = [
    `${marksOf(latest)}${fit(nameOf(incident), 80)}${labels && ` (${labels})`}:`,
    opening && `${fit(opening.data.incident.summary, 160)} Then:`,
    fit(incident.summary, 200),
    incident.resolution === 'manual' && incident.resolved_by && `(by ${fit(incident.resolved_by, 40)})`,
  ];
  return { text: text.filter(Boolean).join(' '), id: oneLine(incident.id), url: safeUrl(incident.url) };
}

/** Every group's heading and count comes first; lines then fill what room is left, from the worst down. */
function layOut<Row>(groups: Group[], layout: Layout<Row>): { rows: Row[]; shown: number } {
  const headed = groups.map(({ title, stories }) => ({
    heading: layout.heading(`${title}: ${count(stories.length)}`),
    stories,
  }));
  const kept = takeWithin(headed, layout.limit, ({ heading }) => layout.size(heading));
  let room = kept.reduce((left, { heading }) => left - layout.size(heading), layout.limit);
  const rows: Row[] = [];
  for (const { heading, stories } of kept) {
    rows.push(heading);
    for (const story of stories) {
      const row = layout.line(lineOf(story));
      room -= layout.size(row);
      if (room < 0) break;
      rows.push(row);
    }
  }
  return { rows, shown: rows.length - kept.length };
}

function tally(stories: Story[]): string {
  const tones = stories.map(({ latest }) => toneOf(latest.data.incident));
  return TONES.filter((tone) => tones.includes(tone))
    .map((tone) => {
      const state = tone === 'critical' || tone === 'warning' ? `firing (${tone})` : tone;
      return `${count(tones.filter((other) => other === tone).length)} ${state}`;
    })
    .join(', ');
}

export function digestOf<Row>(messages: Payload[], layout: Layout<Row>): Frame & { rows: Row[] } {
  const stories = storiesOf(messages);
  const groups = groupsOf(stories);
  const { rows, shown } = layOut(groups, layout);
  const newest = messages.at(-1)?.data;
  const more = shown < stories.length ? `…and ${count(stories.length - shown)} more. ` : '';
  return {
    tone: groups[0]?.tone ?? 'closed',
    headline: `Digest: ${tally(stories)}`,
    rows,
    links: linksOf({ Overview: newest && overviewUrl(newest.incident) }),
    footer: oneLine(`${more}${count(messages.length)} messages in one · ${newest?.deployment}`),
  };
}
