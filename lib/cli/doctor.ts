import type { Command } from 'commander';
import { count } from '../config/words.ts';
import { messageOf } from '../domain/errors.ts';
import { type Examination, examineObserver } from '../observer/doctor.ts';
import type { Deployment } from '../remote/deployment.ts';
import { invoke, runtimeHere } from '../remote/inside.ts';
import type { Finding } from '../runtime/findings.ts';
import { examineSender } from '../sender/doctor.ts';
import { addReadOptions, type ReadOptions } from './options.ts';
import { paint, print, printJson, printTable } from './output.ts';
import { connect } from './target.ts';

const EXAMPLES = `
It notifies nobody and records nothing, but it does ping the heartbeat. It exits with 1 if a check fails.
It tries the file from this shell. With --aws it tries what is deployed, inside the functions, with their roles and network.

Examples:
  tocsin doctor
  tocsin doctor --aws --json`;

const COLOURS = { ok: 'green', warning: 'yellow', failed: 'red' } as const;
const KINDS: Finding['kind'][] = ['function', 'secret', 'provider', 'rule', 'feed', 'heartbeat', 'destination'];
/** Past this many checks, only those that need attention are listed. */
const SHOWN = 60;

export function define(command: Command): void {
  addReadOptions(command, EXAMPLES).action(async (options: ReadOptions) => {
    const deployment = await connect(options);
    const found = await (options.aws ? examineDeployed(deployment) : examineHere(deployment, options.config));
    // Both handlers may read one secret, and each invocation tells of the providers that it met.
    const checks = [...new Map(found.map((each) => [JSON.stringify(each), each])).values()].sort(
      (a, b) => KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind),
    );
    const ok = checks.every(({ status }) => status !== 'failed');
    if (!ok) process.exitCode = 1;
    if (options.json) printJson({ ok, checks });
    else printChecks(checks);
  });
}

async function examineHere(deployment: Deployment, file: string): Promise<Finding[]> {
  const runtime = await runtimeHere(deployment, file);
  return (await Promise.all([examineObserver(runtime), examineSender(runtime)])).flatMap(({ findings }) => findings);
}

async function examineDeployed(deployment: Deployment): Promise<Finding[]> {
  await deployment.stack();
  const examine = async (name: 'observer' | 'sender', from = 0): Promise<Finding[]> => {
    try {
      const { findings, next } =
        (await invoke<Partial<Examination> | null>(deployment, name, { doctor: { from } })) ?? {};
      if (!findings) throw new Error('it did not answer as expected; deploy this release of Tocsin');
      return next === undefined ? findings : findings.concat(await examine(name, next));
    } catch (error) {
      return [{ kind: 'function', name, status: 'failed', message: messageOf(error) }];
    }
  };
  return (await Promise.all([examine('observer'), examine('sender')])).flat();
}

function printChecks(checks: Finding[]): void {
  const shown = checks.filter(({ status }) => checks.length <= SHOWN || status !== 'ok');
  const rows = shown.map(({ status, kind, name, message }) => [
    paint(COLOURS[status], status),
    kind === name ? kind : `${kind} ${name}`,
    message,
  ]);
  if (rows.length > 0) {
    printTable([], rows);
    print();
  }
  const amount = (wanted: Finding['status']): number => checks.filter(({ status }) => status === wanted).length;
  const unreached = checks.some(({ kind, status }) => kind === 'provider' && status === 'failed');
  print(
    `${amount('ok')} ok, ${count(amount('warning'), 'warning')}, ${amount('failed')} failed.${unreached ? " A failed provider's rules could not be tried." : ''}`,
  );
}
