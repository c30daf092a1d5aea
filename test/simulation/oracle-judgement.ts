import { SKEW } from './fleet.ts';
import { JOB } from './scenario.ts';
import { MINUTE, minute } from './timeline.ts';

/** Invariants 1 to 4: the ledger's transitions, against what the data and the check-ins call for. */

const isBad = (letter: string) => letter === 'b' || letter === 'c';
const reports = ({ windows }, at: number) => windows[at] !== 'n';
const isOpen = (ledger, subject: string) => ledger.about(subject).some(({ state }) => state === 'open');

/** The windows that open and resolve each episode of a series, like `2-4` or, still open, `7-`. */
function episodesOf({ fireAfter, within, recoverAfter, partial }, windows: string): string[] {
  const episodes = [];
  let [counted, open] = [[], false];
  for (const [at, letter] of [...windows].entries()) {
    if (at === partial || letter === 'n' || letter === 'i') continue;
    counted.push(isBad(letter));
    if (!open && isBad(letter) && counted.slice(-within).filter(Boolean).length >= fireAfter) {
      episodes.push(`${at}-`);
      open = true;
    } else if (open && !counted.slice(-recoverAfter).includes(true)) {
      episodes.push(episodes.pop() + at);
      [counted, open] = [[], false];
    }
  }
  return episodes;
}

/** Whether nothing but data has had a say in what became of this rule or job. */
function isUndisturbed({ ledger, releases }, { name }): boolean {
  const byHand = [...ledger.incidents.values()].some(
    ({ owner, resolution }) => owner === name && resolution === 'manual',
  );
  return !byHand && !releases.some(({ removed }) => removed.includes(name));
}

export function checkJudgements(world): void {
  const { timeline, scenario, ledger, releases, logs } = world;
  for (const incident of ledger.incidents.values()) {
    for (const transition of incident.transitions) checkEvidence(world, incident, transition);
  }
  const damaged = [...ledger.damaged.values()].map(({ owner }) => owner);
  for (const owner of [...scenario.rules, ...scenario.jobs].filter(({ name }) => !damaged.includes(name))) {
    const open = [...ledger.incidents.values()].filter((each) => each.owner === owner.name && each.state === 'open');
    if (releases.at(-1).removed.includes(owner.name))
      timeline.check(2, open.length === 0, `${owner.name} was removed, and still has an incident`);
    else if (owner.runs) checkJob(world, owner);
    else checkRule(world, owner);
  }
  for (const [name, { owner }] of ledger.damaged) {
    const isRead = owner && !releases.some(({ removed }) => removed.includes(owner));
    timeline.check(8, !isRead || logs.some((line) => line.includes(name)), `${name} is damaged, and nobody said so`);
  }

  const lost = scenario.provider?.to === Number.POSITIVE_INFINITY;
  const served = scenario.rules.filter(({ name }) => !releases.at(-1).removed.includes(name));
  if (served.length === 0) return;
  const down = isOpen(ledger, 'metrics provider_down');
  timeline.check(3, down === lost, `the provider is ${lost ? 'down with no incident' : 'up, and said to be down'}`);
  for (const { name } of served) {
    const own = ledger.about(`${name} query_error`).filter(({ state }) => state === 'open');
    const again = own.some(({ firstSeen }) => !lost || firstSeen > scenario.provider.from + 2 * MINUTE);
    timeline.check(3, !again, `${name} has a query_error that is not its own`);
  }
  if (scenario.badRule && !lost) timeline.check(3, isOpen(ledger, 'bad query_error'), 'a bad rule has no incident');
}

/** No false page and no false all-clear: each transition rests on something that happened. */
function checkEvidence({ timeline, scenario, checkIns, resolves }, incident, transition) {
  const { id, owner, label, about } = incident;
  const { type, resolution, reason, window, evidence, release, late, at } = transition;
  const rule = scenario.rules.find(({ name }) => name === owner);
  const series = rule?.series.find((each) => each.label === label);
  const founded = (invariant: number, holds: unknown) =>
    timeline.check(
      invariant,
      holds,
      `nothing calls for ${id} (${incident.subject}) to be ${type}: ${resolution ?? reason}`,
    );
  if (resolution === 'manual') return founded(2, resolves.includes(id));
  if (resolution && resolution !== 'recovered') {
    const orphaned = about === 'provider_down' && release.removed.length > 0;
    return founded(2, resolution === 'removed' && (orphaned || release.removed.includes(owner)));
  }
  if (window !== undefined) {
    timeline.check(4, late === at - minute(window) > 5 * MINUTE, `${id} is wrongly marked as late or as on time`);
    founded(2, window !== rule?.partial);
  }
  if (about === 'breach')
    founded(resolution ? 2 : 1, resolution ? series.windows[window] === 'h' : isBad(series.windows[window]));
  if (about === 'no_data' && rule) {
    const concerned = series ? [series] : rule.series;
    const silent = concerned.every((each) => !reports(each, window) || (!resolution && each.late === window));
    founded(resolution ? 2 : 3, resolution ? !silent : silent);
    if (series && !resolution)
      founded(
        3,
        rule.series.some((other) => other !== series && reports(other, window)),
      );
  }
  if (about === 'provider_down' && resolution && scenario.provider?.to === Number.POSITIVE_INFINITY)
    founded(2, incident.firstSeen < scenario.provider.from + MINUTE);
  if (about !== 'runs') return;
  const own = checkIns.filter(
    ({ job, expectedAt }) => job === owner && expectedAt === Date.parse(evidence.expected_at),
  );
  const sent = (step: string) => own.some((each) => each.step === step);
  const deadline = Date.parse(evidence.deadline) - SKEW;
  const grounds = {
    recovered: sent('success'),
    failed: sent('fail'),
    empty: sent('empty'),
    timed_out: sent('start'),
    missing: !own.some(({ acknowledgedAt }) => acknowledgedAt < deadline),
  };
  founded(resolution ? 2 : 1, grounds[resolution ?? reason]);
}

