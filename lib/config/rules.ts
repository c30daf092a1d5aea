import type { Query, Rule } from '../domain/config.ts';
import { DAY, formatDuration, MINUTE } from '../domain/time.ts';
import type { Provider } from '../providers/provider.ts';
import { fingerprint, resolveAlerting, type Scope, unique } from './alerting.ts';
import { resolveCondition, resolveCritical } from './condition.ts';
import { checkNames, need, read, readFields } from './read.ts';
import { candidateSchema, KIND_KEYS, type RuleFields, ruleSchema } from './rule-schema.ts';
import type { Setting } from './setting.ts';
import { listOf } from './words.ts';

const QUERY_KEYS = ['query', 'attempted', 'failed'];

/** For each kind, the keys that belong to the others. */
const FOREIGN_KEYS = new Map(
  Object.entries(KIND_KEYS).map(([kind, own]) => [
    kind,
    unique(Object.values(KIND_KEYS).flat()).filter((key) => !own.includes(key)),
  ]),
);

export function resolveRule(name: string, own: Setting, defaults: Setting, scope: Scope): Rule {
  const before = own.findings.reports;
  const setting = inherit(own, defaults, scope);
  const rule = build(name, setting, scope);
  const candidate = own.at('candidate');
  // A candidate inherits the rule's mistakes, and would report them again.
  if (!candidate.given || own.findings.reports > before) return rule;

  need(candidateSchema, candidate, 'version');
  if (readFields(candidateSchema, candidate).version === rule.version) {
    candidate.at('version').error(`must differ from the rule's own version, ${rule.version}`);
  }
  const replaced = QUERY_KEYS.filter((key) => candidate.at(key).given);
  const changed = inherit(candidate, setting.without('candidate', ...replaced), scope);
  const trial = build(name, changed.without('mode'), { ...scope, mode: 'shadow' });
  return { ...rule, candidate: { ...trial, key: `${name}@candidate` } };
}

/** Lays a rule over its defaults, passing over those that do not apply to its kind or its provider. */
function inherit(own: Setting, defaults: Setting, scope: Scope): Setting {
  if (!defaults.given) return own;
  const either = (key: string): string => own.at(key).text || defaults.at(key).text;
  const foreign = FOREIGN_KEYS.get(either('kind').trim().toLowerCase()) ?? [];
  const takesQueries = scope.providers.get(either('provider'))?.query !== undefined;
  const opposite = own.at('above').given ? ['below'] : own.at('below').given ? ['above'] : [];
  const passed = [...foreign, ...opposite, ...(takesQueries ? [] : [...QUERY_KEYS, 'absent_failures'])];

  const critical = defaults.at('critical').without(...passed);
  const base = defaults.without(...passed, 'critical');
  // A default that only says whom to tell of critical incidents is for the rules that say when they are.
  const applies = own.at('critical').given || critical.without('notify').entries().length > 0;
  return own.over(applies ? base.with({ ...(base.value as object), critical: critical.value }) : base);
}

function build(name: string, setting: Setting, scope: Scope): Rule {
  const fields = readFields(ruleSchema, setting);
  const { kind } = fields;
  need(ruleSchema, setting, 'kind', 'provider');
  if (kind) checkKind(kind, setting);
  checkNames(setting.at('provider'), 'provider', scope.providers);
  const provider = scope.providers.get(fields.provider ?? '');
  const queries = provider && kind ? resolveQueries(fields, setting, provider) : {};
  const by = fields.by && unique(fields.by);
  const source = fingerprint([fields.provider, queries, by?.toSorted()]);

  const condition = resolveCondition(provider?.query ? fields : { ...fields, absent_failures: 'no_data' }, setting);
  const critical = resolveCritical(fields, condition, setting.at('critical'));
  const deciding = {
    source,
    ...resolveTiming(fields, setting, provider),
    ...resolveCounts(fields, setting),
    maxSeries: fields.max_series ?? 1000,
    condition,
    noData: kind === 'expression' ? 'healthy' : (fields.no_data ?? 'alert'),
    forgetAfter: fields.forget_after ?? DAY,
    expect: resolveExpected(fields, setting.at('expect')),
  } as const;
  return {
    ...resolveAlerting(name, fields, setting, scope),
    hash: fingerprint([deciding, critical?.condition, critical?.fireAfter]),
    provider: fields.provider ?? '',
    queries,
    by,
    ...deciding,
    critical,
  };
}

function checkKind(kind: string, setting: Setting): void {
  if (kind !== 'expression') need(ruleSchema, setting, 'window');
  for (const holder of [setting, setting.at('critical')]) {
    for (const key of FOREIGN_KEYS.get(kind) ?? []) {
      if (!holder.holds(key)) continue;
      const kinds = Object.entries(KIND_KEYS).flatMap(([other, keys]) => (keys.includes(key) ? [other] : []));
      holder.at(key).error(`is for ${listOf(kinds, 'and')} rules, and this one's kind is ${kind}; remove it`);
    }
  }
}

function resolveQueries(fields: RuleFields, setting: Setting, { query, type }: Provider): Rule['queries'] {
  const keys = fields.kind === 'failures' ? (['attempted', 'failed'] as const) : (['query'] as const);
  if (!query) {
    const why = `a provider of type ${type} takes no queries`;
    for (const key of keys) if (setting.holds(key)) setting.at(key).error(`${why}; remove it`);
    if (fields.absent_failures === 'zero') setting.at('absent_failures').warn(`has no effect, since ${why}; remove it`);
    return {};
  }
  need(ruleSchema, setting, ...keys);
  if (fields.kind === 'failures') need(ruleSchema, setting, 'absent_failures');
  const alternatives = (key: 'query' | 'attempted' | 'failed'): Query[] =>
    fields[key] === undefined
      ? []
      : setting
          .at(key)
          .items()
          .map((item) => read(query, item) ?? '');
  return Object.fromEntries(keys.map((key) => [key === 'query' ? 'value' : key, alternatives(key)]));
}

function resolveTiming(
  fields: RuleFields,
  setting: Setting,
  provider?: Provider,
): Pick<Rule, 'window' | 'every' | 'settle'> {
  const resolution = provider?.resolution ?? 1;
  for (const key of ['window', 'every'] as const) {
    if ((fields[key] ?? 0) % resolution === 0) continue;
    setting
      .at(key)
      .error(`must be a multiple of ${formatDuration(resolution)} for a provider of type ${provider?.type}`);
  }
  const window = fields.window ?? MINUTE;
  return { window, every: fields.every ?? window, settle: fields.settle ?? provider?.settle ?? MINUTE };
}

function resolveCounts(
  fields: RuleFields,
  setting: Setting,
): Pick<Rule, 'fireAfter' | 'within' | 'recoverAfter' | 'noDataAfter' | 'errorAfter'> {
  const fireAfter = fields.fire_after ?? 1;
  const within = fields.within ?? fireAfter;
  if (within < fireAfter)
    setting.at('within').error(`must be at least fire_after, ${fireAfter}, or the rule could never fire`);
  return {
    fireAfter,
    within,
    recoverAfter: fields.recover_after ?? 1,
    noDataAfter: fields.no_data_after ?? 2,
    errorAfter: fields.error_after ?? 3,
  };
}

function resolveExpected({ expect = [], by }: RuleFields, setting: Setting): Rule['expect'] {
  const items = setting.items();
  for (const [index, labels] of expect.entries()) {
    if (by && unique(by).sort().join() !== Object.keys(labels).sort().join()) {
      items[index]?.error(`can never match a series; give exactly the labels in by: [${by.join(', ')}]`);
    }
  }
  return expect;
}
