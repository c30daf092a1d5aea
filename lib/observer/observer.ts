import type { Feed, Job, Rule } from '../domain/config.ts';
import type { Cursor } from '../domain/cursor.ts';
import { groupBy } from '../domain/group.ts';
import { digest } from '../domain/hash.ts';
import type { JobState } from '../domain/job-state.ts';
import { ownersOf } from '../domain/policy.ts';
import { MINUTE } from '../domain/time.ts';
import type { Watch } from '../domain/watch.ts';
import { jobRef } from '../ledger/jobs.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Bucket } from '../store/buckets.ts';
import type { Stored } from '../store/record.ts';
import { BUCKETS, bucketOf } from '../store/watches.ts';
import { reviewBlind } from './blind.ts';
import { FeedPoller } from './feeds.ts';
import { judgeHealth } from './health.ts';
import { Holdings } from './holdings.ts';
import { type DueJob, judgeJobs } from './jobs.ts';
import { Reader } from './reader.ts';
import { RuleRunner } from './rules.ts';
import { pingHeartbeat, probeOwnUrl } from './self-watch.ts';
import { Tick, type TickOptions } from './tick.ts';
import { upkeep } from './upkeep.ts';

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
  private readonly probes: boolean;
  private readonly reader: Reader;
  private readonly runner = new RuleRunner();
  private readonly poller = new FeedPoller();
  private readonly rules: Map<number, Rule[]>;
  private readonly jobs: Map<number, Job[]>;
  private readonly feeds: Map<number, Feed[]>;
  /** For each bucket, a digest of all that its indexed watches depend on. */
  private readonly marks: (string | undefined)[];
  /** Buckets with nothing configured and nothing stored, and when they were found so. */
  private readonly vacant = new Map<number, number>();
  /** Shards whose jobs some tick of this process is judging now. */
  private readonly judging = new Set<number>();

  /** With `probes`, each tick tries the deployment's own URL. */
  constructor(runtime: Runtime, { probes = false } = {}) {
    const { config, adapters, secrets } = runtime;
    const owners = ownersOf(config);
    this.runtime = runtime;
    this.probes = probes && owners.jobs.size > 0;
    this.reader = new Reader(config, adapters, { readSecret: secrets.read, forgetSecrets: secrets.forget });
    this.rules = groupBy(owners.rules.values(), bucketOf);
    this.jobs = groupBy(owners.jobs.values(), bucketOf);
    this.feeds = groupBy(owners.feeds.values(), bucketOf);
    const routing = Object.entries(config.destinations).map(([name, { minSeverity }]) => [name, minSeverity]);
    this.marks = Array.from({ length: BUCKETS }, (_, bucket) => {
      const indexed = [this.jobs.get(bucket), this.feeds.get(bucket)];
      return indexed.some(Boolean) ? digest([indexed, routing], 12) : undefined;
    });
  }

  async tick(options: TickOptions = {}): Promise<TickReport> {
    const tick = new Tick(this.runtime, this.reader, options);
    const holdings = new Holdings(await this.readBuckets(tick));
    const buckets = [...holdings.buckets.keys()];
    const rules = buckets.flatMap((bucket) => this.rules.get(bucket) ?? []);
    const feeds = buckets.flatMap((bucket) => this.feeds.get(bucket) ?? []);
    const cursorOf = (rule: Rule): Cursor | undefined => this.runner.cursorOf(rule, holdings);

    const [asked, indexed] = await Promise.all([
      this.runner.run(tick, rules, holdings),
      tick.attempt(() => this.judgeIndexed(tick, holdings)),
      ...feeds.map((feed) => tick.attempt(() => this.poller.poll(tick, feed, holdings))),
    ]);
    const save = (bucket: number): Promise<void> =>
      tick.attempt(() =>
        this.runner.save(tick, bucket, this.rules.get(bucket) ?? [], holdings, indexed?.marks.get(bucket)),
      );
    await Promise.all(buckets.map(save));
    await tick.attempt(() => judgeHealth(tick, asked, holdings, cursorOf));

    for (const stored of holdings.all().filter(({ value }) => value.id.startsWith('blind:'))) {
      holdings.keep(await tick.attempt(() => reviewBlind(tick, stored)));
    }
    const idle = holdings
      .all()
      .filter(({ value }) => !(value.owner.kind === 'rule' && this.runner.busy.has(value.owner.key)));
    await upkeep(tick, idle, (rule) => holdings.cursorOf(rule));
    await tick.attempt(() => this.finish(tick));
    return { rules: asked.length, jobs: indexed?.jobs ?? 0, complete: !tick.incomplete, problems: [...tick.problems] };
  }

  private async readBuckets(tick: Tick): Promise<Map<number, Bucket>> {
    // Tocsin's own watches may turn up in any bucket, but a minute is soon enough to find them.
    const isVacant = (bucket: number): boolean => Math.abs(tick.now - (this.vacant.get(bucket) ?? 0)) < MINUTE / 2;
    const own = Array.from({ length: BUCKETS }, (_, bucket) => bucket).filter((n) => tick.owns(n) && !isVacant(n));
    const read = await Promise.all(own.map((n) => tick.attempt(() => this.runtime.store.buckets.read(n, tick.report))));
    const buckets = new Map(own.flatMap((bucket, index) => (read[index] ? [[bucket, read[index]] as const] : [])));
    for (const [bucket, { cursors, watches }] of buckets) {
      const stored = watches.length + Object.keys(cursors?.value.rules ?? {}).length > 0 || cursors?.value.jobs;
      if (!stored && !this.rules.has(bucket) && !this.marks[bucket]) this.vacant.set(bucket, tick.now);
    }
    return buckets;
  }

  /** Looks at the jobs and feed groups that are due and, in a bucket whose configuration has changed, at all. */
  private async judgeIndexed(
    tick: Tick,
    holdings: Holdings,
  ): Promise<{ jobs: number; marks: Map<number, string> } | undefined> {
    if (this.judging.has(tick.shard)) return undefined;
    this.judging.add(tick.shard);
    try {
      if (this.probes && tick.shard === 0) await tick.attempt(() => probeOwnUrl(this.runtime));
      const found = await Promise.all(
        [...holdings.buckets].map(([n, bucket]) => tick.attempt(() => this.findDue(tick, n, bucket))),
      );
      const due = found.flatMap((each) => each ?? []);
      const done = await judgeJobs(
        tick,
        due.flatMap(({ jobs }) => jobs),
      );
      await upkeep(
        tick,
        due.flatMap(({ others }) => others),
        () => undefined,
      );
      const settled = due.filter(
        ({ edited, jobs }) => edited && !tick.isOver() && jobs.every(({ key }) => done.has(key)),
      );
      return { jobs: done.size, marks: new Map(settled.map(({ bucket }) => [bucket, this.marks[bucket] ?? ''])) };
    } finally {
      this.judging.delete(tick.shard);
    }
  }

  private async findDue(
    tick: Tick,
    bucket: number,
    { cursors }: Bucket,
  ): Promise<{ bucket: number; edited: boolean; jobs: DueJob[]; others: Stored<Watch>[] }> {
    const { watches } = this.runtime.store;
    const edited = (cursors?.value.jobs ?? '') !== (this.marks[bucket] ?? '');
    // The index may lag behind a removal, so a bucket that has ever had jobs is still asked.
    const asks = edited || cursors?.value.jobs !== undefined;
    const due = asks ? await watches.due(bucket, edited ? Number.POSITIVE_INFINITY : tick.now, tick.report) : [];
    const heads = due.filter(({ value }) => value.owner.kind === 'job') as Stored<Watch<JobState>>[];
    const jobs: DueJob[] = heads.map((stored) => ({ key: stored.value.owner.key, stored }));

    const listed = new Set(jobs.map(({ key }) => key));
    const unlisted = edited ? (this.jobs.get(bucket) ?? []).filter(({ key }) => !listed.has(key)) : [];
    const stored = await watches.getMany<JobState>(unlisted.map(jobRef));
    for (const [index, { key }] of unlisted.entries()) {
      const head = stored[index];
      if (head instanceof Error) tick.report(head);
      else jobs.push({ key, stored: head });
    }
    return { bucket, edited, jobs, others: due.filter(({ value }) => value.owner.kind !== 'job') };
  }

  private async finish(tick: Tick): Promise<void> {
    const { store, clock } = this.runtime;
    const { shard, shards, now, problems } = tick;
    await store.notes.beat(shard, { at: now, shards, problems: [...problems] });
    if (tick.incomplete || shard > 0 || !this.runtime.config.heartbeat) return;
    const pulses = shards > 1 ? await store.notes.pulses() : [];
    if (pulses.every((pulse) => pulse && clock.now() - pulse.at < 3 * this.runtime.tick))
      await pingHeartbeat(this.runtime);
  }
}
