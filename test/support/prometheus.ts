import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './server.ts';
import { eventually, startTool, tool } from './tools.ts';

/** In both servers, `series` is `[{ name, labels, samples: [[milliseconds, value]] }]`, with samples oldest first. */

function sampleLines(series, stamp) {
  const byName = series.toSorted((a, b) => a.name.localeCompare(b.name));
  return byName.flatMap(({ name, labels = {}, samples }) => {
    const pairs = Object.entries(labels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
    const head = pairs.length > 0 ? `${name}{${pairs}}` : name;
    return samples.map(([at, value]) => `${head} ${String(value).replace('Infinity', 'Inf')} ${stamp(at)}\n`);
  });
}

/** Runs `program` on a free port, with a folder of its own that `stop` removes. */
async function startServer(program, readyPath, prepare) {
  const folder = await mkdtemp(join(tmpdir(), `tocsin-${program}-`));
  const remove = () => rm(folder, { recursive: true, force: true });
  try {
    const args = await prepare(folder);
    const address = `127.0.0.1:${await freePort()}`;
    const url = `http://${address}`;
    const server = await startTool(program, args(address), url + readyPath);
    return { url, stop: () => server.stop().then(remove) };
  } catch (error) {
    await remove();
    throw error;
  }
}

/** A real Prometheus that holds `series`, and scrapes `scrape` (`host:port`) each `scrapeInterval` (`'1s'`, or ms). */
export function startPrometheus({ series = [], scrape = undefined, scrapeInterval = '1s' } = {}) {
  return startServer('prometheus', '/-/ready', async (folder) => {
    const [data, samples, config] = ['data', 'samples.txt', 'prometheus.yml'].map((name) => join(folder, name));
    if (series.length > 0) {
      await writeFile(samples, `${sampleLines(series, (at) => at / 1000).join('')}# EOF\n`);
      const backfill = ['tsdb', 'create-blocks-from', 'openmetrics', '--max-block-duration=8760h', samples, data];
      await promisify(execFile)(tool('promtool'), backfill);
    }
    const interval = typeof scrapeInterval === 'number' ? `${scrapeInterval}ms` : scrapeInterval;
    const jobs = scrape
      ? [{ job_name: 'app', scrape_interval: interval, static_configs: [{ targets: [scrape] }] }]
      : [];
    await writeFile(config, JSON.stringify({ scrape_configs: jobs }));
    return (address) => [
      `--config.file=${config}`,
      `--storage.tsdb.path=${data}`,
      '--storage.tsdb.retention.time=100y',
      `--web.listen-address=${address}`,
    ];
  });
}

/** A real VictoriaMetrics that holds `series`. It drops NaN, and samples more than two days ahead of the clock. */
export async function startVictoriaMetrics({ series = [] } = {}) {
  const server = await startServer('victoria-metrics', '/health', (folder) => (address) => [
    `-storageDataPath=${folder}`,
    '-retentionPeriod=100y',
    `-httpListenAddr=${address}`,
  ]);
  const expected = series.flatMap(({ samples }) => samples).filter(([, value]) => !Number.isNaN(value)).length;
  try {
    await fetch(`${server.url}/api/v1/import/prometheus`, {
      method: 'POST',
      body: sampleLines(series, String).join(''),
    });
    // An import is acknowledged before it can be queried.
    await eventually(async () => {
      await fetch(`${server.url}/internal/force_flush`);
      const exported = await fetch(`${server.url}/api/v1/export?match[]={__name__!=""}&start=1&end=9000000000`);
      // The export is not always JSON: it spells infinity as +Inf.
      const lists = (await exported.text()).match(/"timestamps":\[[^\]]*/g) ?? [];
      return lists.flatMap((list) => list.split(',')).length >= expected;
    });
  } catch (error) {
    await server.stop();
    throw error;
  }
  return server;
}
