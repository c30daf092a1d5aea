import { loadAdapters } from '../../config/adapters.ts';
import { type Batch, fieldsOf } from '../../domain/batch.ts';
import type { Config, Rule } from '../../domain/config.ts';
import { latestWindow } from '../../domain/cursor.ts';
import { InputError } from '../../domain/errors.ts';
import { groupBy } from '../../domain/group.ts';
import { LIMITS } from '../../domain/limits.ts';
import { floorTo, formatDuration } from '../../domain/time.ts';
import { systemClock } from '../../io/clock.ts';
import { Reader } from '../../observer/reader.ts';
import type { Deployment } from '../../remote/deployment.ts';
import type { Period } from '../period.ts';
import { readHistory } from './history.ts';
import type { Outcome } from './outcome.ts';
import { RuleTrial } from './rule-trial.ts';

export interface Errand {
  config: Config;
  deployment: Deployment;
  period: Period;
  /** Sees each batch of the first rule, along with the ends of its first and last window. */
  onBatch?(batch: Batch, windows: Period): void;
  /** Told what share of the reading is done, from 0 to 1. */
  onProgress?(provider: string, share: number): void;
}

/** An outcome for each of the rules. Those that ask the provider the same share one read. */
export async function tryRules(errand: Errand, rules: Rule[]): Promise<Outcome[]> {
  const { config, deployment, period, onBatch, onProgress } = errand;
  const now = systemClock.now();
  const secrets = await deployment.secrets();
  const tools = { readSecret: secrets.read, forgetSecrets: secrets.forget };
  const reader = new Reader(config, await loadAdapters(config.plugins), tools);
  const trials = rules.map((rule) => new RuleTrial(rule, windowsOf(rule, period, now).from));
  const reads = groupBy(trials, ({ rule }) =>
    [rule.source, rule.window, rule.every, rule.settle, rule.maxSeries, fieldsOf(rule)].join(),
  );
  for (const [index, sharing] of [...reads.values()].entries()) {
    const { rule } = sharing[0] as RuleTrial;
    const windows = windowsOf(rule, period, now);
    for await (const batch of readHistory(reader, rule, windows, now)) {
      for (const trial of sharing) trial.apply(batch);
      if (index === 0) onBatch?.(batch, windows);
      const done = (batch.first + batch.length * batch.step - windows.from) / (windows.to - windows.from + batch.step);
      onProgress?.(rule.provider, (index + done) / reads.size);
    }
  }
  return trials.map(outcomeOf);
}

/** With no window judged, "no incidents" would be a false all-clear. */
function outcomeOf(trial: RuleTrial): Outcome {
  const outcome = trial.outcome();
  const [gap] = outcome.gaps;
  if (gap?.from !== outcome.from || gap.to !== outcome.to) return outcome;
  throw new Error(`no window of ${trial.rule.name} can be judged: ${gap.cause}`);
}

function windowsOf(rule: Rule, period: Period, now: number): Period {
  const { every, name } = rule;
  const from = Math.ceil(period.from / every) * every;
  const to = Math.min(floorTo(period.to, every), latestWindow(rule, now));
  const pace = `${name} has a window every ${formatDuration(every)}`;
  if (to < from) throw new InputError(`${pace}, and none has ended and settled in that time; give an earlier --since`);
  if ((to - from) / every >= LIMITS.backtestWindows)
    throw new InputError(
      `${pace}, and a backtest takes at most ${LIMITS.backtestWindows} windows; give a later --since`,
    );
  return { from, to };
}
