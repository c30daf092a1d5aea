import type { Feed, Rule } from '../domain/config.ts';
import { groupBy } from '../domain/group.ts';
import { ownersOf } from '../domain/policy.ts';
import { MINUTE } from '../domain/time.ts';
import type { Watch } from '../domain/watch.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Bucket } from '../store/buckets.ts';
import type { Stored } from '../store/record.ts';
import { BUCKETS, bucketOf } from '../store/watches.ts';
import { reviewBlind } from './blind.ts';
import { DueWork } from './due.ts';
import { FeedPoller } from './feeds.ts';
import { judgeHealth } from './health.ts';
import { Holdings } from './holdings.ts';
import { Reader } from './reader.ts';
import { RuleRunner } from './rules.ts';
import { pingHeartbeat } from './self-watch.ts';
import { Tick, type TickOptions } from './tick.ts';
import { upkeep } from './upkeep.ts';

/** Tocsin's own watches may turn up in a vacant bucket, but the next minute is soon enough to find them. */
const VACANT_FOR = MINUTE / 2;

export interface TickReport {
  /** How many rules were asked about, and how many jobs looked at. */
  rules: number;
  jobs: number;
  /** Whether all that was due was done. A provider that fails is an incident, and does not count against this. */
  complete: boolean;
  problems: string[];
}

/** One tick judges the rules, jobs and feeds of a shard's buckets. */
export class Observer {
  private readonly runtime: Runtime;
  private readonly reader: Reader;
  private readonly runner = new RuleRunner();
  private readonly poller = new FeedPoller();
  private readonly due: DueWork;
  private readonly rules: Map<number, Rule[]>;
  private readonly feeds: Map<number, Feed[]>;
  /** Buckets with nothing configured and nothing stored, and when they were found so. */
  private readonly vacant = new Map<number, number>();

  /** With `probes`, each tick tries the deployment's own URL. */
  constructor(runtime: Runtime, { probes = false } = {}) {
    const { config, adapters, secrets } = runtime;
    this.runtime = runtime;
    this.reader = new Reader(config, adapters, { readSecret: secrets.read, forgetSecrets: secrets.forget });
    this.due = new DueWork(config, probes);
    this.rules = groupBy(ownersOf(config).rules.values(), bucketOf);
    this.feeds = groupBy(ownersOf(config).feeds.values(), bucketOf);
  }

  async tick(options: TickOptions = {}): Promise<TickReport> {
    const tick = new Tick(this.runtime, this.reader, options);
    const holdings = new Holdings(await this.readBuckets(tick));
    const buckets = [...holdings.buckets.keys()];
    const rulesOf = (bucket: number): Rule[] => this.rules.get(bucket) ?? [];
    const feeds = buckets.flatMap((bucket) => this.feeds.get(bucket) ?? []);

    // Side by side, so that a slow provider holds up no job or feed.
    const [asked, due] = await Promise.all([
      this.runner.run(tick, buckets.flatMap(rulesOf), holdings),
      tick.attempt(() => this.due.run(tick, holdings.buckets)),
      ...feeds.map((feed) => tick.attempt(() => this.poller.poll(tick, feed, holdings))),
    ]);
    const save = (bucket: number): Promise<void> =>
      this.runner.save(tick, bucket, rulesOf(bucket), holdings, due?.marks.get(bucket));
    await Promise.all(buckets.map((bucket) => tick.attempt(() => save(bucket))));
    await tick.attempt(() => judgeHealth(tick, asked, holdings, (rule) => this.runner.cursorOf(rule, holdings)));
    await this.tend(tick, holdings);
    await tick.attempt(() => this.finish(tick));
    return { rules: asked.length, jobs: due?.jobs ?? 0, complete: !tick.incomplete, problems: [...tick.problems] };
  }

  private async readBuckets(tick: Tick): Promise<Map<number, Bucket>> {
    const isVacant = (bucket: number): boolean => Math.abs(tick.now - (this.vacant.get(bucket) ?? 0)) < VACANT_FOR;
    const own = Array.from({ length: BUCKETS }, (_, bucket) => bucket).filter((n) => tick.owns(n) && !isVacant(n));
    const read = await Promise.all(own.map((n) => tick.attempt(() => this.runtime.store.buckets.read(n, tick.report))));
    const buckets = new Map(own.flatMap((bucket, index) => (read[index] ? [[bucket, read[index]] as const] : [])));
    for (const [bucket, { cursors, watches }] of buckets) {
      const stored = watches.length + Object.keys(cursors?.value.rules ?? {}).length > 0 || cursors?.value.jobs;
      if (!stored && !this.rules.has(bucket) && !this.due.marks[bucket]) this.vacant.set(bucket, tick.now);
    }
    return buckets;
  }

  private async tend(tick: Tick, holdings: Holdings): Promise<void> {
    for (const stored of holdings.all().filter(({ value }) => value.id.startsWith('blind:'))) {
      holdings.keep(await tick.attempt(() => reviewBlind(tick, stored)));
    }
    // A rule that an earlier tick is still catching up on must not have its episodes announced halfway.
    const isIdle = ({ value: { owner } }: Stored<Watch>): boolean =>
      owner.kind !== 'rule' || !this.runner.busy.has(owner.key);
    await upkeep(tick, holdings.all().filter(isIdle), (rule) => holdings.cursorOf(rule));
  }

  private async finish(tick: Tick): Promise<void> {
    const { store, clock, config } = this.runtime;
    const { shard, shards, now, problems } = tick;
    await store.notes.beat(shard, { at: now, shards, problems: [...problems] });
    if (tick.incomplete || shard > 0 || !config.heartbeat) return;
    const pulses = shards > 1 ? await store.notes.pulses() : [];
    const allTick = pulses.every((pulse) => pulse && clock.now() - pulse.at < 3 * this.runtime.tick);
    if (allTick) await pingHeartbeat(this.runtime);
  }
}
