import { Pool } from 'undici';
import { eventually } from '../../test/support/tools.ts';
import { project } from '../support/cli.ts';
import { median, quantile, repeat, result, time, timed, whole } from '../support/figures.ts';
import { preciseNow, startReceiver } from '../support/remotes.ts';
import { configOf, jobName, jobs, range } from '../support/workload.ts';

const CONNECTIONS = 16;
const SPELL = 3000;

async function serveJobs(bench, count) {
  const receiver = await bench.scope.own(startReceiver());
  const { url, ping } = await project(bench, configOf({ receiver, jobs: jobs(count) })).serve();
  const pool = await bench.scope.own(new Pool(url, { connections: CONNECTIONS }));
  const checkIn = async (path) => {
    const { statusCode, body } = await pool.request({ method: 'GET', path: `${ping}/${path}` });
    const text = await body.text();
    if (statusCode !== 200) throw new Error(`a check-in was answered ${statusCode}: ${text}`);
  };
  return { receiver, checkIn };
}

export async function fail(bench) {
  const [warmUp, count] = [10, 20 * bench.runs];
  const { receiver, checkIn } = await serveJobs(bench, warmUp + count);
  const waits = await repeat(warmUp + count, async (n) => {
    const sent = preciseNow();
    await checkIn(`${jobName(n)}/fail`);
    const { at } = await eventually(() => receiver.received.find(({ body }) => body.data.incident.job === jobName(n)));
    return at - sent;
  });
  const wait = median(waits.slice(warmUp));
  return result('A `fail` check-in to its webhook, locally', {
    tocsin: time(wait),
    target: 'under 25 ms',
    met: wait < 25,
  });
}

export async function checkIns(bench) {
  const count = bench.size(1000);
  const { checkIn } = await serveJobs(bench, count);
  let sent = 0;
  const spell = async () => {
    const [began, waits] = [performance.now(), []];
    const connection = async () => {
      while (performance.now() - began < SPELL) waits.push(await timed(() => checkIn(jobName(sent++ % count))));
    };
    await Promise.all(range(CONNECTIONS).map(connection));
    return { rate: (1000 * waits.length) / (performance.now() - began), p99: quantile(waits, 0.99) };
  };
  const spells = (await repeat(bench.runs + 1, spell)).slice(1);
  const [rate, p99] = ['rate', 'p99'].map((figure) => median(spells.map((each) => each[figure])));
  return result(`Check-ins a second, ${CONNECTIONS} connections, ${whole(count)} jobs`, {
    tocsin: `${whole(rate)}, p99 ${time(p99)}`,
    target: '600, p99 under 100 ms',
    met: rate >= 600 && p99 < 100,
  });
}
