import type { Command } from 'commander';
import type { Rule } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { groupBy } from '../domain/group.ts';
import { named } from '../domain/policy.ts';
import { compareSides, type Side } from '../replay/compare.ts';
import type { Period } from '../replay/outcome.ts';
import type { Shelf } from '../store/incidents.ts';
import { periodOf } from './backtest-words.ts';
import { type Compared, jsonOf, printComparison, type Report } from './compare-report.ts';
import { connect, Deployment } from './deployment.ts';
import { addReadOptions, type ReadOptions } from './options.ts';
import { printJson } from './output.ts';
import { type Api, readDecisions, readDeployed } from './plan-deployed.ts';

interface Options extends ReadOptions {
  since: string;
  until?: string;
  against?: string;
  strict?: boolean;
}

const EXAMPLES = `
It compares the incidents that each side recorded as it ran, and reads no provider.
--against takes a data folder, the configuration file of a stack on AWS, or a URL with TOCSIN_AGAINST_TOKEN set.

Examples:
  tocsin compare
  tocsin compare slow-deliveries --since 24h --aws
  tocsin compare --against .tocsin-next --strict
  tocsin compare --aws --against next.yaml`;

export function define(command: Command): void {
  addReadOptions(command, EXAMPLES)
    .argument('[rule]', 'only this rule')
    .option('--since <when>', 'how far back, like 24h, or a time', '7d')
    .option('--until <when>', 'a time, or how long ago (default: now)')
    .option('--against <deployment>', "compare with another deployment's rules, not with candidates")
    .option('--strict', 'exit with 1 unless every rule was compared and agreed')
    .action(async (rule: string | undefined, options: Options) => {
      const other = options.against === undefined ? undefined : await connectOther(options.against, options);
      const report = await compare(await connect(options), other, options, rule);
      if (options.json) printJson(jsonOf(report));
      else printComparison(report);
      if (options.strict && !report.agreed) process.exitCode = 1;
    });
}

async function connectOther(against: string, { config }: Options): Promise<Api> {
  if (/^https?:\/\//i.test(against)) {
    const token = process.env.TOCSIN_AGAINST_TOKEN;
    if (!token) throw new InputError('set TOCSIN_AGAINST_TOKEN to the read token that "tocsin keys" prints there');
    return new Deployment(undefined, undefined, { url: against, token });
  }
  return connect(/\.(ya?ml|json)$/i.test(against) ? { config: against, aws: true } : { config, data: against });
}

/** Each rule with its candidate or, given `other`, with the rule of that name there. */
export async function compare(
  api: Api,
  other: Api | undefined,
  when: Pick<Options, 'since' | 'until'>,
  only?: string,
): Promise<Report> {
  const here = await readDeployed(api);
  const there = other ? await readDeployed(other) : here;
  const period = periodOf(when, here.now);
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
