import type { Config, Job } from '../domain/config.ts';
import { groupBy } from '../domain/group.ts';
import { digest } from '../domain/hash.ts';
import type { JobState } from '../domain/job-state.ts';
import { ownersOf } from '../domain/policy.ts';
import type { Watch } from '../domain/watch.ts';
import { jobRef } from '../ledger/jobs.ts';
import type { Bucket } from '../store/buckets.ts';
import type { Stored } from '../store/record.ts';
import { BUCKETS, bucketOf } from '../store/watches.ts';
import { type DueJob, judgeJobs } from './jobs.ts';
import { probeOwnUrl } from './self-watch.ts';
import type { Tick } from './tick.ts';
import { upkeep } from './upkeep.ts';

interface Found {
  bucket: number;
  /** The bucket's jobs or feeds have been edited, so all its watches are here, due or not. */
  edited: boolean;
  jobs: DueJob[];
  groups: Stored<Watch>[];
}

export interface DueReport {
  jobs: number;
  /** The new marks of the buckets that have been brought into line with an edit. */
  marks: Map<number, string>;
}

/** Works through the watches that the index says are due, so that a tick's cost follows those and not all there are. */
export class DueWork {
  /** For each bucket, a digest of all the configuration that its indexed watches depend on. Empty if there is none. */
  readonly marks: string[];
  private readonly jobs: Map<number, Job[]>;
  private readonly probes: boolean;
  /** Shards that some tick of this process is working on now. */
  private readonly busy = new Set<number>();

  constructor(config: Config, probes: boolean) {
    const owners = ownersOf(config);
    this.jobs = groupBy(owners.jobs.values(), bucketOf);
    this.probes = probes && owners.jobs.size > 0;
    const feeds = groupBy(owners.feeds.values(), bucketOf);
    const routing = Object.entries(config.destinations).map(([name, { minSeverity }]) => [name, minSeverity]);
    this.marks = Array.from({ length: BUCKETS }, (_, bucket) => {
      const indexed = [this.jobs.get(bucket), feeds.get(bucket)];
      return indexed.some(Boolean) ? digest([indexed, routing], 12) : '';
    });
  }

  async run(tick: Tick, buckets: Map<number, Bucket>): Promise<DueReport | undefined> {
    if (this.busy.has(tick.shard)) return undefined;
    this.busy.add(tick.shard);
    try {
      // Before any run is judged, since one that Tocsin could not have heard from is not missing.
      if (this.probes && tick.shard === 0) await tick.attempt(() => probeOwnUrl(tick.runtime));
      const searches = [...buckets].map(([number, bucket]) => tick.attempt(() => this.find(tick, number, bucket)));
      const found = (await Promise.all(searches)).flatMap((each) => each ?? []);
      const [jobs, groups] = [found.flatMap((each) => each.jobs), found.flatMap((each) => each.groups)];
      const done = await judgeJobs(tick, jobs);
      const kept = await upkeep(tick, groups, () => undefined);
      const settled = found.filter((each) => each.edited && kept && each.jobs.every(({ key }) => done.has(key)));
      return { jobs: done.size, marks: new Map(settled.map(({ bucket }) => [bucket, this.marks[bucket] ?? ''])) };
    } finally {
      this.busy.delete(tick.shard);
    }
  }

  private async find(tick: Tick, bucket: number, { cursors }: Bucket): Promise<Found> {
    const { watches } = tick.runtime.store;
    const mark = cursors?.value.jobs;
    const edited = (mark ?? '') !== this.marks[bucket];
    // The index may lag behind a removal, so a bucket that has ever had jobs is still asked.
    const until = edited ? Number.POSITIVE_INFINITY : tick.now;
    const due = edited || mark !== undefined ? await watches.due(bucket, until, tick.report) : [];
    const isJob = (stored: Stored<Watch>): stored is Stored<Watch<JobState>> => stored.value.owner.kind === 'job';
    const jobs: DueJob[] = due.filter(isJob).map((stored) => ({ key: stored.value.owner.key, stored }));

    const listed = new Set(jobs.map(({ key }) => key));
    const unlisted = edited ? (this.jobs.get(bucket) ?? []).filter(({ key }) => !listed.has(key)) : [];
    const heads = await watches.getMany<JobState>(unlisted.map(jobRef));
    for (const [index, { key }] of unlisted.entries()) {
      const head = heads[index];
      if (head instanceof Error) tick.report(head);
      else jobs.push({ key, stored: head });
    }
    return { bucket, edited, jobs, groups: due.filter((stored) => !isJob(stored)) };
  }
}
