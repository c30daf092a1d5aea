import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { loadFixture } from '../config/fixture.ts';
import type { Job } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { iso } from '../domain/time.ts';
import { type Api, eachRun, readDeployed } from '../remote/reads.ts';
import type { Story } from '../store/incidents.ts';
import { type Draft, draftOfJob, draftOfRule } from './incident-fixture.ts';
import { type Played, play } from './play.ts';
import type { RecordedRun } from './recorded-runs.ts';

export interface Exported {
  yaml: string;
  /** Whether its replay gives the transitions that were recorded. */
  faithful: boolean;
}

/** The fixture is played before it is given out, and expects what that gave. */
export async function exportFixture(api: Api, id: string): Promise<Exported> {
  const story = await api.call<Story>('GET', `/decisions/${id}`);
  const deployed = await readDeployed(api);
  const { kind, key } = story.watch.owner;
  if (kind !== 'job' && !story.watch.id.startsWith('series:'))
    throw new InputError(
      `${story.id} is about ${kind === 'rule' ? 'a query' : `a ${kind}`}; only a breach, missing data or a job's runs can be replayed`,
    );
  const rules = Object.values(deployed.rules).flatMap((rule) => [rule, rule.candidate ?? []].flat());
  const owner = (kind === 'job' ? Object.values(deployed.jobs) : rules).find((each) => each.key === key);
  if (!owner) throw new InputError(`the ${kind} ${story.name} is no longer deployed, so its settings cannot be had`);

  const draft =
    'every' in owner ? draftOfRule(owner, story) : draftOfJob(owner, story, await runsOf(api, owner, story), deployed);
  const played = await replay(render(deployed.name, draft));
  if (played.length === 0)
    throw new Error(`what is on record of ${story.id} opens no incident under the present settings of ${owner.name}`);
  const replayable = story.events.filter(
    ({ type, resolution = 'recovered' }) => type !== 'acked' && resolution === 'recovered',
  );
  const plotOf = (all: Pick<Played, 'type' | 'reason' | 'severity'>[]): string =>
    all.map(({ type, reason, severity }) => [type, reason, severity]).join();
  const faithful = plotOf(played) === plotOf(replayable);

  const remarks = [
    `From ${story.id} of ${deployed.name}, which opened at ${iso(story.firstSeen)}.`,
    ...draft.remarks,
    story.resolution &&
      story.resolution !== 'recovered' &&
      `It ends before the incident closed as ${story.resolution}.`,
    story.events.some(({ ruleHash }) => ruleHash !== owner.hash) &&
      `The ${kind} has been edited since. These are its present settings.`,
    !faithful && 'The transitions below are those of the replay, and differ from those that were recorded.',
  ];
  const expect = played.map(({ at, type, rule, job, labels, reason, severity, resolution }) => {
    const series = rule && Object.keys(labels).length > 0 ? labels : undefined;
    return { at, type, rule, job, labels: series, reason, severity, resolution: resolution ?? undefined };
  });
  const comments = remarks.flatMap((remark) => (remark ? `# ${remark}\n` : []));
  return { yaml: comments.join('') + render(deployed.name, draft) + lines('expect', expect), faithful };
}

/** From the runs that it took to open the incident, to the last that bore on it. */
async function runsOf(api: Api, job: Job, story: Story): Promise<RecordedRun[]> {
  const opening = Date.parse(story.events[0]?.evidence?.expected_at ?? '') || story.firstSeen;
  const end = story.resolvedAt ?? story.lastSeen;
  const runs: RecordedRun[] = [];
  let wanted = job.fireAfter - 1;
  for await (const run of eachRun(api, job.name)) {
    const due = Date.parse(run.expected_at);
    if (due < opening && wanted <= 0) break;
    if (due < opening && !run.excused_by && run.status !== 'unknown') wanted--;
    if (due <= end || run.events.some(({ at }) => Date.parse(at) <= end)) runs.push(run);
  }
  return runs.reverse();
}

function render(name: string, { config, start, until, timeline }: Draft): string {
  const head = { config: { name, mode: 'shadow', ...config }, start: iso(start), until: iso(until) };
  return dump(head, { lineWidth: -1, skipInvalid: true, noRefs: true }) + lines('timeline', timeline);
}

/** A list with one line for each entry. */
function lines(key: string, entries: object[]): string {
  const lineOf = (entry: object): string => `  - ${dump(entry, { flowLevel: 0, lineWidth: -1, skipInvalid: true })}`;
  return entries.length > 0 ? `${key}:\n${entries.map(lineOf).join('')}` : `${key}: []\n`;
}

/** Through a file, so that it is read exactly as `tocsin test` will read it. */
async function replay(yaml: string): Promise<Played[]> {
  const folder = await mkdtemp(join(tmpdir(), 'tocsin-export-'));
  try {
    await writeFile(join(folder, 'fixture.yaml'), yaml);
    return await play(await loadFixture(join(folder, 'fixture.yaml')));
  } finally {
    await rm(folder, { recursive: true });
  }
}
