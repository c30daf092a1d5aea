import type { Labels } from '../domain/config.ts';
import { SECOND } from '../domain/time.ts';
import { ProviderError, type Series, type Windows } from './provider.ts';
import { countWindows, isObject, noSamples } from './reply.ts';
import { quote } from './text.ts';

/** Checked by hand, since a reply can hold a million samples. */

const wrong = (message: string): ProviderError => new ProviderError('query', message);
const malformed = (what: string): ProviderError => wrong(`the reply is not a Prometheus range result: ${what}`);

/** `body` and `lists` are as `liftSamples` left them. */
export function readMatrix(body: unknown, lists: number[][], windows: Windows, secrets: string[]): Series[] {
  if (!isObject(body)) throw malformed('it is not an object');
  if (body.status === 'error') throw wrong(quote(String(body.error ?? 'the query failed'), secrets));
  const { data } = body;
  if (body.status !== 'success' || !isObject(data)) throw malformed('it has no status or no data');
  requireComplete(body, secrets);
  // Thanos documents its warnings inside `data`.
  requireComplete(data, secrets);
  if (data.resultType === 'streams') {
    throw wrong('the query returns log lines; make it a metric query, like sum(count_over_time({app="x"}[$window]))');
  }
  if (data.resultType !== 'matrix' || !Array.isArray(data.result)) throw malformed('it holds no matrix');
  return data.result.map((entry) => readSeries(entry, lists, windows));
}

function requireComplete({ isPartial, warnings }: Record<string, unknown>, secrets: string[]): void {
  if (isPartial) throw new ProviderError('partial', 'the server marked its reply as partial');
  // Before 2.54, Prometheus put its hints about a query among the warnings.
  const warning = [warnings ?? []].flat().find((text) => !String(text).startsWith('PromQL info'));
  if (warning !== undefined)
    throw new ProviderError('partial', `the server warned: ${quote(String(warning), secrets)}`);
}

function readSeries(entry: unknown, lists: number[][], windows: Windows): Series {
  if (!isObject(entry) || !isLabels(entry.metric)) throw malformed('a series has no labels');
  if (Array.isArray(entry.histograms) && entry.histograms.length > 0) {
    throw wrong('the query returns native histograms; wrap it in histogram_quantile, histogram_count or the like');
  }
  if (!Array.isArray(entry.values)) throw malformed('a series has no values');
  const samples = typeof entry.values[0] === 'number' ? lists[entry.values[0]] : undefined;
  if (!samples) throw malformed('a sample is not a time and a number');
  return { labels: entry.metric, values: readValues(samples, windows) };
}

function isLabels(labels: unknown): labels is Labels {
  if (!isObject(labels)) return false;
  for (const name in labels) if (typeof labels[name] !== 'string') return false;
  return true;
}

function readValues(samples: number[], windows: Windows): Series['values'] {
  const { first, step } = windows;
  const count = countWindows(windows);
  // An array that never holds `undefined` keeps its numbers unboxed. With a sample for each window, it ends up full.
  const values = samples.length === 2 * count ? new Array<number>(count) : noSamples(windows);
  let previous = -1;
  for (let at = 0; at < samples.length; at += 2) {
    const index = (Math.round((samples[at] as number) * SECOND) - first) / step;
    if (!Number.isInteger(index) || index < 0 || index >= count) {
      throw wrong('the reply has samples at other times than those asked for; check flavor, and any cache in between');
    }
    if (index <= previous) throw malformed('samples are repeated or out of order');
    values[index] = samples[at + 1] as number;
    previous = index;
  }
  return values;
}
