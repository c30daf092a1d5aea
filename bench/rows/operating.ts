import pMap from 'p-map';
import { request } from 'undici';
import { eventually } from '../../test/support/tools.ts';
import { project } from '../support/cli.ts';
import { startMetrics, startReceiver } from '../support/remotes.ts';
import { smallAndLarge } from '../support/sizes.ts';
import { configOf, jobName, jobs, MINUTE, range, rules } from '../support/workload.ts';

async function call(url, { json = undefined, headers = {}, ...options } = {}) {
  const began = performance.now();
  const post = json && { method: 'POST', body: JSON.stringify(json) };
  const reply = await request(url, { headers, ...post, ...options });
  const text = await reply.body.text();
  if (reply.statusCode >= 400) throw new Error(`HTTP ${reply.statusCode}: ${text.slice(0, 200)}`);
  return { ms: performance.now() - began, text, headers: reply.headers };
}

async function signIn({ url, headers }) {
  const body = new URLSearchParams({ name: 'bench', token: headers.authorization.split(' ')[1] }).toString();
  const form = { 'content-type': 'application/x-www-form-urlencoded' };
  const reply = await call(`${url}/sign-in`, { method: 'POST', headers: form, body });
  return { cookie: String(reply.headers['set-cookie']).split(';')[0] };
}

/** Half the jobs have an open incident that has been delivered, and one job has `runs` runs on record. */
async function fill({ url, ping, headers }, receiver, count, runs) {
  const failing = range(count / 2).map((n) => `${jobName(n + 1)}/fail`);
  await pMap(failing, (path) => call(`${url}${ping}/${path}`), { concurrency: 16 });
  const midnight = new Date().setUTCHours(0, 0, 0, 0);
  for (const n of range(runs)) {
    await call(
      `${url}${ping}/${jobName(0)}?expected_at=${new Date(midnight - (runs - n) * 60 * MINUTE).toISOString()}`,
    );
  }
  await eventually(() => receiver.received.length >= failing.length);
  const { incidents } = JSON.parse((await call(`${url}/v1/incidents?limit=1000`, { headers })).text);
  return incidents.map(({ id }) => id);
}

/** The routes, the pages, and the commands that act on a deployment, against `tocsin serve`. */
export function operating(bench) {
  return smallAndLarge(bench, async (context, large) => {
    const { scope, runs } = context;
    // Each run that closes an incident needs one of its own.
    const count = Math.max(large ? bench.size(2000) : 0, 4 * runs + 8);
    const [metrics, receiver] = [await scope.own(startMetrics()), await scope.own(startReceiver())];
    // Windows and ticks are long, so that judging stays out of the way of what is timed.
    const sections = { rules: rules(count, { window: '1h' }), jobs: jobs(count) };
    const folder = project(context, configOf({ metrics, receiver, ...sections }));
    const began = performance.now();
    const server = await folder.serve('--tick', '1m');
    const started = performance.now() - began;
    const { url, headers } = server;
    const [id, ...ids] = await fill(server, receiver, count, large ? bench.size(500) : 5);
    const session = await signIn(server);

    const get = (path) => () => call(url + path, { headers });
    const page = (path) => () => call(url + path, { headers: session });
    const post = (path, json) => call(url + path, { headers, json: { by: 'bench', note: 'timing', ...json } });
    const tocsin =
      (...args) =>
      () =>
        folder.run(args, { expect: [0, 1] }).then(requireAnswer);
    const mutes = [];
    const job = jobName(0);
    return {
      '`serve`, until it answers': () => ({ ms: started }),
      '`GET /healthz`': get('/healthz'),
      '`GET /metrics`': get('/metrics'),
      '`GET /v1/status`': get('/v1/status'),
      '`GET /v1/config`': get('/v1/config'),
      '`GET /v1/incidents?limit=1000`': get('/v1/incidents?limit=1000'),
      '`GET /v1/incidents/<id>`': get(`/v1/incidents/${id}`),
      '`GET /v1/decisions`': get('/v1/decisions'),
      '`GET /v1/jobs/<job>/runs`': get(`/v1/jobs/${job}/runs`),
      '`GET /v1/outbox`': get('/v1/outbox'),
      '`GET /v1/mutes`': get('/v1/mutes'),
      '`POST /v1/incidents/<id>/ack`': (run) => post(`/v1/incidents/${ids[run]}/ack`),
      '`POST /v1/incidents/<id>/resolve`': () => post(`/v1/incidents/${ids.pop()}/resolve`),
      '`POST /v1/mutes`': () => post('/v1/mutes', { job, for: '1h' }),
      'The overview page': page('/'),
      "An incident's page": page(`/incidents/${id}`),
      "A job's page": page(`/jobs/${job}`),
      'The outbox page': page('/outbox'),
      '`doctor`': tocsin('doctor'),
      '`status`': tocsin('status'),
      '`incidents`': tocsin('incidents'),
      '`show`': tocsin('show', id),
      '`runs`': tocsin('runs', job),
      '`outbox`': tocsin('outbox'),
      '`plan`': tocsin('plan'),
      '`compare`': tocsin('compare'),
      '`export`': tocsin('export'),
      '`backtest` of a job': tocsin('backtest', job, '--since', '30d'),
      '`keys`': tocsin('keys'),
      '`url`': tocsin('url', job),
      '`open --print`': tocsin('open', '--print'),
      '`ack`': tocsin('ack', id),
      '`resolve`': () => folder.run(['resolve', ids.pop(), '--note', 'timing']),
      async '`mute`'() {
        const ran = await folder.run(['mute', '--job', job, '--for', '1h', '--note', 'timing', '--json']);
        mutes.push(JSON.parse(ran.stdout).mute.id);
        return ran;
      },
      '`unmute`': (run) => folder.run(['unmute', mutes[run % mutes.length]]),
      '`send-test`': tocsin('send-test', 'ops'),
      '`pause`': tocsin('pause'),
      '`resume`': tocsin('resume'),
    };
  });
}

/** Exit status 1 is a finding, such as an open incident, unless it comes with no report. */
function requireAnswer(ran) {
  if (ran.status !== 0 && !ran.stdout) throw new Error(ran.stderr);
  return ran;
}
