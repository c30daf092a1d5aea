import { InputError } from '../domain/errors.ts';
import { isCandidate } from '../domain/policy.ts';
import { iso, MINUTE } from '../domain/time.ts';
import type { Log, Platform } from '../runtime/runtime.ts';
import { type Cell, paint, print } from './output.ts';

/** What `serve` and `demo` share: a running log on the terminal, and a clean stop. */

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535)
    throw new InputError(`--port must be a number up to 65535, not "${text}"`);
  return Number(text);
}

export function printTimed(...cells: Cell[]): void {
  print(
    paint('dim', iso(Date.now())),
    ...cells.map((cell) => (typeof cell === 'string' ? cell.replaceAll('\n', ' ') : cell)),
  );
}

/** With a tick each second, one lasting fault would bury everything else. */
const saidLately = new Set<string>();

export const logLine: Log = (level, message, fields = {}) => {
  const details = Object.entries(fields).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const line = String([message, details]);
  if (level !== 'info') {
    if (saidLately.has(line)) return;
    saidLately.add(line);
    setTimeout(() => saidLately.delete(line), MINUTE).unref();
  }
  printTimed(
    level === 'info' ? message : paint(level === 'warn' ? 'yellow' : 'red', `${level}: ${message}`),
    ...details,
  );
};

export const printTransitions: NonNullable<Platform['onCommit']> = ({ incidents }) => {
  for (const { incident, events } of incidents.filter((each) => !isCandidate(each.incident.watch.owner))) {
    for (const { type, resolution, by, summary = `by ${by}` } of events) {
      const colour = resolution === 'recovered' ? 'green' : resolution || type === 'acked' ? 'yellow' : 'red';
      printTimed(paint(colour, `incident ${type}`), incident.id, `${incident.name}:`, summary);
    }
  }
};

/** Takes a start that is still under way, so that a signal during it stops cleanly too. */
export function stopOnSignal(starting: Promise<{ stop(): Promise<void> }>): void {
  const signalled = new Promise((resolve) => {
    // Not `once`: under npm, one Ctrl-C arrives twice.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, resolve);
  });
  signalled
    .then(async () => (await starting).stop())
    .then(
      () => process.exit(0),
      () => process.exit(1),
    );
}
