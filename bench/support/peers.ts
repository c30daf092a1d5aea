import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../../test/support/server.ts';
import { lacks, tool } from '../../test/support/tools.ts';
import { launch } from './cli.ts';
import { startServer } from './remotes.ts';

const ALERTMANAGER = 'prometheus-alertmanager';

export function peerVersions() {
  const stated = (name) => {
    const { stdout } = spawnSync(tool(name), ['--version'], { encoding: 'utf8' });
    // Debian builds vmalert without its version.
    const text = stdout.trim() || spawnSync('dpkg-query', ['-W', 'victoria-metrics'], { encoding: 'utf8' }).stdout;
    return /\d+\.\d+\.\d+/.exec(text)?.[0] ?? 'of unknown version';
  };
  const peers = Object.entries({ vmalert: 'vmalert', Prometheus: 'prometheus', Alertmanager: ALERTMANAGER });
  return peers.filter(([, name]) => !lacks(name)).map(([title, name]) => `${title} ${stated(name)}`);
}

/** Writes JSON, which is YAML too, and returns its path. */
export function jsonFile(scope, content) {
  const file = join(scope.folder(), 'file.yml');
  writeFileSync(file, JSON.stringify(content));
  return file;
}

async function startPeer(scope, name, readyPath, argsFor) {
  const address = `127.0.0.1:${await freePort()}`;
  const peer = launch(scope, tool(name), argsFor(address));
  await peer.until(async () => (await fetch(`http://${address}${readyPath}`)).ok);
  return { pid: peer.pid, address };
}

/** The CPU time that a process has used, on Linux. */
export function cpuMsOf(pid) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return ((Number(user) + Number(system)) * 1000) / Number(execFileSync('getconf', ['CLK_TCK']));
}

export async function startVmalert(scope, source, group, flags = []) {
  const notifier = await scope.own(startServer(() => {}));
  return startPeer(scope, 'vmalert', '/health', (address) => [
    `-httpListenAddr=${address}`,
    `-datasource.url=${source.url}`,
    `-notifier.url=${notifier.url}`,
    `-rule=${jsonFile(scope, { groups: [{ name: 'bench', ...group }] })}`,
    ...flags,
  ]);
}

/** Prometheus with one alerting rule, and an Alertmanager that sends each alert to `receiver` by itself. */
export async function startAlerting(scope, { expr, seconds, exposition, receiver, route }) {
  const routing = {
    route: { receiver: 'ops', group_by: ['...'], ...route },
    receivers: [{ name: 'ops', webhook_configs: [{ url: receiver.url, send_resolved: false }] }],
  };
  const alertmanager = await startPeer(scope, ALERTMANAGER, '/-/ready', (address) => [
    `--web.listen-address=${address}`,
    '--cluster.listen-address=',
    `--config.file=${jsonFile(scope, routing)}`,
    `--storage.path=${scope.folder()}`,
  ]);
  const target = await scope.own(startServer(() => ({ type: 'text/plain', body: exposition })));
  const config = {
    global: { evaluation_interval: `${seconds}s`, scrape_interval: '5s' },
    rule_files: [jsonFile(scope, { groups: [{ name: 'bench', rules: [{ alert: 'Bench', expr }] }] })],
    alerting: { alertmanagers: [{ static_configs: [{ targets: [alertmanager.address] }] }] },
    scrape_configs: [{ job_name: 'bench', static_configs: [{ targets: [new URL(target.url).host] }] }],
  };
  await startPeer(scope, 'prometheus', '/-/ready', (address) => [
    `--web.listen-address=${address}`,
    `--config.file=${jsonFile(scope, config)}`,
    `--storage.tsdb.path=${scope.folder()}`,
  ]);
}
