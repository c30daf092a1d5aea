import type { Field, Labels } from '../domain/config.ts';
import { messageOf } from '../domain/errors.ts';
import { iso, parseInstant, SECOND } from '../domain/time.ts';
import { ProviderError, type ReadRequest, type Reply, type Series } from './provider.ts';
import { countWindows, isObject, noSamples, readNumber } from './reply.ts';
import { quote } from './text.ts';

/** How far the endpoint's clock may run ahead of the reader's. */
const CLOCK_SKEW = 5 * SECOND;

export interface Sample {
  end: number;
  labels: Labels;
  /** Equal for equal labels, in whatever order they were written. */
  key: string;
  fields: Partial<Record<Field, unknown>>;
}

const wrong = (message: string): ProviderError => new ProviderError('query', message);

/** The part of reading a reply that all its readers share. */
export function readSamples(body: unknown, secrets: string[]): Sample[] {
  const ends = new Map<string, number>();
  const readEnd = (text: string): number => {
    try {
      const end = ends.get(text) ?? parseInstant(text);
      ends.set(text, end);
      return end;
    } catch (error) {
      // The parser's message holds a cut of the text, and half a secret is not recognised as one.
      const shown = quote(text, secrets);
      throw wrong(`window_end ${shown === text ? messageOf(error) : `"${shown}" is not a time with a zone`}`);
    }
  };
  const entries: unknown[] = Array.isArray(body) ? body : [body];
  return entries
    .filter((entry) => entry !== null)
    .map((entry) => {
      if (!isObject(entry) || entry.window_end === undefined) {
        throw wrong('the reply must be one sample or a list of samples, each with a window_end');
      }
      if (typeof entry.window_end !== 'string') throw wrong('window_end must be a time like 2027-03-01T10:05:00Z');
      const pairs = readLabels(entry.labels ?? {});
      const key = JSON.stringify(pairs);
      return { end: readEnd(entry.window_end), labels: Object.fromEntries(pairs), key, fields: entry };
    });
}

function readLabels(labels: unknown): [string, string][] {
  if (!isObject(labels)) throw wrong('labels must be an object, like {"region": "eu"}');
  return Object.keys(labels)
    .filter((name) => labels[name] !== null)
    .sort()
    .map((name) => {
      if (typeof labels[name] === 'object') throw wrong('a label must be text, not a list or an object');
      return [name, String(labels[name])];
    });
}

/**
 * A sample belongs to the last window that ended by its `window_end`. That window is already closed, so an endpoint
 * that gives only its newest sample is never too early. The slack lets 10:04:59 stand for 10:05.
 */
function windowIndex(end: number, { first, step }: ReadRequest): number {
  return Math.floor((end + Math.min(SECOND, step / 10) - first) / step);
}

export function toReply(samples: Sample[], request: ReadRequest): Reply {
  const count = countWindows(request);
  const series = new Map<string, Series>();
  const faults = new Map<number, string>();
  const taken = new Set<string>();
  for (const sample of samples) {
    if (sample.end > request.now + CLOCK_SKEW) {
      throw wrong(`window_end ${iso(sample.end)} is in the future; report only closed windows, and check the clock`);
    }
    const index = windowIndex(sample.end, request);
    if (index < 0 || index >= count) continue;

    const value = readField(sample, request.field);
    const place = `${index}${sample.key}`;
    const fault = taken.has(place) ? DUPLICATE : request.field === 'value' ? undefined : faultInCounts(sample);
    taken.add(place);
    if (fault) faults.set(request.first + index * request.step, fault);
    if (fault || value === undefined) continue;

    const found = series.get(sample.key) ?? { labels: sample.labels, values: noSamples(request) };
    found.values[index] = value;
    series.set(sample.key, found);
  }
  const ofNewest = faultInLateCounts(samples, request);
  if (ofNewest) faults.set(request.last, ofNewest);
  const reply: Reply = { series: [...series.values()] };
  if (faults.size > 0) reply.faults = [...faults].map(([end, message]) => ({ end, kind: 'query', message }));
  return reply;
}

const DUPLICATE =
  "two samples with the same labels fall in one window; give one for each step, or shorten the rule's every";

function readField({ fields, end }: Sample, field: Field): number | undefined {
  const given = fields[field];
  if (given === null) return undefined;
  if (given === undefined) {
    const needs = field === 'value' ? 'this kind of rule reads value' : 'a failures rule reads attempted and failed';
    throw wrong(`the sample for ${iso(end)} has no "${field}"; ${needs}`);
  }
  const value = readNumber(given);
  if (value === undefined) throw wrong(`"${field}" in the sample for ${iso(end)} is not a number`);
  return value;
}

/** An endpoint that runs a window late never has the last one asked for, so its wrong counts would pass for silence. */
function faultInLateCounts(samples: Sample[], request: ReadRequest): string | undefined {
  const previous = countWindows(request) - 2;
  if (request.field === 'value' || samples.some(({ end }) => windowIndex(end, request) !== previous)) return undefined;
  return samples.map(faultInCounts).find(Boolean);
}

function faultInCounts({ fields }: Sample): string | undefined {
  const attempted = readNumber(fields.attempted);
  const failed = readNumber(fields.failed);
  for (const [name, count = 0] of Object.entries({ attempted, failed })) {
    if (count < 0) return `${name} is negative (${count})`;
    if (!Number.isFinite(count)) return `${name} is not a count (${count})`;
  }
  if (attempted === undefined || failed === undefined || failed <= attempted) return undefined;
  return `failed (${failed}) is more than attempted (${attempted})`;
}
