import type { Condition, Rule } from '../domain/config.ts';
import { unique } from './alerting.ts';
import { need } from './read.ts';
import { type RuleFields, ruleSchema } from './rule-schema.ts';
import type { Setting } from './setting.ts';

/** Where a required value is absent, that has been reported, and the stand-in here is never used. */
export function resolveCondition(fields: RuleFields, setting: Setting): Condition {
  if (fields.kind === 'failures') return failures(fields, setting);
  return fields.kind === 'threshold' ? threshold(fields, setting) : { kind: 'expression' };
}

function failures(fields: RuleFields, setting: Setting): Condition {
  need(ruleSchema, setting, 'counts');
  if (!setting.at('min_failures').given && !setting.at('min_ratio').given) {
    setting.error('nothing says when it breaches; add min_failures, min_ratio or both');
  }
  return {
    kind: 'failures',
    counts: fields.counts ?? 'attempts',
    minAttempts: fields.min_attempts ?? 1,
    minFailures: fields.min_failures,
    minRatio: fields.min_ratio,
    absentFailures: fields.absent_failures ?? 'no_data',
  };
}

function threshold(fields: RuleFields, setting: Setting): Condition {
  const [above, below] = [setting.at('above'), setting.at('below')];
  if (above.given && below.given) below.error('cannot be used with above; write one rule for each');
  if (!above.given && !below.given) setting.error('nothing says when it breaches; add above or below');
  const direction = above.given ? 'above' : 'below';
  const limit = fields[direction] ?? Number.NaN;
  const clearAt = fields.clear_at ?? limit;
  if (direction === 'above' ? clearAt > limit : clearAt < limit) {
    const bound = direction === 'above' ? 'at most' : 'at least';
    setting.at('clear_at').error(`must be on the healthy side of ${direction}: ${bound} ${limit}`);
  }
  return { kind: 'threshold', direction, limit, clearAt };
}

const STRICTER_KEYS = ['min_failures', 'min_ratio', 'min_attempts', 'above', 'below'] as const;

export function resolveCritical(fields: RuleFields, condition: Condition, setting: Setting): Rule['critical'] {
  const { critical } = fields;
  if (!critical) return undefined;
  const fireAfter = critical.fire_after ?? 1;
  const own = { min_attempts: 1, min_failures: 0, min_ratio: 0, ...fields };
  const before = setting.findings.reports;
  let stricter = fireAfter > (fields.fire_after ?? 1);
  for (const key of STRICTER_KEYS) {
    const [value, base] = [critical[key], own[key]];
    if (value === undefined) continue;
    if (base === undefined) {
      const opposite = key === 'above' ? 'below' : 'above';
      if (fields[opposite] !== undefined)
        setting.at(key).error(`the rule breaches ${opposite} its limit; write ${opposite}`);
    } else if (key === 'below' ? value > base : value < base) {
      setting.at(key).error(`must be stricter than the rule's own: ${key === 'below' ? 'less' : 'more'} than ${base}`);
    }
    stricter ||= value !== base;
  }
  if (!stricter && setting.findings.reports === before) {
    setting.error(
      'is no stricter than the rule; give a stricter value or a higher fire_after, or use severity: critical',
    );
  }
  return { condition: tighten(condition, critical), fireAfter, notify: unique(critical.notify) };
}

function tighten(condition: Condition, critical: NonNullable<RuleFields['critical']>): Condition {
  if (condition.kind === 'expression') return condition;
  if (condition.kind === 'threshold') return { ...condition, limit: critical[condition.direction] ?? condition.limit };
  return {
    ...condition,
    minAttempts: critical.min_attempts ?? condition.minAttempts,
    minFailures: critical.min_failures ?? condition.minFailures,
    minRatio: critical.min_ratio ?? condition.minRatio,
  };
}
