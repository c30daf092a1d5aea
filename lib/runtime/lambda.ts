import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { loadAdapters } from '../config/adapters.ts';
import type { Config } from '../domain/config.ts';
import { MINUTE } from '../domain/time.ts';
import { systemClock } from '../io/clock.ts';
import { DynamoTable } from '../store/dynamo.ts';
import { Cached } from './cached.ts';
import { type Log, openRuntime, type Runtime } from './runtime.ts';
import { awsSecret, SsmParameters } from './ssm.ts';

/** One bare JSON object a line, which is what both Logs Insights and embedded metrics need. */
function writeLine(fields: object): void {
  process.stdout.write(`${JSON.stringify(fields)}\n`);
}

const log: Log = (level, message, fields) => writeLine({ level, message, ...fields });

export function emitMetrics({ config, clock }: Runtime, values: Record<string, number>): void {
  const Metrics = Object.keys(values).map((Name) => ({ Name }));
  const CloudWatchMetrics = [{ Namespace: 'Tocsin', Dimensions: [['Deployment']], Metrics }];
  writeLine({ _aws: { Timestamp: clock.now(), CloudWatchMetrics }, Deployment: config.name, ...values });
}

/** Builds a handler's parts at its first invocation, and again at the next if that failed. `folder` holds its asset. */
export function onFirstUse<T>(folder: string, build: (runtime: Runtime) => T): () => Promise<T> {
  const parts = new Cached(systemClock, async () => build(await lambdaRuntime(process.env.LAMBDA_TASK_ROOT ?? folder)));
  return () => parts.get(Number.POSITIVE_INFINITY);
}

async function lambdaRuntime(folder: string): Promise<Runtime> {
  const config: Config = JSON.parse(await readFile(join(folder, 'config.json'), 'utf8'));
  const parameters = new SsmParameters(config.name);
  return openRuntime({
    config,
    adapters: await loadAdapters(config.plugins.map((path) => join(folder, path))),
    table: new DynamoTable({ name: process.env.TOCSIN_TABLE ?? '' }),
    parameters,
    fetchSecret: (name) => awsSecret(parameters, name),
    url: process.env.TOCSIN_URL ?? '',
    log,
  });
}

/** How long an invocation may work, keeping `reserve`, or at most half its time, for finishing cleanly. */
export function timeLeft(context: { getRemainingTimeInMillis?(): number } | undefined, reserve: number): number {
  const remaining = context?.getRemainingTimeInMillis?.() ?? MINUTE;
  return Math.max(remaining - reserve, remaining / 2);
}
