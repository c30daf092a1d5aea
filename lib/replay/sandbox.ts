import type { Clock } from '../io/clock.ts';
import { CheckIns } from '../ledger/jobs.ts';
import { Observer } from '../observer/observer.ts';
import type { Provider } from '../providers/provider.ts';
import { MemoryParameters } from '../runtime/parameters.ts';
import { openRuntime, type Platform, type Runtime } from '../runtime/runtime.ts';
import { MemoryTable } from '../store/memory.ts';
import type { Table } from '../store/table.ts';

interface Options extends Pick<Platform, 'config' | 'tick' | 'onCommit'> {
  clock: Clock;
  providers?: Provider[];
  table?: Table;
}

/** The real observer and ledger, with no secret, no channel and, unless given one, no database. */
export async function openSandbox({
  providers = [],
  table = new MemoryTable(),
  ...options
}: Options): Promise<{ runtime: Runtime; observer: Observer; checkIns: CheckIns }> {
  const runtime = await openRuntime({
    ...options,
    table,
    adapters: { providers: new Map(providers.map((each) => [each.type, each])), channels: new Map() },
    parameters: new MemoryParameters(options.clock.now),
    fetchSecret: () => Promise.reject(new Error('a replay has no secrets')),
    url: '',
    log: () => {},
  });
  return { runtime, observer: new Observer(runtime), checkIns: new CheckIns(runtime) };
}
