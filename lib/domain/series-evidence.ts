import { type Batch, endOf } from './batch.ts';
import type { Labels, Rule } from './config.ts';
import type { Observation } from './incident.ts';
import type { Evidence } from './payload.ts';
import { alertsOnSilence, type Finding, type Track, WHOLE_RULE } from './series.ts';
import { formatDuration, iso } from './time.ts';
import { judge, measure } from './verdict.ts';

export function labelsOf(key: string): Labels {
  return key === WHOLE_RULE ? {} : JSON.parse(key);
}

/** A finding in words and numbers. `query` is how a person can see the window for themselves. */
export function observe(rule: Rule, batch: Batch, track: Track, finding: Finding, query: Evidence): Observation {
  const { slot, index, severity, resolution } = finding;
  const end = endOf(batch, index);
  const labels = labelsOf(track.key);
  const evidence: Evidence = {
    window_start: iso(end - rule.window),
    window_end: iso(end),
    ...samplesAt(rule, track, index),
    ...(finding.silent > 0 && { silent_windows: finding.silent }),
    ...query,
  };
  const where = Object.keys(labels).length > 0 ? ` in ${Object.values(labels).join(', ').slice(0, 200)}` : '';
  const summary = summarise(rule, finding, evidence, where);
  const common = { slot, at: end, dueAt: end + rule.settle, evidence, summary };
  if (resolution) return { ...common, resolution };
  const reason = slot === 'breach' ? 'breach' : 'no_data';
  return { ...common, reason, severity, labels, episode: end, count: finding.windows };
}

function samplesAt({ condition }: Rule, { values, attempts, presence }: Track, index: number): Evidence {
  const [value, attempted] = [values[index], attempts[index]];
  const verdict = judge(condition, value, attempted);
  if (verdict === 'no_data')
    return presence?.[index] ? {} : { verdict: condition.kind === 'expression' ? 'healthy' : verdict };
  if (condition.kind === 'failures') {
    return { verdict, attempted: measure(attempted ?? 0), failed: measure(value ?? 0), counts: condition.counts };
  }
  const limit = condition.kind === 'threshold' && { [condition.direction]: condition.limit };
  return { verdict, value: measure(value ?? 0), ...limit };
}

function summarise(rule: Rule, { slot, resolution, silent }: Finding, evidence: Evidence, where: string): string {
  const { name, condition } = rule;
  const silence = formatDuration(silent * rule.every);
  if (resolution === 'removed' && slot === 'silence' && !alertsOnSilence(rule))
    return `${name} still has no data${where}, but no longer alerts on that`;
  if (resolution === 'removed') return `The edited query of ${name} no longer returns the series${where}`;
  if (resolution === 'expired') return `${name} has had no data${where} for ${silence}, so its state is unknown`;
  if (slot === 'silence')
    return resolution ? `${name} has data again${where}` : `${name} has had no data${where} for ${silence}`;
  if (condition.kind === 'expression') return `${name} ${resolution ? 'no longer matches' : 'matches'}${where}`;
  if (evidence.verdict === 'no_data') return `${name} has no data${where}, which the rule takes as healthy`;
  if (condition.kind === 'failures') {
    const counts = condition.counts === 'attempts' ? 'attempts, retries included' : 'final outcomes';
    return `${counted(evidence.failed)} of ${counted(evidence.attempted)} failed${where} (${counts})`;
  }
  const side = resolution ? `no longer ${condition.direction}` : condition.direction;
  return `${name} is ${rounded(evidence.value)}${where}, ${side} ${condition.limit}`;
}

function rounded(value: number | string | undefined): number | string | undefined {
  if (typeof value !== 'number') return value;
  return Math.abs(value) >= 1e5 ? Math.round(value) : Number(value.toPrecision(6));
}

/** `increase()` extrapolates, so counts come with fractions. Those only matter in a small one. */
function counted(value: number | string | undefined): number | string | undefined {
  if (typeof value !== 'number') return value;
  return Math.abs(value) >= 10 ? Math.round(value) : Number(value.toPrecision(2));
}
