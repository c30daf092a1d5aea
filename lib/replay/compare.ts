import type { Rule } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { groupBy } from '../domain/group.ts';
import { named } from '../domain/policy.ts';
import { type Api, readDecisions, readDeployed } from '../remote/reads.ts';
import type { Shelf } from '../store/incidents.ts';
import { type Comparison, compareSides, type Side } from './disagreements.ts';
import type { Period } from './period.ts';

export interface Compared extends Comparison {
  rules: [Rule, Rule];
}

export interface Report {
  /** What the two sides are called. */
  titles: [string, string];
  against: boolean;
  rules: Compared[];
  /** The rules that only one of two deployments has. */
  alone: [string[], string[]];
  agreed: boolean;
}

/** Each rule with its candidate or, given `other`, with the rule of that name there. */
export async function compare(
  api: Api,
  other: Api | undefined,
  periodAt: (now: number) => Period,
  only?: string,
): Promise<Report> {
  const here = await readDeployed(api);
  const there = other ? await readDeployed(other) : here;
  const period = periodAt(here.now);
  const sidesIn = async (source: Api, { judged }: typeof here, shelves: Shelf[]): Promise<(rule: Rule) => Side> => {
    const stories = await readDecisions(source, shelves, period.from);
    const owned = groupBy(stories, ({ watch }) => `${watch.owner.kind} ${watch.owner.key}`);
    return (rule) => ({ rule, judged: named(judged, rule.key), stories: owned.get(`rule ${rule.key}`) ?? [] });
  };
  const [ours, theirs] = await Promise.all([
    sidesIn(api, here, ['open', 'resolved']),
    sidesIn(other ?? api, there, other ? ['open', 'resolved'] : ['candidate']),
  ]);

  const renamed = new Map(Object.values(there.rules).map((rule) => [rule.renamedFrom, rule]));
  const partnerOf = (rule: Rule): Rule | undefined =>
    other ? (named(there.rules, rule.name) ?? renamed.get(rule.name)) : rule.candidate;
  const chosen = (all: Record<string, Rule>): Rule[] => Object.values(all).filter(({ name }) => !only || name === only);
  const pairs = chosen(here.rules).map((rule) => [rule, partnerOf(rule)] as const);
  if (only && pairs.length === 0)
    throw new InputError(`${here.name} has no rule "${only}"; "tocsin status --all" lists them`);

  const rules = pairs.flatMap(([rule, partner]) => (partner ? comparedOf(ours(rule), theirs(partner), period) : []));
  const matched = new Set(pairs.map(([, partner]) => partner));
  const namesOf = (all: Rule[]): string[] => (other ? all.map(({ name }) => name) : []);
  const alone: Report['alone'] = [
    namesOf(pairs.flatMap(([rule, partner]) => (partner ? [] : rule))),
    namesOf(chosen(there.rules).filter((rule) => !matched.has(rule))),
  ];
  const titles: Report['titles'] = other ? [here.name, there.name] : ['active', 'candidate'];
  if (titles[0] === titles[1]) titles[1] = 'other';
  return {
    titles,
    against: !!other,
    rules,
    alone,
    agreed: rules.length > 0 && alone.flat().length === 0 && rules.every(agrees),
  };
}

function comparedOf(ours: Side, theirs: Side, period: Period): Compared {
  return { rules: [ours.rule, theirs.rule], ...compareSides([ours, theirs], period) };
}

function agrees({ period, disagreements, faults }: Compared): boolean {
  return period !== undefined && disagreements.length === 0 && !faults.some(Boolean);
}
