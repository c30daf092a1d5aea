import { contentsOf, digestsOf, partsOf } from '../api/described.ts';
import type { Alerting, Config, Labels } from '../domain/config.ts';
import { groupBy } from '../domain/group.ts';
import { isCandidate, named, ownersOf, policyOf } from '../domain/policy.ts';
import { alertsOnSilence } from '../domain/series.ts';
import { newWatch, step } from '../domain/watch.ts';
import { removals } from '../ledger/actions.ts';
import type { Present } from '../remote/present.ts';
import { previewNames } from '../runtime/names.ts';
import type { Story } from '../store/incidents.ts';
import { type Change, changesOf } from './plan-changes.ts';

export interface Affected {
  id: string;
  name: string;
  labels: Labels;
  reason: string;
  /**
   * The first three follow from the deploy alone. The others depend on the next windows: `rejudged` under new settings,
   * `requeried` closes as removed unless the new query returns its series, and `foreseen` is open under a candidate
   * that is being promoted, but not under its rule.
   */
  effect: 'removed' | 'announced' | 'kept' | 'rejudged' | 'requeried' | 'foreseen';
  /** What the deploy alone would send. */
  messages: { type: string; destination: string }[];
}

export interface Plan {
  deployment: string;
  paused: boolean;
  changes: Change[];
  going_live: string[];
  going_shadow: string[];
  incidents: Affected[];
  warnings: Warning[];
}

export interface Warning {
  type: 'other_deployment' | 'same_version' | 'unmarked_rename' | 'stranded';
  kind: string;
  name: string;
  /** The deployment's name, the version, the former name, or how many incidents and messages are left unfinished. */
  detail: string;
}

/** What serving `written` in place of what is deployed would do. */
export async function planOf(written: Config, present: Present): Promise<Plan> {
  const { deployed, paused } = present;
  const config = previewNames(written, deployed.names);
  const before: Config = { ...config, ...deployed, maintenance: Object.values(deployed.maintenance) };
  const changes = changesOf(deployed, { ...config, ...contentsOf(partsOf(config)), digests: digestsOf(config) });

  const pairs = (['rule', 'job', 'feed'] as const).flatMap((kind) =>
    Object.values<Alerting>(config[`${kind}s`]).map((next) => {
      return { kind, next, old: policyOf(before, { kind, key: next.key }) };
    }),
  );
  const moving = (to: string, fresh: boolean): string[] =>
    pairs.filter(({ old, next }) => next.mode === to && (old ? old.mode !== to : fresh)).map(({ next }) => next.name);
  const unversioned = pairs
    .filter(({ kind, old, next }) => kind === 'rule' && old && old.hash !== next.hash && old.version === next.version)
    .map(({ kind, next }): Warning => ({ type: 'same_version', kind, name: next.name, detail: next.version }));
  const elsewhere: Warning = { type: 'other_deployment', kind: 'deployment', name: config.name, detail: deployed.name };
  return {
    deployment: deployed.name,
    paused,
    changes,
    going_live: moving('live', true),
    going_shadow: moving('shadow', false),
    incidents: present.open.flatMap((story) => effectOn(story, before, config, present) ?? []),
    warnings: [
      ...(config.name === deployed.name ? [] : [elsewhere]),
      ...unversioned,
      ...unmarkedRenames(changes, before, config),
      ...stranded(changes, present),
    ],
  };
}

/** Takes the step that the first tick would take, and commits nothing. */
function effectOn(
  story: Story,
  before: Config,
  config: Config,
  { deployed, mutes, open }: Present,
): Affected | undefined {
  const { id, labels, reason, slot } = story;
  const { owner } = story.watch;
  const key = owner.key.replace(/@candidate$/, '');
  const [old, next] = [before, config].map((each) => policyOf(each, { ...owner, key }));
  const about = { id, name: next?.name ?? old?.name ?? story.name, labels, reason };
  if (isCandidate(owner)) {
    const isTwin = (other: Story): boolean =>
      other.watch.owner.key === key && other.watch.id === story.watch.id && other.slot === slot;
    const promoted = next?.mode === 'live' && next.hash !== old?.hash && next.hash === policyOf(before, owner)?.hash;
    return promoted && !open.some(isTwin) ? { ...about, effect: 'foreseen', messages: [] } : undefined;
  }

  const { now } = deployed;
  const watch = { ...newWatch(story.watch, {}), open: { [slot]: story } };
  const [was, is] = [before, config].map((each) => (owner.kind === 'rule' ? ownersOf(each).rules.get(key) : undefined));
  const ends = !next || (is && slot === 'silence' && !alertsOnSilence(is));
  const change = { state: {}, observations: ends ? removals(watch, now) : [] };
  const messages = step(watch, change, { config, now, mutes, lateAfter: 0, urlOf: () => '' })
    .messages.filter(({ type }) => type !== 'reminder')
    .map(({ type, destination }) => ({ type, destination }));
  const edited = old?.hash !== next?.hash && (was?.source === is?.source ? 'rejudged' : 'requeried');
  const effect = ends ? 'removed' : messages.length > 0 ? 'announced' : edited || (old?.name !== next?.name && 'kept');
  return effect ? { ...about, effect, messages } : undefined;
}

/** One that leaves, and the only newcomer with the same settings. */
function unmarkedRenames(changes: Change[], before: Config, config: Config): Warning[] {
  return (['rule', 'job'] as const).flatMap((kind) => {
    const byHash = (action: string, side: Config): Map<string | undefined, Change[]> =>
      groupBy(
        changes.filter((change) => change.kind === kind && change.action === action),
        ({ name }) => named<Alerting>(side[`${kind}s`], name)?.hash,
      );
    const added = byHash('add', config);
    return [...byHash('remove', before)].flatMap(([hash, [gone, ...others]]): Warning | [] => {
      const [newcomer, ...more] = added.get(hash) ?? [];
      if (!gone || !newcomer || others.length + more.length > 0) return [];
      return { type: 'unmarked_rename', kind, name: newcomer.name, detail: gone.name };
    });
  });
}

/** A destination that is gone cannot be told of an ending. */
function stranded(changes: Change[], { open, waiting }: Present): Warning[] {
  return changes
    .filter(({ kind, action }) => kind === 'destination' && action === 'remove')
    .flatMap(({ kind, name }): Warning | [] => {
      const [told, queued] = [open.filter((story) => story.told.includes(name)).length, named(waiting, name) ?? 0];
      const detail = `open incidents: ${told}, waiting messages: ${queued}`;
      return told + queued > 0 ? { type: 'stranded', kind, name, detail } : [];
    });
}