function checkRule(world, rule): void {
  const { timeline, scenario, ledger, releases } = world;
  const { name, series, partial } = rule;
  const lost = scenario.provider?.to === Number.POSITIVE_INFINITY;
  if (lost || !isUndisturbed(world, rule)) {
    // Whatever came before, the calm alone is long enough to settle each series.
    for (const { label, windows } of lost ? [] : series.filter((each) => reports(each, scenario.end))) {
      const open = isOpen(ledger, `${name} ${label} breach`);
      timeline.check(4, open === isBad(windows[scenario.end]), `${name} ${label} ended ${open ? 'open' : 'closed'}`);
    }
    return;
  }
  const gaps = ledger.gaps.filter((gap) => gap.rule === name);
  const recorded =
    partial === undefined || gaps.some(({ from, to }) => from <= minute(partial) && minute(partial) <= to);
  timeline.check(4, recorded, `window ${partial} of ${name} could not be had, and is no gap`);
  const skipped = gaps.some(({ from, to }) => from !== to || from !== minute(partial));
  timeline.check(4, !skipped || scenario.provider, `${name} has a gap where its provider could answer`);
  // An edit starts a rule afresh after the last window in which any series reported, even if another lands later.
  const edited = releases.some((release) => release.edited.includes(name));

  for (const each of series) {
    const subject = `${name} ${each.label} breach`;
    const found = ledger.about(subject).map(({ transitions, state }) => {
      return `${transitions[0].window}-${state === 'open' ? '' : transitions.at(-1).window}`;
    });
    const wanted = episodesOf(rule, each.windows.slice(0, scenario.end + 1));
    if (!skipped && !(edited && each.late !== undefined))
      timeline.check(4, String(found) === String(wanted), `${subject} had the episodes [${found}], not [${wanted}]`);
    if (!series.some((other) => reports(other, scenario.end))) continue;
    const silent = isOpen(ledger, `${name} ${each.label} no_data`);
    timeline.check(
      3,
      silent === !reports(each, scenario.end),
      `no_data of ${name} ${each.label} is ${silent ? 'open' : 'not open'}`,
    );
  }
  const blank = !series.some((each) => reports(each, scenario.end));
  timeline.check(
    3,
    isOpen(ledger, `${name} no_data`) === blank,
    `no_data of ${name} is ${blank ? 'not open' : 'open'}`,
  );
}

function checkJob(world, job): void {
  const { timeline, ledger, checkIns, runs } = world;
  const stored = (expectedAt: number) => runs[job.name].find((run) => Date.parse(run.expected_at) === expectedAt);
  const own = checkIns.filter((each) => each.job === job.name);
  for (const { step, rid, expectedAt } of own.filter(({ acknowledgedAt }) => acknowledgedAt)) {
    const kind = step === 'empty' ? 'success' : step;
    const events = stored(expectedAt)?.events.filter((event) => event.rid === rid && event.kind === kind) ?? [];
    timeline.check(
      1,
      events.length === 1,
      `the ${step} of ${job.name} was acknowledged, and is there ${events.length} times`,
    );
  }
  if (!isUndisturbed(world, job)) return;
  const episodes = ledger.about(`${job.name} runs`);
  for (const { expectedAt, steps } of job.runs) {
    const checked = own.filter((each) => each.expectedAt === expectedAt);
    if (checked.length < steps.length || checked.some(({ acknowledgedAt }) => !acknowledgedAt)) continue;
    const wanted =
      { success: 'succeeded', fail: 'failed', empty: 'empty', start: 'timed_out' }[steps.at(-1)] ?? 'missing';
    const { status } = stored(expectedAt) ?? {};
    timeline.check(4, status === wanted, `the run of ${job.name} at ${expectedAt} is ${status}, not ${wanted}`);
    // A run that a newer success overtook before anything was known of it pages nobody.
    const prompt = checked.every(({ acknowledgedAt }) => acknowledgedAt < expectedAt + JOB.grace);
    const covers = ({ firstSeen, resolvedAt = Number.POSITIVE_INFINITY }) =>
      firstSeen < expectedAt + JOB.period * MINUTE && resolvedAt >= expectedAt;
    const paged = wanted === 'succeeded' || !prompt || episodes.some(covers);
    timeline.check(4, paged, `the ${wanted} run of ${job.name} at ${expectedAt} has no incident`);
    if (expectedAt !== job.runs.at(-1).expectedAt || !prompt) continue;
    const open = isOpen(ledger, `${job.name} runs`);
    const hungLate = episodes.at(-1)?.transitions.at(-1).reason === 'timed_out';
    timeline.check(
      2,
      open === (wanted !== 'succeeded') || (open && hungLate),
      `${job.name} ended ${open ? 'open' : 'closed'}`,
    );
  }
}
