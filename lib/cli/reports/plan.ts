import { count, listOf } from '../../config/words.ts';
import type { Difference } from '../../config/written.ts';
import { groupBy } from '../../domain/group.ts';
import type { Affected, Plan, Warning } from '../../replay/plan.ts';
import type { Change } from '../../replay/plan-changes.ts';
import { clip, labelsText } from '../cells.ts';

/** A plan as Markdown, short enough for a comment on a pull request. */

const SHOWN = { items: 40, names: 12, differences: 12 };

/** Names, labels and queries stay text, and mention nobody. */
function code(text: string): string {
  const line = clip(text, 160);
  const fence = '`'.repeat(1 + Math.max(0, ...(line.match(/`+/g) ?? []).map(({ length }) => length)));
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `${fence}${line || ' '}${fence}`;
}

function namesOf(names: string[]): string {
  const more = names.length > SHOWN.names ? [`${names.length - SHOWN.names} more`] : [];
  return listOf([...names.slice(0, SHOWN.names).map(code), ...more], 'and');
}

function section(title: string, items: string[]): string[] {
  const more = items.length > SHOWN.items ? [`… and ${items.length - SHOWN.items} more; \`--json\` lists all.`] : [];
  return items.length === 0
    ? []
    : ['', `**${title}**`, '', ...[...items.slice(0, SHOWN.items), ...more].map((item) => `- ${item}`)];
}

export function wordsOf(plan: Plan): string {
  const { deployment, changes, incidents, warnings, going_live: live, going_shadow: shadow } = plan;
  const modes = [
    ...(live.length > 0 ? [`Live from this deploy on: ${namesOf(live)}.`] : []),
    ...(shadow.length > 0
      ? [`Into shadow, and silent but for the end of what was announced: ${namesOf(shadow)}.`]
      : []),
  ];
  const byWeight = incidents.toSorted(
    (a, b) => b.messages.length - a.messages.length || subjectOf(a).localeCompare(subjectOf(b), 'en'),
  );
  return [
    `### Tocsin plan for ${code(deployment)}`,
    '',
    headlineOf(plan),
    ...section('Check before deploying', warnings.map(warningWords)),
    ...section('Who can page', modes),
    ...section('Open incidents', byWeight.map(incidentWords)),
    ...section('Changes', changeItems(changes)),
  ].join('\n');
}

function headlineOf({ changes, incidents, paused }: Plan): string {
  const tally = (['add', 'change', 'remove'] as const).flatMap((action) => {
    const { length } = changes.filter((change) => change.action === action);
    return length > 0 ? `${length} to ${action}` : [];
  });
  if (tally.length === 0) return 'No changes: the file says what is deployed.';
  const sent = incidents.flatMap(({ messages }) => messages);
  const to = namesOf([...new Set(sent.map(({ destination }) => destination))]);
  const held = paused ? ', once sending is resumed' : '';
  const told =
    sent.length > 0 ? `would send **${count(sent.length, 'message')}**, to ${to}${held}` : 'would send no message';
  const likely = incidents.filter(({ effect }) => effect === 'foreseen' || effect === 'requeried').length;
  const after = likely > 0 ? ` The next windows may page for **${count(likely, 'incident')}**.` : '';
  return `${tally.join(', ')}. The deploy itself ${told}.${after}`;
}

function warningWords({ type, kind, name, detail }: Warning): string {
  switch (type) {
    case 'other_deployment':
      return `The file is for ${code(name)}, but this deployment is ${code(detail)}. On AWS another name is another stack, which knows none of these incidents.`;
    case 'same_version':
      return `The ${kind} ${code(name)} changed without a new version: it is still ${code(detail)}. Raise \`version\`, so that messages say which settings decided.`;
    case 'unmarked_rename':
      return `The ${kind} ${code(name)} looks like ${code(detail)} under a new name. Add ${code(`renamed_from: ${detail}`)}, or its incidents close as removed and page again.`;
    case 'stranded':
      return `The ${kind} ${code(name)} would be removed before it has heard the end of everything (${detail}). Take it out of \`notify\` first, and remove it later.`;
  }
}

const EFFECTS: Record<Affected['effect'], string> = {
  removed: 'would close as **removed**, not as recovered.',
  announced: 'would be **announced**.',
  kept: 'stays open under the same id.',
  rejudged: 'stays open under the same id, until the new settings find it recovered.',
  requeried:
    'stays open if the new query returns the same labels. If not, it closes as **removed**, and may page again under new ones.',
  foreseen: 'is open under the candidate only. If the trouble lasts, **expect a page**.',
};

function subjectOf({ name, labels }: Affected): string {
  return `${name} ${labelsText(labels)}`;
}

function incidentWords(incident: Affected): string {
  const { id, reason, effect, messages } = incident;
  const told = messages.length > 0 ? ` ${namesOf(messages.map(({ destination }) => destination))} would be told.` : '';
  return `${code(subjectOf(incident))} (${code(reason)}, ${code(id)}) ${EFFECTS[effect]}${told}`;
}

/** Those that change alike, as a job's tenants do, share an item. */
function changeItems(changes: Change[]): string[] {
  const alike = groupBy(changes, ({ name: _, ...change }) => JSON.stringify(change));
  return [...alike.values()].map((group) => {
    const { kind, action, renamed_from: former, promoted, differences } = group[0] as Change;
    const noun =
      kind === 'candidate' ? 'the candidate of' : group.length > 1 && kind !== 'maintenance' ? `${kind}s` : kind;
    const names = namesOf(group.map(({ name }) => name));
    const verb = { add: 'Add', change: 'Change', remove: 'Remove' }[action];
    const head = former ? `Rename ${noun} ${code(former)} to ${names}` : `${verb} ${noun} ${names}`;
    const details = differences.slice(0, SHOWN.differences).map(differenceWords);
    if (differences.length > details.length) details.push(`… and ${differences.length - details.length} more`);
    return [promoted ? `${head}, promoting its candidate` : head, ...details].join('\n  - ');
  });
}

/** A deployment gives only a digest of these. */
const VEILED = new Map([
  ['settings', 'its address, credentials or other settings'],
  ['url', 'its `url`'],
  ['heartbeat', 'its `heartbeat`'],
  ['aws', 'its settings under `aws`'],
]);

function differenceWords({ key, before, after }: Difference): string {
  const veiled = VEILED.get(key);
  if (veiled) return veiled;
  const [old, next] = [before, after].map((value) => (value === undefined ? 'none' : code(value)));
  return `${code(key)}: ${old} → ${next}`;
}
