/**
 * Times each page over HTTP on the embedded engine, with 2,000 jobs, 200 rules and 100,000 stored runs.
 * Usage: node bench/pages.ts
 */
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { availableParallelism, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import pMap from 'p-map';
import { createApp } from '../lib/api/app.ts';
import { builtInAdapters } from '../lib/config/adapters.ts';
import { parseConfig } from '../lib/config/load.ts';
import { HOUR, iso, MINUTE } from '../lib/domain/time.ts';
import { VirtualClock } from '../lib/io/virtual-clock.ts';
import { Engine } from '../lib/local/engine.ts';
import { openLocalTable } from '../lib/local/table.ts';
import { Observer } from '../lib/observer/observer.ts';
import { MemoryParameters } from '../lib/runtime/parameters.ts';
import { openRuntime } from '../lib/runtime/runtime.ts';

const SIZE = { jobs: 2000, runsEach: 50, rules: 200, failedJobs: 200, minutes: 60 };
const [ROUNDS, BUDGET] = [30, 100];
const START = Date.parse('2027-03-01T10:01:00Z');

const range = (length) => Array.from({ length }, (_, n) => n);

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1').unref();
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

function serveWindows(request, response) {
  const { pathname, searchParams } = new URL(request.url, 'http://source');
  const [start, end] = ['start', 'end'].map((name) => Date.parse(searchParams.get(name)));
  const value = pathname === '/bad' ? 50 : 1;
  response.end(
    JSON.stringify(range((end - start) / MINUTE + 1).map((n) => ({ window_end: iso(start + n * MINUTE), value }))),
  );
}

/** Past runs are written straight to the store. Incidents and their messages come from real ticks and check-ins. */
async function fill(runtime, url) {
  const { store, clock, config, keys } = runtime;
  const jobs = Object.values(config.jobs);
  const write = (job) => {
    const puts = range(SIZE.runsEach).map((n) => {
      const at = START - MINUTE - (n + 1) * 24 * HOUR;
      const events = [
        { kind: 'start', at, attempt: 1 },
        { kind: 'success', at: at + 9000 + n, attempt: 1, count: 100 + n, log: `log${n}` },
      ];
      return store.runs.put(
        job.key,
        { expectedAt: at, deadline: at + MINUTE, status: 'succeeded', events },
        undefined,
        START,
      );
    });
    return store.commit(puts);
  };
  await pMap(jobs, write, { concurrency: 4 });
  await store.commit(
    range(SIZE.runsEach).map((n) => store.runs.putLog(jobs[0].key, `log${n}`, 'a line of output\n'.repeat(500), START)),
  );

  const observer = new Observer(runtime);
  await observer.tick();
  const [pingKey] = await keys.valid('ping_key');
  const fail = (job) =>
    fetch(`${url}/ping/${pingKey}/${job.name}/1`, { method: 'POST', body: 'it broke' }).then((reply) => reply.text());
  await pMap(jobs.slice(0, SIZE.failedJobs), fail, { concurrency: 8 });
  clock.set(START + SIZE.minutes * MINUTE);
  await observer.tick();
}

async function time(url, headers) {
  const times = [];
  const before = process.cpuUsage();
  for (const _ of range(ROUNDS + 1)) {
    const start = performance.now();
    const reply = await fetch(url, { headers, redirect: 'manual' });
    await reply.text();
    if (reply.status !== 200) throw new Error(`${url} answered ${reply.status}`);
    times.push(Math.round(performance.now() - start));
  }
  const [first, ...rest] = times;
  rest.sort((a, b) => a - b);
  // Of the API and this client, not of the engine. Unlike the others, it says something on a busy machine.
  const { user, system } = process.cpuUsage(before);
  const cpu = Math.round((user + system) / 1000 / times.length);
  return {
    'first ms': first,
    'median ms': rest[ROUNDS / 2],
    'p95 ms': rest[Math.ceil(ROUNDS * 0.95) - 1],
    'CPU ms': cpu,
  };
}

const folder = mkdtempSync(join(tmpdir(), 'tocsin-bench-'));
const engine = await Engine.start(join(folder, 'table.db'));
try {
  const source = await listen(serveWindows);
  const rule = (n) => ({ kind: 'threshold', provider: n === 0 ? 'bad' : 'good', window: '1m', above: 10 });
  const clock = new VirtualClock(START);
  const runtime = await openRuntime({
    config: await parseConfig({
      name: 'bench',
      mode: 'live',
      notify: ['ops'],
      providers: { good: { type: 'http', url: `${source}/good` }, bad: { type: 'http', url: `${source}/bad` } },
      destinations: { ops: { type: 'webhook', url: source } },
      rules: Object.fromEntries(range(SIZE.rules).map((n) => [`rule-${n}`, rule(n)])),
      jobs: { sync: { schedule: '0 10 * * *', tenants: range(SIZE.jobs).map((n) => `t${n}`) } },
    }),
    adapters: builtInAdapters(),
    table: await openLocalTable(engine.endpoint),
    parameters: new MemoryParameters(clock.now),
    fetchSecret: async () => '',
    url: source,
    log: (level, message) => level === 'error' && console.error(message),
    clock,
  });
  const url = await listen(getRequestListener(createApp(runtime).fetch));
  await fill(runtime, url);

  const [token] = await runtime.keys.valid('api_token');
  const body = new URLSearchParams({ name: 'bench', token });
  const signedIn = await fetch(`${url}/sign-in`, { method: 'POST', body, redirect: 'manual' });
  const headers = { cookie: signedIn.headers.get('set-cookie').split(';')[0], authorization: `Bearer ${token}` };
  const { incidents } = await (await fetch(`${url}/v1/incidents?limit=1000`, { headers })).json();
  const pages = {
    overview: '/',
    'overview, last page': '/?jobs=100&incidents=11',
    search: '/?q=t19',
    "a rule's incident": `/incidents/${incidents.find(({ rule }) => rule).id}`,
    "a job's incident": `/incidents/${incidents.find(({ job }) => job === 'sync-t0').id}`,
    job: '/jobs/sync-t0',
    outbox: '/outbox',
  };
  const results = {};
  for (const [name, path] of Object.entries(pages)) results[name] = await time(url + path, headers);
  const slow = Object.keys(results).filter((name) => results[name]['median ms'] >= BUDGET);
  console.table({ ...results, '/metrics (no budget)': await time(`${url}/metrics`, headers) });
  console.log(`${incidents.length} open incidents; ${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)}`);
  if (slow.length > 0) console.error(`The median is ${BUDGET} ms or more for: ${slow.join('; ')}`);
  process.exitCode = slow.length > 0 ? 1 : 0;
} finally {
  await engine.stop();
  rmSync(folder, { recursive: true });
}
