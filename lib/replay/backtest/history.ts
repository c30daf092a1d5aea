import { pMapIterable } from 'p-map';
import type { Batch, Fault } from '../../domain/batch.ts';
import type { Rule } from '../../domain/config.ts';
import { MINUTE } from '../../domain/time.ts';
import { type Reader, windowsPerRead } from '../../observer/reader.ts';
import type { Period } from '../period.ts';

/** Several small replies at once keep the provider and this process busy together, and keep memory low. */
const READS_AT_ONCE = 4;

/** How many failed reads are narrowed down. A provider that has gone down must not be asked for every window. */
const NARROWINGS = 64;

/** A rule's windows that end in the period, oldest first. Those that cannot be had are faults in their batch. */
export async function* readHistory(reader: Reader, rule: Rule, period: Period, now: number): AsyncGenerator<Batch> {
  const { every } = rule;
  const newest = await reader.read(rule, period.to, period.to, now, MINUTE);
  if ('message' in newest) throw new Error(`${rule.name} cannot be read from ${rule.provider}: ${newest.message}`);

  let narrowings = 0;
  async function* narrowed({ from, to }: Period, reply: Batch | Fault): AsyncGenerator<Batch> {
    const length = (to - from) / every + 1;
    if (!('message' in reply)) yield reply;
    else if (length === 1 || narrowings++ >= NARROWINGS) {
      const faults = new Map(Array.from({ length }, (_, index) => [index, reply]));
      yield { first: from, step: every, length, series: new Map(), faults, alternatives: {} };
    } else {
      for (const half of split({ from, to }, every, Math.ceil(length / 2))) yield* narrowed(...(await read(half)));
    }
  }
  const read = async (part: Period): Promise<[Period, Batch | Fault]> => [
    part,
    await reader.read(rule, part.from, part.to, now, MINUTE),
  ];

  // A rule that returns series only in trouble may have had many more than it has now.
  const parts = split(period, every, windowsPerRead(4 * READS_AT_ONCE * Math.max(25, newest.series.size)));
  for await (const answer of pMapIterable(parts, read, { concurrency: READS_AT_ONCE })) yield* narrowed(...answer);
}

function* split({ from, to }: Period, every: number, windows: number): Generator<Period> {
  for (let first = from; first <= to; first += windows * every) {
    yield { from: first, to: Math.min(to, first + (windows - 1) * every) };
  }
}
