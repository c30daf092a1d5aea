import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { listen } from '../support/server.ts';

/** Jobs that fail and succeed by turns, series that breach and recover by turns, and a receiver. */

export const JOBS = ['first', 'second', 'third'];
export const SERIES = [0, 1];
export const WINDOW = 1000;
/** A series breaches for half of this, and is healthy for the other half. */
export const CYCLE = 4 * WINDOW;

export async function startLoad() {
  const load = {
    /** Where check-ins go. Undefined while nothing is serving. */
    pingUrl: undefined,
    /** No window after this one breaches, and no check-in begins. */
    until: Number.POSITIVE_INFINITY,
    closed: false,
    acknowledged: Object.fromEntries(JOBS.map((job) => [job, []])),
    breaches: (series: number, end: number) => end <= load.until && (end + series * WINDOW) % CYCLE < CYCLE / 2,
  };
  const source = await listen((request, response) => {
    const query = new URL(request.url, 'http://source').searchParams;
    const samples = [];
    for (let end = Date.parse(query.get('start')); end <= Date.parse(query.get('end')); end += WINDOW) {
      for (const series of SERIES) {
        const value = load.breaches(series, end) ? 9 : 1;
        samples.push({ window_end: new Date(end).toISOString(), labels: { series: String(series) }, value });
      }
    }
    response.end(JSON.stringify(samples));
  });
  // The wait leaves time for a kill between a message's arrival and the record of it.
  const receiver = await listen((_, response) => setTimeout(20).then(() => response.end()));

  /** As a client does, it repeats a check-in until that is acknowledged. */
  async function work(job: string): Promise<void> {
    const done = load.acknowledged[job];
    while (!load.closed && (Date.now() < load.until || done.length % 2 === 1)) {
      const rid = randomUUID();
      const path = `${job}${done.length % 2 === 0 ? '/fail' : ''}?rid=${rid}`;
      while (!load.closed && done.at(-1) !== rid) {
        await setTimeout(Math.random() * 200);
        const signal = AbortSignal.timeout(20_000);
        const reply = load.pingUrl && (await fetch(`${load.pingUrl}/${path}`, { signal }).catch(() => undefined));
        if (reply?.ok) done.push(rid);
      }
    }
  }

  const config = {
    name: 'crash',
    mode: 'live',
    notify: ['ops'],
    providers: { app: { type: 'http', url: source.url } },
    destinations: { ops: { type: 'webhook', url: receiver.url } },
    rules: { level: { kind: 'threshold', provider: 'app', window: '1s', above: 5 } },
    jobs: Object.fromEntries(JOBS.map((job) => [job, { schedule: 'every 1d' }])),
  };
  const close = () => {
    load.closed = true;
    return Promise.all([source.close(), receiver.close()]);
  };
  return Object.assign(load, { config, receiver, close, finished: Promise.all(JOBS.map(work)) });
}
