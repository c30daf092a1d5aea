import { parseConfig } from '../../lib/config/load.ts';
import { play } from '../../lib/replay/play.ts';
import { MemoryTable } from '../../lib/store/memory.ts';
import { MINUTE, startWorld, T0 } from '../support/world.ts';

export const lag = { kind: 'threshold', provider: 'app', window: '1m', above: 10 };
export const minuteOf = (time) => (Date.parse(time) - T0) / MINUTE;

/** The real handlers, provider and channels over HTTP, on a table in memory. */
export const quickWorld = (settings) => startWorld(settings, { table: new MemoryTable() });

/** One character is one window, from minute 1. `-` is no data; `!`, `?` and `%` are a timeout, a bad query, a partial. */
const VALUES = { 0: 0, '~': 7, X: 20, C: 100, N: Number.NaN };
const FAULTS = { '!': 'unavailable', '?': 'query', '%': 'partial' };

function entries(rule, name, windows) {
  return [...windows].flatMap((mark, index) => {
    const at = T0 + (index + 1) * MINUTE;
    if (FAULTS[mark]) return { at, kind: 'fault', rule, fault: FAULTS[mark], message: FAULTS[mark] };
    const labels = Object.fromEntries(name.split('/').map((value, place) => [['site', 'pod'][place], value]));
    return mark === '-' ? [] : { at, kind: 'sample', rule, labels, value: VALUES[mark] };
  });
}

/** Plays the rule `lag`, with `settings` laid over it. `series` has each series' windows under `site` or `site/pod`. */
export async function playSeries(settings, series, events = [], table = undefined) {
  const rule = Object.fromEntries(Object.entries({ ...lag, ...settings }).filter(([, value]) => value !== undefined));
  const providers = { app: { type: 'http', url: 'http://app.test' } };
  const config = await parseConfig({ name: 'test', mode: 'shadow', providers, rules: { lag: rule } });
  const samples = Object.entries(series).flatMap(([name, windows]) => entries('lag', name, windows));
  const until = T0 + Math.max(...Object.values(series).map(({ length }) => length)) * MINUTE;
  return play({ config, start: T0, until, timeline: [...samples, ...events].sort((a, b) => a.at - b.at) }, table);
}

/** Like `3 opened breach a`, and `5 recovered breach a` for its end. */
export function line({ at, type, resolution, reason, labels, severity }) {
  const critical = severity === 'critical' && reason === 'breach' && !resolution && 'critical';
  const name = [labels.site, labels.pod].filter(Boolean).join('/');
  return [minuteOf(at), resolution ?? type, reason, name, critical].filter(Boolean).join(' ');
}

/** Every incident, oldest first, like `breach a 3-5 recovered`, in minutes since `shift`. */
export async function history(world, shift = 0) {
  const incidents = (await world.incidents()).sort((a, b) => a.first_seen.localeCompare(b.first_seen));
  return incidents.map(({ reason, labels, first_seen, resolved_at, resolution }) => {
    const span = `${minuteOf(first_seen) - shift}-${resolved_at ? minuteOf(resolved_at) - shift : ''}`;
    return [reason, labels.site, span, resolution].filter(Boolean).join(' ');
  });
}

/** Gives `world` a sample for each mark, from minute 1. */
export function feed(world, windows, labels = {}) {
  for (const [index, mark] of [...windows].entries()) {
    if (mark !== '-') world.sample(index + 1, { value: VALUES[mark], labels });
  }
}

/** The first and last minute that a request to the `http` provider asks for. */
export function rangeOf({ url }) {
  const query = new URL(url, 'http://source').searchParams;
  return [minuteOf(query.get('start')), minuteOf(query.get('end'))];
}

export function samplesIn(world, [first, last]) {
  return world.samples.filter(({ window_end }) => minuteOf(window_end) >= first && minuteOf(window_end) <= last);
}

export const refuse = (status) => (_request, response) => response.writeHead(status).end();

export async function statusOf(world) {
  const [rule] = (await world.api('/status')).rules;
  return { ...rule, gaps: rule.gaps.map(({ from, to }) => [minuteOf(from), minuteOf(to)]) };
}
