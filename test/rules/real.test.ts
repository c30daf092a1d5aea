import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { project } from '../support/cli.ts';
import { startPrometheus, startVictoriaMetrics } from '../support/prometheus.ts';
import { listen } from '../support/server.ts';
import { eventually, lacks } from '../support/tools.ts';
import { MINUTE, T0 } from '../support/world.ts';
import { history, lag, quickWorld } from './kit.ts';

async function serving(handle) {
  const server = await listen(handle);
  onTestFinished(() => server.close());
  return server;
}

test.skipIf(lacks('prometheus'))(
  'Prometheus scrapes failures, and serve sends one opened and one resolved',
  async () => {
    // Each scrape finds 20 more deliveries, of which `failing` failed.
    const counter = { failing: 0, delivered: 0, failed: 0 };
    const exporter = await serving((_request, response) => {
      counter.failed += counter.failing;
      counter.delivered += 20 - counter.failing;
      const lines = ['delivered', 'failed'].map(
        (outcome) => `deliveries_total{outcome="${outcome}"} ${counter[outcome]}\n`,
      );
      response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4' }).end(lines.join(''));
    });
    const prometheus = await startPrometheus({ scrape: `127.0.0.1:${exporter.port}` });
    onTestFinished(() => prometheus.stop());
    const receiver = await serving((_request, response) => response.end());
    await eventually(() => exporter.requests.length > 2);

    const lastScrape = (series) => `sum(idelta(${series}[30s]))`;
    const tocsin = project({
      name: 'real',
      mode: 'live',
      notify: ['ops'],
      providers: { prom: { type: 'prometheus', url: prometheus.url } },
      destinations: { ops: { type: 'webhook', url: receiver.url } },
      rules: {
        deliveries: {
          kind: 'failures',
          provider: 'prom',
          window: '1s',
          settle: '1s',
          counts: 'final-outcomes',
          attempted: lastScrape('deliveries_total'),
          failed: lastScrape('deliveries_total{outcome="failed"}'),
          absent_failures: 'zero',
          min_attempts: 20,
          min_failures: 3,
        },
      },
    });
    const server = await tocsin.serve('--tick', '1s');
    const keys = await tocsin.json('keys');
    const headers = { authorization: `Bearer ${keys.api_token}` };
    const incidents = async () =>
      (await (await fetch(`${server.url}/v1/incidents?state=all`, { headers })).json()).incidents;

    counter.failing = 3;
    await eventually(async () => (await incidents())[0]?.observations > 10);
    expect(receiver.requests).toHaveLength(1);
    counter.failing = 0;
    await eventually(() => receiver.requests.length > 1);

    const verifier = new Webhook(keys.signing_keys.ops);
    const [{ id }, ...others] = await incidents();
    expect(others).toEqual([]);
    expect(receiver.requests.map(({ body, headers }) => verifier.verify(body, headers))).toMatchObject([
      { type: 'incident.opened', data: { incident: { id }, evidence: { attempted: 20, failed: 3 } } },
      { type: 'incident.resolved', data: { incident: { id, resolution: 'recovered' }, evidence: { failed: 0 } } },
    ]);
  },
  180_000,
);

test('a breach that came and went while serve was killed is reported on restart, as late', async () => {
  const bad = { from: Infinity, to: Infinity };
  const source = await serving(({ url }, response) => {
    const query = new URL(url, 'http://source').searchParams;
    const samples = [];
    for (let end = Date.parse(query.get('start')); end <= Date.parse(query.get('end')); end += 1000) {
      samples.push({ window_end: new Date(end).toISOString(), value: end > bad.from && end <= bad.to ? 20 : 0 });
    }
    response.end(JSON.stringify(samples));
  });
  const receiver = await serving((_request, response) => response.end());
  const tocsin = project({
    name: 'killed',
    mode: 'live',
    notify: ['ops'],
    providers: { app: { type: 'http', url: source.url } },
    destinations: { ops: { type: 'webhook', url: receiver.url } },
    rules: { lag: { ...lag, window: '1s' } },
  });
  const server = await tocsin.serve('--tick', '1s');
  await eventually(async () => (await tocsin.json('status')).rules[0].last_window_end);
  await server.kill('SIGKILL');
  Object.assign(bad, { from: Date.now(), to: Date.now() + 2000 });
  await eventually(() => Date.now() > bad.from + 7000);
  await tocsin.serve('--tick', '1s');
  await eventually(() => receiver.requests.length > 1);
  expect(receiver.requests.map(({ body }) => JSON.parse(body))).toMatchObject([
    { type: 'incident.opened', data: { late: true } },
    { type: 'incident.resolved', data: { incident: { resolution: 'recovered' } } },
  ]);
});

test.skipIf(lacks('prometheus', 'promtool', 'victoria-metrics'))(
  'Prometheus and VictoriaMetrics give the same incidents, live and in a catch-up',
  async () => {
    const marks = { a: '000XXX0X0000XX------XX0000', b: '00000000XXX000000---000000' };
    const series = Object.entries(marks).map(([site, windows]) => ({
      name: 'depth',
      labels: { site },
      samples: [...windows].flatMap((mark, index) =>
        mark === '-'
          ? []
          : [5, 20, 35, 50].map((second) => [T0 + index * MINUTE + second * 1000, mark === 'X' ? 20 : 0]),
      ),
    }));
    // VictoriaMetrics refuses samples from the future.
    const shift = Math.floor((Date.now() - T0) / MINUTE) - 120;
    for (const { samples } of series) for (const sample of samples) sample[0] += shift * MINUTE;
    const query = 'max by (site) (max_over_time(depth[$window]))';
    const rules = { depth: { ...lag, provider: 'prom', query, fire_after: 2, recover_after: 2, settle: '0s' } };

    const outcomes = [];
    for (const [flavor, start] of Object.entries({
      prometheus: startPrometheus,
      victoriametrics: startVictoriaMetrics,
    })) {
      const server = await start({ series });
      onTestFinished(() => server.stop());
      for (const step of [1, 25]) {
        const world = await quickWorld({ providers: { prom: { type: 'prometheus', url: server.url, flavor } }, rules });
        for (let minute = 1; minute <= 26; minute += step) await world.run(shift + minute);
        const lines = await history(world, shift);
        outcomes.push({ lines, ids: (await world.incidents()).map(({ id }) => id).sort() });
      }
    }
    expect(outcomes[0].lines).toEqual([
      'breach a 5-10 recovered',
      'breach b 10-13 recovered',
      'breach a 14-24 recovered',
      'no_data a 16-21 recovered',
      'no_data 19-21 recovered',
    ]);
    expect(outcomes).toEqual(Array(4).fill(outcomes[0]));
  },
);
