import type { Outage } from '../domain/job-state.ts';
import { SECOND } from '../domain/time.ts';
import { request } from '../io/http.ts';
import type { Runtime } from '../runtime/runtime.ts';

const OUTAGES_KEPT = 20;
const TIMEOUT = 4 * SECOND;

async function answers(url: string): Promise<boolean> {
  const call = {
    url,
    method: 'GET',
    signal: AbortSignal.timeout(TIMEOUT),
    maxBytes: 1024,
    bodyOptional: true,
  } as const;
  return request(call).then(
    ({ status }) => status >= 200 && status < 300,
    () => false,
  );
}

/** A restart that dies before its first tick finds the same start again, and so extends the last outage. */
function withOutage(outages: Outage[], outage: Outage): Outage[] {
  const last = outages.at(-1);
  if (last && outage.from <= last.to) return outages.with(-1, { ...last, to: Math.max(last.to, outage.to) });
  return [...outages, outage].slice(-OUTAGES_KEPT);
}

/** Notes a time in which this process was not there to take check-ins. */
export async function noteOutage({ store }: Runtime, outage: Outage): Promise<void> {
  await store.notes.update('sight', (sight) => ({ ...sight, outages: withOutage(sight?.outages ?? [], outage) }));
}

/** When the table is what is down, an outage can only be written once it is over. Until then its start waits here. */
const unwritten = new WeakMap<Runtime, number>();

/** Tries the deployment's own URL as a job would, and notes when it cannot take check-ins. */
export async function probeOwnUrl(runtime: Runtime): Promise<void> {
  const { store, url, clock, tick, log } = runtime;
  const now = clock.now();
  const ready = (await answers(`${url}/readyz`)) || (await answers(`${url}/readyz`));
  if (!ready) {
    log('warn', "Tocsin's own URL does not answer, so check-ins may be getting lost");
    unwritten.set(runtime, unwritten.get(runtime) ?? now - tick);
  }
  await store.notes.update('sight', (sight = { outages: [] }) => {
    // An observer that has never reached it lacks a route there, which says nothing of whether jobs can.
    if (!sight.reachedAt) return ready ? { ...sight, reachedAt: now } : undefined;
    const from = sight.ongoing ? sight.outages.at(-1)?.from : unwritten.get(runtime);
    if (from === undefined || (sight.ongoing && !ready)) return undefined;
    return { ...sight, ongoing: !ready, outages: withOutage(sight.outages, { from, to: now }) };
  });
  unwritten.delete(runtime);
}

/** Tells a dead man's switch elsewhere that ticks are completing. */
export async function pingHeartbeat({ config, secrets, log }: Runtime): Promise<void> {
  if (!config.heartbeat || (await answers((await secrets.read(config.heartbeat)).trim()))) return;
  secrets.forget();
  log('warn', 'the heartbeat URL does not answer');
}
