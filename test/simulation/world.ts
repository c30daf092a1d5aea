import { createApp } from '../../lib/api/app.ts';
import { resolveConfig } from '../../lib/config/load.ts';
import { Observer } from '../../lib/observer/observer.ts';
import { Sender } from '../../lib/sender/sender.ts';
import { destinationOf } from '../../lib/store/outbox.ts';
import { FaultyTable } from './faulty-table.ts';
import { Fleet, TIME_LIMIT } from './fleet.ts';
import { Ledger } from './ledger.ts';
import { checkRequest } from './oracle-delivery.ts';
import { adaptersOf, parametersOf } from './outside.ts';
import { configOf, FIRST_RELEASE } from './scenario.ts';
import { SECOND, type Timeline } from './timeline.ts';

/** As in the Lambda handlers, each keeps some of its time for finishing. */
const TICK_BUDGET = TIME_LIMIT - 8 * SECOND;
const SWEEP = { budget: TIME_LIMIT - 20 * SECOND, linger: TIME_LIMIT - 20 * SECOND };
const FROM_STREAM = { budget: 10 * SECOND, linger: 4 * SECOND };

const EXPLAINED = /^(DynamoDB failed|timed out|socket hang up)$|cannot be read|ran out of time/;

/** The three functions, the table and its stream, with a record of all that the oracle needs. */
export class World {
  readonly releases = [FIRST_RELEASE];
  readonly checkIns = [];
  readonly mutes = [];
  /** The incidents that someone tried to close by hand. */
  readonly resolves = [];
  readonly logs = [];
  /** What the API says of each job's runs at the end. */
  readonly runs = {};
  readonly timeline: Timeline;
  readonly scenario;
  readonly ledger: Ledger;
  readonly table: FaultyTable;
  readonly fleets: Record<string, Fleet>;
  /** Whether the stream carries nothing at all, so that only the sweep can deliver. */
  streamIsDown = false;

  constructor(timeline: Timeline, scenario, backing, settingsOf = (release) => configOf(scenario, release)) {
    this.timeline = timeline;
    this.scenario = scenario;
    this.ledger = new Ledger(timeline);
    this.table = new FaultyTable(timeline, backing, (writes, process) => {
      this.ledger.commit(writes, process);
      for (const { kind, item, expect } of writes) if (kind === 'put' && expect === null) this.stream(item);
    });
    const configs = new Map();
    const platformOf = (process) => {
      const adapters = adaptersOf(timeline, scenario, process, (request) => checkRequest(this, request));
      const { release, clock } = process;
      if (!configs.has(release)) configs.set(release, resolveConfig(settingsOf(release), adapters));
      const log = (level: string, message: string) => {
        if (level !== 'error') return;
        this.logs.push(message);
        timeline.check(9, EXPLAINED.test(message), `${process.name} met an error that no fault explains: ${message}`);
        timeline.note(`${process.name} logs: ${message}`);
      };
      const [table, parameters] = [this.table.seenBy(process), parametersOf(timeline, scenario, process)];
      return { config: configs.get(release), adapters, table, parameters, clock, log, url: 'http://tocsin.test' };
    };
    const { shared, writeLatency = scenario.latency } = scenario;
    const latency = { call: scenario.latency, write: writeLatency };
    const common = { timeline, platformOf, latency, shared, release: FIRST_RELEASE };
    // In one process later wake-ups keep a drain going, and nothing limits its time.
    const limit = shared ? 60 * TIME_LIMIT : TIME_LIMIT;
    this.fleets = {
      observer: new Fleet({ ...common, name: 'observer', build: (runtime) => new Observer(runtime) }),
      sender: new Fleet({ ...common, name: 'sender', limit, build: (runtime) => new Sender(runtime) }),
      api: new Fleet({ ...common, name: 'api', build: (runtime) => ({ runtime, app: createApp(runtime) }) }),
    };
  }

  tick(options, ended = undefined): void {
    const label = `a tick ${JSON.stringify(options)}`;
    this.fleets.observer.invoke(label, (observer) => observer.tick({ budget: TICK_BUDGET, ...options }), ended);
  }

  sweep(options = SWEEP): void {
    this.fleets.sender.invoke('a sweep', (sender) => sender.sweep(options));
  }

  /** `ended` is given `{ status, text }`, or nothing. A check-in's path is `/ping/<job>…`, without the key. */
  request(method: string, path: string, body, ended = undefined): void {
    const work = async ({ runtime, app }) => {
      const [[token], [key]] = await Promise.all(['api_token', 'ping_key'].map((name) => runtime.keys.valid(name)));
      const init = { method, headers: { authorization: `Bearer ${token}` }, body: body && JSON.stringify(body) };
      const reply = await app.request(path.replace('/ping/', `/ping/${key}/`), init);
      return { status: reply.status, text: await reply.text() };
    };
    this.fleets.api.invoke(`${method} ${path}`, work, ended);
  }

  private stream({ pk }): void {
    const { timeline } = this;
    const destination = destinationOf(pk);
    if (!destination) return;
    if (this.streamIsDown || timeline.fault('lost stream record', 0.2)) return;
    const wake = () =>
      this.fleets.sender.invoke('a wake-up', (sender) => sender.wakeFromStream([destination], FROM_STREAM));
    timeline.after(
      timeline.random.between(1, timeline.fault('reordered stream record', 0.15) ? 40 * SECOND : 500),
      wake,
    );
    if (timeline.fault('repeated stream record', 0.15)) timeline.after(timeline.random.between(1, 2 * SECOND), wake);
  }
}
