import * as z from 'zod';
import { ProviderError } from '../../lib/providers/provider.ts';
import { during } from './scenario.ts';
import { MINUTE, minute, SECOND, T0 } from './timeline.ts';

/** The metrics source, the receivers and the parameters, as one process reaches them. */

const VALUES = { h: 1, b: 50, c: 500, i: 1 };
const LATE_BY = 45 * SECOND;
const KEYS = JSON.stringify({ seed: 'simulated'.repeat(4), rotated: {} });
const never = () => new Promise(() => {});

function answer(timeline, rule, { field, first, last }) {
  const minutes = Array.from({ length: (last - first) / MINUTE + 1 }, (_, n) => (first - T0) / MINUTE + n);
  const series = rule.series.map(({ label, windows, late }) => ({
    labels: { series: label },
    values: minutes.map((at) => {
      const letter = at === rule.partial ? 'h' : windows[at];
      if (at === late && timeline.now < minute(at) + LATE_BY) return timeline.count('late sample');
      if (letter === 'n' || (letter === 'h' && rule.kind === 'expression')) return undefined;
      return field === 'attempted' ? (letter === 'i' ? 5 : 1000) : VALUES[letter];
    }),
  }));
  if (!minutes.includes(rule.partial)) return { series };
  timeline.count('partial window');
  return { series, faults: [{ end: minute(rule.partial), kind: 'partial', message: 'a store did not answer' }] };
}

function providerOf(timeline, scenario, process) {
  async function read(request) {
    const { provider, badRule, rules } = scenario;
    const outage = during(provider, timeline.now) && provider.kind;
    if (outage)
      timeline.count(`provider ${outage === 'down' ? 'is down' : outage === 'hangs' ? outage : 'is partial'}`);
    else if (request.query === 'bad') return badRule === 'hangs' ? never() : Promise.reject(new TypeError('a bug'));
    if (outage === 'hangs') return never();
    const rule = rules.find(({ name }) => name === request.query);
    return process.call(`read ${request.query} ${(request.first - T0) / MINUTE}-${(request.last - T0) / MINUTE}`, () =>
      outage
        ? new ProviderError(outage === 'down' ? 'unavailable' : 'partial', outage)
        : answer(timeline, rule, request),
    );
  }
  const connect = () => ({ read, explain: () => ({}) });
  return { type: 'metrics', schema: z.strictObject({}), query: z.string(), settle: 0, concurrency: 4, connect };
}

function receive(timeline, { receiver }, destination: string) {
  if (receiver.name === destination && during(receiver, timeline.now)) {
    timeline.count(`receiver ${receiver.kind}`);
    return receiver.kind === 'hangs' ? {} : { outcome: { result: 'retry', error: '503', status: 503 } };
  }
  const retry = { result: 'retry', error: 'refused' };
  if (timeline.fault('receiver refuses', 0.08)) return { outcome: retry };
  if (timeline.fault('receiver asks for a wait', 0.04)) return { outcome: { ...retry, retryAfter: 25 * SECOND } };
  if (timeline.fault('receiver rejects', 0.03)) return { outcome: { result: 'rejected', error: '400' } };
  if (timeline.fault('receiver hangs', 0.04)) return {};
  if (timeline.fault('receiver commits and drops', 0.06))
    return { accepted: true, outcome: timeline.random.pick([retry, undefined]) };
  return { accepted: true, outcome: { result: 'delivered' } };
}

/** `onRequest` hears of each request as it is made. `chat` has a rate and digests, and `hook` has neither. */
export function adaptersOf(timeline, scenario, process, onRequest) {
  async function sendDigest(payloads, _, { destination }) {
    if (process.dead) return never();
    const request = { destination, payloads, at: timeline.now, process, ...receive(timeline, scenario, destination) };
    onRequest(request);
    await process.call(`send ${destination} ${payloads.map(({ data }) => data.message_id)}`, () => {}, 'send');
    request.answered = request.outcome !== undefined;
    return request.outcome ?? never();
  }
  const hook = { type: 'hook', schema: z.strictObject({}), send: (payload, ...rest) => sendDigest([payload], ...rest) };
  const chat = { ...hook, type: 'chat', interval: SECOND, sendDigest };
  return {
    providers: new Map([['metrics', providerOf(timeline, scenario, process)]]),
    channels: new Map(Object.entries({ hook, chat })),
  };
}

export function parametersOf(timeline, { pause, switchUnreadable }, process) {
  function readSwitch() {
    if (during(switchUnreadable, timeline.now)) {
      timeline.count('unreadable kill switch');
      return new Error('SSM failed');
    }
    if (!pause || timeline.now < pause.from) return undefined;
    return during(pause, timeline.now) ? { value: 'off', changedAt: pause.from } : { value: 'on', changedAt: pause.to };
  }
  return {
    freshFor: SECOND,
    keptFor: MINUTE,
    get: async (name: string) => (name === 'keys' ? { value: KEYS } : process.call('reads the switch', readSwitch)),
  };
}
