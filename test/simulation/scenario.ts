import type { Random } from './random.ts';
import { MINUTE, minute, SECOND } from './timeline.ts';

/**
 * What a seed's world is like, drawn before anything runs. A series is a string with a letter for each minute's
 * window: `h` healthy, `b` breach, `c` critical, `i` idle, `n` no sample.
 */

export const DESTINATIONS = ['hook', 'chat'];
const CALM_MINUTES = 4;
export const JOB = { period: 2, grace: 30 * SECOND, maxRuntime: 50 * SECOND };

const RUNS = {
  succeeded: ['success'],
  started: ['start', 'success'],
  failed: ['fail'],
  retried: ['fail', 'success'],
  empty: ['empty'],
  missing: [],
  hung: ['start'],
};

export const during = (span, time: number, margin = 0): boolean =>
  span !== undefined && time >= span.from - margin && time < span.to + margin;

export function drawScenario(random: Random) {
  const long = random.chance(0.3);
  const storm = long ? 11 : 4;
  const end = storm + CALM_MINUTES;
  const moment = () => random.between(minute(0.5), minute(storm - 0.1));
  const span = (chance: number, longest: number) => {
    const from = moment();
    const to = Math.min(from + random.between(15 * SECOND, longest * MINUTE), minute(storm));
    return random.chance(chance) ? { from, to } : undefined;
  };
  const names = (prefix: string, least: number, most: number) =>
    Array.from({ length: random.between(least, most) }, (_, n) => `${prefix}${n}`);

  const pause = span(0.35, 3);
  if (pause && random.chance(0.3)) pause.to = minute(end + 0.9);
  const rules = names('rule', 1, 2).map((name) => drawRule(random, name, storm, end));
  const jobs = names('job', 0, 1).map((name) => ({
    name,
    notify: drawRoutes(random),
    runs: Array.from({ length: Math.floor(end / JOB.period) }, (_, n) => ({
      expectedAt: minute((n + 1) * JOB.period),
      steps: RUNS[random.pick(Object.keys(RUNS))],
    })).filter(({ expectedAt }) => expectedAt < minute(end)),
  }));
  const owners = [...rules, ...jobs];
  const provider = span(0.4, 4);
  const lost = provider && random.chance(0.25);
  return {
    storm,
    end,
    rules,
    jobs,
    roughness: random.pick([1, 2, 3, 4]),
    /** The longest that an ordinary call takes. Slow calls make more things overlap. */
    latency: random.pick([20, 200, 600]),
    /** As in `serve`, where invocations overlap within one process. */
    shared: random.chance(0.25),
    /** A rule whose adapter throws, or never answers and ignores its signal. */
    badRule: random.chance(0.15) ? random.pick(['throws', 'hangs']) : undefined,
    /** No tick or sweep comes. */
    downtime: long ? { from: minute(random.between(1, 2)), to: minute(random.between(8, 10)) } : undefined,
    provider: provider && {
      from: provider.from,
      to: lost ? Number.POSITIVE_INFINITY : provider.to,
      kind: random.pick(lost ? ['down', 'hangs'] : ['down', 'hangs', 'partial']),
    },
    receiver: random.chance(0.4) && {
      name: random.pick(DESTINATIONS),
      from: long ? minute(0) : moment(),
      to: random.chance(0.15) ? Number.POSITIVE_INFINITY : minute(storm),
      kind: random.pick(['refuses', 'hangs']),
    },
    pause,
    switchUnreadable: span(0.15, 2),
    mute: ((when) => when && { ...when, owner: random.pick(owners).name, lifted: random.chance(0.5) })(span(0.35, 3)),
    deploys: names('', 0, 2)
      .map(() => ({
        at: moment(),
        change: random.pick(['edit', 'reroute', 'shadow', 'remove', 'rollback', 'shards']),
        owner: random.pick(owners).name,
      }))
      .sort((a, b) => a.at - b.at),
    actions: names('', 0, 3).map(() => ({
      at: moment(),
      kind: random.pick(['ack', 'resolve', 'retry', 'retry', 'newer', 'newer', 'damage']),
    })),
  };
}

function drawRoutes(random: Random): string[] {
  return random.pick([['hook'], ['hook'], ['chat'], DESTINATIONS]);
}

