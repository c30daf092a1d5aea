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

/** Notes a time in which this process was not there to take check-ins. */
export async function noteOutage({ store }: Runtime, outage: Outage): Promise<void> {
  await store.notes.update('sight', (sight) => {
    const earlier = sight?.outages ?? [];
    const last = earlier.at(-1);
    // A restart that dies before its first tick finds the same start again.
    const outages =
      last && outage.from <= last.to ? earlier.with(-1, { ...last, to: outage.to }) : [...earlier, outage];
    return { ...sight, outages: outages.slice(-OUTAGES_KEPT) };
  });
}

/** Tries the deployment's own URL as a job would, and notes when it cannot take check-ins. */
export async function probeOwnUrl({ store, url, clock, tick, log }: Runtime): Promise<void> {
  const now = clock.now();
  const ready = (await answers(`${url}/readyz`)) || (await answers(`${url}/readyz`));
  if (!ready) log('warn', "Tocsin's own URL does not answer, so check-ins may be getting lost");
  await store.notes.update('sight', (sight = { outages: [] }) => {
    const { outages, ongoing, reachedAt } = sight;
    const last = outages.at(-1);
    if (ready && ongoing && last) return { ...sight, ongoing: false, outages: outages.with(-1, { ...last, to: now }) };
    if (ready) return reachedAt ? undefined : { ...sight, reachedAt: now };
    // An observer that has never reached it lacks a route there, which says nothing of whether jobs can.
    if (ongoing || !reachedAt) return undefined;
    return { ...sight, ongoing: true, outages: [...outages, { from: now - tick, to: now }].slice(-OUTAGES_KEPT) };
  });
}

/** Tells a dead man's switch elsewhere that ticks are completing. */
export async function pingHeartbeat({ config, secrets, log }: Runtime): Promise<void> {
  if (!config.heartbeat || (await answers((await secrets.read(config.heartbeat)).trim()))) return;
  secrets.forget();
  log('warn', 'the heartbeat URL does not answer');
}
