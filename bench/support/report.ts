import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { markdown } from './figures.ts';
import { peerVersions } from './peers.ts';

const PAGE = join(import.meta.dirname, '../../docs/cost-and-speed.md');
const HEADERS = {
  targets: ['Work', 'Tocsin', 'Peers', 'Target', 'Met'],
  others: ['Work', 'Small', 'Large'],
};

export function setting(runs) {
  const machine = `${availableParallelism()} cores (${cpus()[0].model}) with ${Math.round(totalmem() / 2 ** 30)} GB`;
  const programs = [`Node ${process.versions.node}`, ...peerVersions()].join(', ');
  return `Measured on ${new Date().toISOString().slice(0, 10)} with \`--runs ${runs}\`, on ${machine}: ${programs}.`;
}

function tableOf(name, rows) {
  const own = rows.filter(({ table }) => table === name).map(({ cells }) => cells);
  return own.length > 0 ? markdown(HEADERS[name], own) : undefined;
}

export function tables(rows) {
  return Object.keys(HEADERS).flatMap((name) => tableOf(name, rows) ?? []);
}

/** Puts these rows into the page's tables, each in place of the one for the same work. The others stay. */
export function refreshPage(rows, runs, file = PAGE) {
  const between = /(<!-- bench:(\w+) -->\n)(.*?)(<!-- \/bench -->)/gs;
  const refreshed = readFileSync(file, 'utf8').replace(between, (all, open, name, old, close) => {
    const table = tableOf(name, rows);
    if (!table) return all;
    const lines = [...old.split('\n').filter((line) => line.startsWith('|')), ...table.split('\n')];
    const byWork = new Map(lines.map((line) => [line.split(' | ')[0], line]));
    return `${open}${[...byWork.values()].join('\n')}\n\n${setting(runs)}\n${close}`;
  });
  writeFileSync(file, refreshed);
}