function drawRule(random: Random, name: string, storm: number, end: number) {
  const kind = random.pick(['threshold', 'threshold', 'failures', 'expression']);
  const letters = { threshold: 'hhhbbcn', failures: 'hhhbbcni', expression: 'hb' }[kind];
  const blank = kind !== 'expression' && random.chance(0.25) ? random.between(1, storm) : Number.POSITIVE_INFINITY;
  const blankFor = random.pick([2, 3, end]);
  // A few rules are wide enough to make a digest.
  const series = [...'abcdefgh'].slice(0, random.chance(0.04) ? 8 : random.between(1, 2)).map((label) => {
    const fate = random.pick(kind === 'expression' ? 'hb' : 'hhbbn');
    let windows = random.pick('hb');
    for (let at = 1; at <= end + 1; at++) {
      const drawn = at > storm ? fate : random.chance(0.3) ? windows.at(-1) : random.pick(letters);
      windows += at >= blank && at < blank + blankFor && (at <= storm || blankFor === end) ? 'n' : drawn;
    }
    return { label, windows, late: kind !== 'expression' && random.chance(0.2) ? random.between(1, storm) : undefined };
  });
  const fireAfter = random.pick([1, 1, 2]);
  return {
    name,
    kind,
    series,
    fireAfter,
    within: fireAfter > 1 ? random.between(2, 3) : 1,
    recoverAfter: random.pick([1, 1, 2]),
    reminds: random.chance(0.15),
    notify: drawRoutes(random),
    /** A window that the provider always flags as partial, and in which all looks healthy. */
    partial: random.chance(0.25) ? random.between(1, storm) : undefined,
  };
}

export const FIRST_RELEASE = { edited: [], rerouted: [], shadow: [], removed: [], shards: 1 };

/** The release that a deploy makes of the present one. */
export function nextRelease(present, previous, { change, owner }) {
  if (change === 'rollback') return previous;
  if (change === 'shards') return { ...present, shards: (present.shards % 3) + 1 };
  const list = { edit: 'edited', reroute: 'rerouted', shadow: 'shadow', remove: 'removed' }[change];
  return { ...present, [list]: [...present[list], owner] };
}

export function routesIn(release, { name, notify }): string[] {
  if (release.shadow.includes(name) || release.removed.includes(name)) return [];
  return release.rerouted.includes(name) ? [notify[0] === 'hook' ? 'chat' : 'hook'] : notify;
}

/** The release as a user would write it. An edit changes a rule's hash, and none of its verdicts. */
export function configOf(scenario, release) {
  const section = (owners, settingsOf) =>
    Object.fromEntries(
      owners
        .filter(({ name }) => !release.removed.includes(name))
        .map((owner) => {
          const routes = routesIn(release, owner);
          const routing = routes.length > 0 ? { notify: routes } : { mode: 'shadow' };
          return [owner.name, { ...settingsOf(owner, release.edited.includes(owner.name)), ...routing }];
        }),
    );
  const common = { provider: 'metrics', window: '1m', error_after: 2 };
  const rules = section(scenario.rules, ({ name, kind, fireAfter, within, recoverAfter, reminds }, edited) => {
    const limit = edited ? 20 : 10;
    const counted = { counts: 'attempts', absent_failures: 'zero', min_attempts: 20 };
    const own = {
      threshold: { query: name, above: limit, critical: { above: 100 } },
      failures: { attempted: name, failed: name, ...counted, min_failures: limit, critical: { min_failures: 100 } },
      expression: { query: name, severity: edited ? 'critical' : 'warning' },
    }[kind];
    const counts = { fire_after: fireAfter, within, recover_after: recoverAfter };
    return { ...common, kind, ...own, ...counts, ...(reminds && { remind_every: '2m' }) };
  });
  if (scenario.badRule) rules.bad = { ...common, kind: 'threshold', query: 'bad', above: 1 };
  const jobs = section(scenario.jobs, (_, edited) => ({
    schedule: `*/${JOB.period} * * * *`,
    grace: `${JOB.grace / SECOND}s`,
    max_runtime: `${JOB.maxRuntime / SECOND}s`,
    min_results: edited ? 2 : 1,
  }));
  const destinations = Object.fromEntries(DESTINATIONS.map((name) => [name, { type: name }]));
  const providers = { metrics: { type: 'metrics' } };
  return { name: 'simulated', mode: 'live', notify: ['hook'], providers, destinations, rules, jobs };
}
