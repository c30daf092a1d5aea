import { type Batch, endOf } from '../../domain/batch.ts';
import type { Condition } from '../../domain/config.ts';
import type { Period } from '../period.ts';

const COLUMNS = 500;
const MOST_SERIES = 10_000;

/** Whether a chart of the condition shows the share that failed, and not the number. */
export function plotsRatio(condition: Condition): boolean {
  return condition.kind === 'failures' && condition.minFailures === undefined;
}

/** A rule's series, thinned for drawing. Each column keeps its worst window, so that no spike is lost. */
export class Sketch {
  /** By the series' key. NaN is a column without data. */
  readonly series = new Map<string, Float32Array>();
  from = 0;
  step = 1;
  private readonly condition: Condition;

  constructor(condition: Condition) {
    this.condition = condition;
  }

  add(batch: Batch, windows: Period): void {
    const { condition, series } = this;
    const span = windows.to - windows.from + batch.step;
    this.from = windows.from;
    this.step = Math.ceil(span / batch.step / COLUMNS) * batch.step;
    const worst = condition.kind === 'threshold' && condition.direction === 'below' ? Math.min : Math.max;
    const zero = condition.kind === 'failures' && condition.absentFailures === 'zero' ? 0 : undefined;
    for (const [key, { values, attempts }] of batch.series) {
      if (!series.has(key) && series.size >= MOST_SERIES) continue;
      const columns = series.get(key) ?? new Float32Array(Math.ceil(span / this.step)).fill(Number.NaN);
      series.set(key, columns);
      for (let index = 0; index < batch.length; index++) {
        const sample = values[index] ?? (attempts[index] === undefined ? undefined : zero) ?? Number.NaN;
        const value = plotsRatio(condition) ? sample / (attempts[index] ?? Number.NaN) : sample;
        if (Number.isNaN(value) || batch.faults.has(index)) continue;
        const column = Math.floor((endOf(batch, index) - this.from) / this.step);
        const before = columns[column] as number;
        columns[column] = Number.isNaN(before) ? value : worst(before, value);
      }
    }
  }
}
