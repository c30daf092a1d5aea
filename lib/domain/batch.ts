import type { Field, Labels, Rule } from './config.ts';
import { LIMITS } from './limits.ts';

/** One entry for each window. `undefined` is no sample. */
export type Samples = (number | undefined)[];

export interface Fault {
  kind: 'unavailable' | 'query' | 'partial';
  message: string;
}

/** One query's reply, as a provider gives it. */
export interface Answer {
  series: { labels: Labels; values: Samples }[];
  faults?: (Fault & { end: number })[];
}

export interface SeriesData {
  labels: Labels;
  /** The value, or the number that failed. */
  values: Samples;
  attempts: Samples;
}

/** Everything known of a rule's consecutive windows, the first of which ends at `first`. */
export interface Batch {
  first: number;
  step: number;
  length: number;
  series: Map<string, SeriesData>;
  /** By window index. Nothing in such a window is evidence. */
  faults: Map<number, Fault>;
  /** By window index, which of the rule's alternative queries answered, where not the first. */
  alternatives: Partial<Record<Field, number[]>>;
}

const NONE: Samples = [];

export function fieldsOf(rule: Rule): Field[] {
  return rule.condition.kind === 'failures' ? ['attempted', 'failed'] : ['value'];
}

export function endOf(batch: Batch, index: number): number {
  return batch.first + index * batch.step;
}

/** A series' identity: its labels, in order of name. `JSON.parse` gives them back. */
export function keyOf(labels: Labels, by?: string[]): string {
  let key = '';
  for (const name of Object.keys(labels).sort()) {
    if (by ? !by.includes(name) : name === '__name__') continue;
    key += `${key && ','}${JSON.stringify(name)}:${JSON.stringify(labels[name])}`;
  }
  return `{${key}}`;
}

/** Whether some window has no sample in any of these answers, so that the next alternative is worth asking. */
export function hasHoles(answers: Answer[], length: number): boolean {
  for (let index = 0; index < length; index++) if (winnerAt(answers, index) < 0) return true;
  return false;
}

/** Whether any series has a sample in this window. */
export function hasSamples({ series }: Batch, index: number): boolean {
  for (const { values, attempts } of series.values()) if ((values[index] ?? attempts[index]) !== undefined) return true;
  return false;
}

function winnerAt(answers: Answer[], index: number): number {
  return answers.findIndex(({ series }) => series.some(({ values }) => values[index] !== undefined));
}

/** Joins the answers for each field, each a list of alternatives, into one row a series. */
export function assemble(rule: Rule, first: number, length: number, answers: [Field, Answer[]][]): Batch {
  const batch: Batch = { first, step: rule.every, length, series: new Map(), faults: new Map(), alternatives: {} };
  for (const [field, alternatives] of answers) {
    const winners = alternatives.length > 1 ? Array.from({ length }, (_, at) => winnerAt(alternatives, at)) : undefined;
    batch.alternatives[field] = winners;
    alternatives.forEach(({ series, faults = [] }, rank) => {
      for (const { end, kind, message } of faults) {
        const index = (end - first) / rule.every;
        const winner = winners?.[index] ?? -1;
        if (winner < 0 || winner >= rank) batch.faults.set(index, { kind, message });
      }
      for (const { labels, values } of series) {
        const won = winners ? values.map((value, index) => (winners[index] === rank ? value : undefined)) : values;
        add(batch, rule, labels, field === 'attempted' ? 'attempts' : 'values', won);
      }
    });
  }
  if (batch.series.size > rule.maxSeries) refuseCrowdedWindows(batch, rule);
  return batch;
}

function add(batch: Batch, rule: Rule, labels: Labels, column: 'values' | 'attempts', samples: Samples): void {
  const key = keyOf(labels, rule.by);
  const refuse = (index: number, message: string): unknown => batch.faults.set(index, { kind: 'query', message });
  if (key.length > LIMITS.labelCharacters) {
    const message = `a series' labels are longer than ${LIMITS.labelCharacters} characters; leave some out with "by"`;
    for (const [index, sample] of samples.entries()) if (sample !== undefined) refuse(index, message);
    return;
  }
  const data = batch.series.get(key) ?? { labels, values: NONE, attempts: NONE };
  const earlier = data[column];
  batch.series.set(key, data);
  if (earlier === NONE) {
    data[column] = samples;
    return;
  }
  // Two series may share their `by` labels if they never overlap, as when a pod is replaced.
  data[column] = Array.from({ length: batch.length }, (_, index) => {
    if (earlier[index] !== undefined && samples[index] !== undefined) {
      refuse(index, `two series have the labels ${key.slice(0, 150)}; sum them in the query, or add to "by"`);
    }
    return earlier[index] ?? samples[index];
  });
}

function refuseCrowdedWindows(batch: Batch, rule: Rule): void {
  for (let index = 0; index < batch.length; index++) {
    let count = 0;
    for (const { values, attempts } of batch.series.values())
      if ((values[index] ?? attempts[index]) !== undefined) count++;
    if (count > rule.maxSeries) {
      const message = `${count} series is more than max_series, ${rule.maxSeries}; aggregate the query, or raise it`;
      batch.faults.set(index, { kind: 'query', message });
    }
  }
}

export const isFault = (reply: Batch | Fault): reply is Fault => 'message' in reply;

/** Why the last window asked for is no evidence, if it is not. */
export function faultInLast(reply: Batch | Fault): Fault | undefined {
  return isFault(reply) ? reply : reply.faults.get(reply.length - 1);
}

/** The batch up to its last window that is evidence. The faulty ones after it are asked for again. */
export function usablePart(batch: Batch): Batch {
  let { length } = batch;
  while (batch.faults.has(length - 1)) length--;
  return { ...batch, length };
}
