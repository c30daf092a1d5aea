import type { Condition } from './config.ts';

export type Verdict = 'breach' | 'healthy' | 'idle' | 'no_data' | 'partial' | 'error';

/** What one window says of one series. For `failures`, `value` is the number that failed. */
export function judge(condition: Condition, value: number | undefined, attempted: number | undefined): Verdict {
  if (condition.kind === 'expression') return value === undefined ? 'no_data' : 'breach';
  if (condition.kind === 'threshold') {
    if (value === undefined || Number.isNaN(value)) return 'no_data';
    return isPast(condition.direction, value, condition.limit) ? 'breach' : 'healthy';
  }
  const failed = value ?? (condition.absentFailures === 'zero' ? 0 : Number.NaN);
  if (attempted === undefined || Number.isNaN(attempted) || Number.isNaN(failed)) return 'no_data';
  if (attempted <= 0 && failed <= 0) return 'idle';
  if (attempted < condition.minAttempts) return failed === 0 ? 'healthy' : 'idle';
  const tooFew = failed < (condition.minFailures ?? 0) || failed / attempted < (condition.minRatio ?? 0);
  return tooFew ? 'healthy' : 'breach';
}

/** Whether a value that does not breach is still short of `clear_at`, and so keeps an incident open. */
export function lingers(condition: Condition, value: number | undefined): boolean {
  return condition.kind === 'threshold' && value !== undefined && isPast(condition.direction, value, condition.clearAt);
}

function isPast(direction: 'above' | 'below', value: number, limit: number): boolean {
  return direction === 'above' ? value > limit : value < limit;
}

/** JSON has no infinity or NaN, so those are stored and sent as Prometheus spells them. */
export function measure(value: number): number | string {
  if (Number.isFinite(value)) return value;
  return Number.isNaN(value) ? 'NaN' : value > 0 ? '+Inf' : '-Inf';
}
