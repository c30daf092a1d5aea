import { loadAdapters } from '../config/adapters.ts';
import { type Batch, fieldsOf } from '../domain/batch.ts';
import type { Config, Rule } from '../domain/config.ts';
import { latestWindow } from '../domain/cursor.ts';
import { InputError } from '../domain/errors.ts';
import { groupBy } from '../domain/group.ts';
import { LIMITS } from '../domain/limits.ts';
import { floorTo, formatDuration } from '../domain/time.ts';
import { systemClock } from '../io/clock.ts';
import { DEFAULT_FOLDER, Folder } from '../local/folder.ts';
import { Reader } from '../observer/reader.ts';
import { readHistory } from '../replay/history.ts';
import type { Outcome, Period } from '../replay/outcome.ts';
import { RuleTrial } from '../replay/rule-trial.ts';
import { Secrets } from '../runtime/secrets.ts';
import type { Target } from './deployment.ts';

const BAR = 30;

export interface Errand {
  config: Config;
  target: Target;
  period: Period;
  /** Sees each batch of the first rule, along with the ends of its first and last window. */
  onBatch?(batch: Batch, windows: Period): void;
}

/** An outcome for each of the rules. Those that ask the provider the same share one read. */
export async function tryRules({ config, target, period, onBatch }: Errand, rules: Rule[]): Promise<Outcome[]> {
  const now = systemClock.now();
  const secrets = new Secrets(systemClock, await secretsOf(config, target));
  const tools = { readSecret: secrets.read, forgetSecrets: secrets.forget };
  const reader = new Reader(config, await loadAdapters(config.plugins), tools);
  const trials = rules.map((rule) => new RuleTrial(rule, windowsOf(rule, period, now).from));
  const reads = groupBy(trials, ({ rule }) =>
    [rule.source, rule.window, rule.every, rule.settle, rule.maxSeries, fieldsOf(rule)].join(),
  );
  try {
    for (const [index, sharing] of [...reads.values()].entries()) {
      const { rule } = sharing[0] as RuleTrial;
      const windows = windowsOf(rule, period, now);
      for await (const batch of readHistory(reader, rule, windows, now)) {
        for (const trial of sharing) trial.apply(batch);
        if (index === 0) onBatch?.(batch, windows);
        const done =
          (batch.first + batch.length * batch.step - windows.from) / (windows.to - windows.from + batch.step);
        showProgress(`Reading ${rule.provider} ${barOf((index + done) / reads.size)}`);
      }
    }
  } finally {
    showProgress('');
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

async function secretsOf({ name, aws }: Config, target: Target): Promise<(name: string) => Promise<string>> {
  if (!target.aws) return new Folder(target.data ?? DEFAULT_FOLDER).secret;
  const { awsSecret, SsmParameters } = await import('../runtime/ssm.ts');
  const parameters = new SsmParameters(name, { region: aws?.region });
  return (secret) => awsSecret(parameters, secret);
}

function barOf(share: number): string {
  return `${'█'.repeat(Math.round(share * BAR)).padEnd(BAR, '░')} ${Math.round(share * 100)}%`;
}

function showProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
}
