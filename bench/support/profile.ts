import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const SHOWN = 25;

/** The functions in which the profiles of a folder spent most time of their own, as lines of text. */
export function hottest(folder) {
  const spent = new Map();
  for (const file of readdirSync(folder).filter((name) => name.endsWith('.cpuprofile'))) {
    const { nodes, samples } = JSON.parse(readFileSync(join(folder, file), 'utf8'));
    const frames = new Map(nodes.map(({ id, callFrame }) => [id, callFrame]));
    // Samples are counted and not timed, or waiting for a core would pass for work.
    for (const id of samples) {
      const { functionName, url, lineNumber } = frames.get(id);
      const name = `${functionName || '(anonymous)'} ${url && `${basename(url)}:${lineNumber + 1}`}`;
      if (functionName !== '(idle)' && url !== 'node:inspector') spent.set(name, (spent.get(name) ?? 0) + 1);
    }
  }
  const total = [...spent.values()].reduce((sum, each) => sum + each, 0);
  const top = [...spent].sort((a, b) => b[1] - a[1]).slice(0, SHOWN);
  return top.map(([name, each]) => `${((100 * each) / total).toFixed(1).padStart(5)}%  ${name}`);
}
