import type { Adapters } from '../config/adapters.ts';
import type { Config } from '../domain/config.ts';
import { messageOf } from '../domain/errors.ts';
import { MINUTE } from '../domain/time.ts';
import type { Step } from '../domain/watch.ts';
import { type Clock, systemClock } from '../io/clock.ts';
import { openStore, type Store } from '../store/store.ts';
import type { Table } from '../store/table.ts';
import { Keys } from './keys.ts';
import { KillSwitch } from './kill-switch.ts';
import { adoptNames } from './names.ts';
import type { Parameters } from './parameters.ts';
import { Secrets } from './secrets.ts';

/** Its fields hold no secret. */
export type Log = (level: 'info' | 'warn' | 'error', message: string, fields?: Record<string, unknown>) => void;

/** What differs between AWS, `serve` and a fixture. */
export interface Platform {
  config: Config;
  adapters: Adapters;
  table: Table;
  parameters: Parameters;
  fetchSecret(name: string): Promise<string>;
  /** Where this deployment's API answers, unless the configuration says otherwise. */
  url: string;
  log: Log;
  clock?: Clock;
  /** The time between ticks. */
  tick?: number;
  /** Called after each commit of a watch. */
  onCommit?(step: Pick<Step<unknown>, 'incidents' | 'messages'>): void;
}

/** What the three handlers work with. */
export interface Runtime
  extends Required<Pick<Platform, 'config' | 'adapters' | 'url' | 'log' | 'clock' | 'tick' | 'onCommit'>> {
  store: Store;
  secrets: Secrets;
  keys: Keys;
  killSwitch: KillSwitch;
  /** Logs an error that harms only what it is about. */
  report(error: unknown): void;
}

export async function openRuntime(platform: Platform): Promise<Runtime> {
  const { adapters, parameters, log, clock = systemClock, tick = MINUTE, onCommit = () => {} } = platform;
  const store = openStore(platform.table, platform.config.retention);
  const config = await adoptNames(platform.config, store.notes);
  return {
    config,
    adapters,
    store,
    clock,
    tick,
    log,
    onCommit,
    url: (config.url ?? platform.url).replace(/\/+$/, ''),
    secrets: new Secrets(clock, platform.fetchSecret),
    keys: new Keys(parameters, clock),
    killSwitch: new KillSwitch(parameters, store.notes, clock),
    report: (error) => log('error', messageOf(error)),
  };
}
