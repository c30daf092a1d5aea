import type { Contents, Described } from '../api/described.ts';
import {
  type Difference,
  differencesOf,
  type Written,
  writtenAlerting,
  writtenFeed,
  writtenJob,
  writtenMaintenance,
  writtenRule,
} from '../config/written.ts';
import type { Alerting, Job, Rule } from '../domain/config.ts';
import { formatDuration } from '../domain/time.ts';

/** How two configurations differ. */

export type Shown = Contents & Pick<Described, 'name' | 'mode' | 'notify' | 'retention' | 'digests'>;

export interface Change {
  kind: string;
  name: string;
  action: 'add' | 'change' | 'remove';
  renamed_from?: string;
  /** The rule takes on its candidate's settings. */
  promoted?: boolean;
  differences: Difference[];
}

/** Rules, jobs and feeds are matched by the key of their records, so that a rename is a change. */
export function changesOf(before: Shown, after: Shown): Change[] {
  const owners = <T extends Alerting>(
    kind: string,
    of: (config: Shown) => T[],
    write: (owner: T) => Written,
  ): Change[] => {
    const entriesOf = (config: Shown): Entries =>
      new Map(of(config).map((each) => [each.key, [each.name, write(each)]]));
    return changesIn(kind, entriesOf(before), entriesOf(after));
  };
  const others = <T>(
    kind: string,
    of: (config: Shown) => Record<string, T>,
    write: (value: T) => Written,
  ): Change[] => {
    const entriesOf = (config: Shown): Entries =>
      new Map(Object.entries(of(config)).map(([name, value]) => [name, [name, write(value)]]));
    return changesIn(kind, entriesOf(before), entriesOf(after));
  };

  const rules = owners(
    'rule',
    ({ rules }) => Object.values(rules),
    (rule) => ({ ...writtenRule(rule), ...writtenAlerting(rule) }),
  );
  for (const change of rules) {
    const [old, next] = [before.rules[change.renamed_from ?? change.name], after.rules[change.name]];
    if (old?.candidate && old.candidate.hash === next?.hash && old.hash !== next.hash) change.promoted = true;
  }
  const promoted = new Set(rules.filter((each) => each.promoted).map((each) => each.renamed_from ?? each.name));
  const candidates = owners(
    'candidate',
    ({ rules }) => Object.values(rules).flatMap(({ candidate }) => candidate ?? []),
    writtenRule,
  );
  for (const change of candidates.filter(({ action }) => action === 'add')) {
    const rule = after.rules[change.name] as Rule;
    change.differences = differencesOf(writtenRule(rule), writtenRule(rule.candidate as Rule));
  }
  const job = (each: Job): Written => ({
    ...writtenJob(each),
    ...writtenAlerting(each),
    ping_id_sha256: each.pingIdSha256?.slice(0, 8),
  });
  const changes = [
    ...others('deployment', (config) => ({ [after.name]: config }), topOf),
    ...rules,
    ...candidates.filter(({ action, name }) => action !== 'remove' || !promoted.has(name)),
    ...owners('job', ({ jobs }) => Object.values(jobs), job),
    ...owners(
      'feed',
      ({ feeds }) => Object.values(feeds),
      (feed) => ({ ...writtenFeed(feed), ...writtenAlerting(feed), settings: feed.url }),
    ),
    ...others(
      'provider',
      ({ providers }) => providers,
      (provider) => ({ ...provider }),
    ),
    ...others(
      'destination',
      ({ destinations }) => destinations,
      ({ minSeverity, ...rest }) => ({ ...rest, min_severity: minSeverity }),
    ),
    ...others(
      'calendar',
      ({ calendars }) => calendars,
      (dates) => Object.fromEntries(dates.map((date) => [date, 'day off'])),
    ),
    ...others('maintenance', ({ maintenance }) => maintenance, writtenMaintenance),
  ];
  return withoutInherited(changes);
}

/** A change of the deployment's `mode` or `notify` is said once, and not again for all that follows it. */
function withoutInherited(changes: Change[]): Change[] {
  const top = changes.find(({ kind }) => kind === 'deployment');
  const said = new Set(top?.differences.map((each) => JSON.stringify(each)));
  return changes.flatMap((change) => {
    if (change === top || change.action !== 'change') return change;
    const differences = change.differences.filter((each) => !said.has(JSON.stringify(each)));
    return differences.length > 0 || change.renamed_from ? { ...change, differences } : [];
  });
}

function topOf({ name, mode, notify, retention, digests }: Shown): Written {
  return { name, mode, notify, retention: formatDuration(retention), ...digests };
}

type Entries = Map<string, [name: string, written: Written]>;

function changesIn(kind: string, before: Entries, after: Entries): Change[] {
  const kept = [...after].flatMap(([key, [name, written]]): Change | [] => {
    const old = before.get(key);
    if (!old) return { kind, name, action: 'add', differences: [] };
    const differences = differencesOf(old[1], written);
    if (old[0] !== name) return { kind, name, action: 'change', renamed_from: old[0], differences };
    return differences.length > 0 ? { kind, name, action: 'change', differences } : [];
  });
  const gone = [...before].filter(([key]) => !after.has(key));
  return [...kept, ...gone.map(([, [name]]): Change => ({ kind, name, action: 'remove', differences: [] }))];
}
