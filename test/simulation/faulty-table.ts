import { keysOf, nameOf } from '../../lib/store/table.ts';
import { faultOfCommit } from './aws-limits.ts';
import { SECOND, type Timeline } from './timeline.ts';

/** The fault layer: a table as one process sees it, with every call an event of the timeline. */
export class FaultyTable {
  /** Every version of every item, by partition and then by name. A deleted one ends with no `item`. */
  private readonly partitions = new Map();
  private readonly timeline: Timeline;
  private readonly backing;
  private readonly onCommit;
  private commits = 0;

  constructor(timeline: Timeline, backing, onCommit) {
    this.timeline = timeline;
    this.backing = backing;
    this.onCommit = onCommit;
  }

  items() {
    return this.histories().flatMap((versions) => versions.at(-1).item ?? []);
  }

  /** Writes with no fault, and with no word to `onCommit`. */
  async write(writes): Promise<boolean> {
    if (!(await this.backing.commit(writes))) {
      // A delete that is sent again finds nothing to delete.
      const [{ kind, item }] = writes;
      if (writes.length > 1 || kind !== 'delete' || (await this.backing.get([item]))[0]) return false;
    }
    const commit = ++this.commits;
    for (const { kind, item } of writes.filter((write) => write.kind !== 'check')) {
      const partition = this.partitions.get(item.pk) ?? new Map();
      const version = { at: this.timeline.now, commit, item: kind === 'put' ? item : undefined };
      this.partitions.set(item.pk, partition.set(nameOf(item), [...(partition.get(nameOf(item)) ?? []), version]));
    }
    return true;
  }

  /** `process.call` decides when a call takes effect, and whether the process lives to hear of it. */
  seenBy(process) {
    const { timeline } = this;
    const read = (label: string, work) =>
      process.call(label, async () => (timeline.fault('failed read', 0.01) ? new Error('DynamoDB failed') : work()));
    return {
      get: async (keys) => {
        const exists = (key) => this.partitions.get(key.pk)?.has(nameOf(key));
        const work = () => (keys.some(exists) ? this.backing.get(keys) : keys.map(() => undefined));
        return keys.length > 0 ? read(`get ${keys.map(nameOf)}`, work) : [];
      },
      query: (range, after) => {
        const since = this.commits;
        return read(`query ${range.partition}`, () => this.query(range, after, since));
      },
      commit: (writes) => {
        const fault = faultOfCommit(writes);
        timeline.check(9, !fault, `DynamoDB would refuse a write: ${fault}`);
        const label = writes.map(({ kind, item }) => `${kind} ${nameOf(item)}`).join(', ');
        return process.call(label, () => this.commit(writes, process), 'write');
      },
    };
  }

  private async commit(writes, process) {
    const { timeline } = this;
    const apply = async () => {
      const made = await this.write(writes);
      if (made) this.onCommit(writes, process);
      else timeline.note('refused');
      return made;
    };
    if (timeline.fault('failed write', 0.02)) return new Error('DynamoDB failed');
    if (timeline.fault('write made after its timeout', 0.01)) {
      timeline.after(timeline.random.between(1, 20 * SECOND), apply);
      return new Error('timed out');
    }
    const made = await apply();
    if (made && timeline.fault('write made but reported as failed', 0.03)) {
      // A lone write that the SDK sends again is refused if another writer came between.
      const contested = writes.length === 1 && writes[0].expect !== undefined && timeline.random.chance(0.3);
      return contested ? false : new Error('socket hang up');
    }
    return made;
  }

  private async query(range, after, since: number) {
    const { timeline } = this;
    const { index, partition, from, to, descending, limit } = range;
    const [pk, sk] = keysOf(index);
    const placeOf = (item) => ({ key: item[sk], name: nameOf(item) });
    const compare = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
    const order = (a, b) => (compare(a.key, b.key) || compare(a.name, b.name)) * (descending ? -1 : 1);
    const inRange = (item) => item?.[pk] === partition && !(item[sk] < from) && !(item[sk] > to);
    const histories = index ? this.histories() : [...(this.partitions.get(partition)?.values() ?? [])];
    // Most of a small deployment's partitions are empty, and asking the engine about those would be most of the work.
    const isEmpty = !histories.some((versions) => inRange(versions.at(-1).item));
    let items = isEmpty ? [] : (await this.backing.query({ ...range, limit: undefined })).items;

    const show = (versions, version) => {
      const name = nameOf(versions[0].item ?? {});
      items = [...items.filter((item) => nameOf(item) !== name), ...(inRange(version?.item) ? [version.item] : [])];
    };
    const shown = histories.filter((versions) => versions.some(({ item }) => inRange(item)));
    if (index && shown.length > 0 && timeline.fault('lagging index', 0.25)) {
      const asOf = timeline.now - timeline.random.between(SECOND, 90 * SECOND);
      for (const versions of shown)
        show(
          versions,
          versions.findLast(({ at }) => at <= asOf),
        );
    }
    // A query is no snapshot: it can show a part of a transaction that commits while it runs.
    // So can one that the stream's record of another part has set off.
    const latest = Math.max(...shown.map((versions) => versions.at(-1).commit));
    for (const versions of index ? [] : shown) {
      const { commit, at } = versions.at(-1);
      const isNews = partition.startsWith('outbox#') && versions.length === 1 && timeline.now - at < SECOND;
      if (commit === latest && (commit > since || isNews) && timeline.fault('torn read', 0.15))
        show(versions, versions.at(-2));
    }

    items = items.filter((item) => !after || order(placeOf(item), after) > 0);
    items = items.sort((a, b) => order(placeOf(a), placeOf(b))).slice(0, limit);
    if (index) items = items.map((item) => ({ pk: item.pk, sk: item.sk, [pk]: item[pk], [sk]: item[sk] }));
    if (items.length === 0 || !timeline.fault('short page', 0.05)) return { items };
    const page = items.slice(0, timeline.random.between(1, items.length));
    return { items: page, next: placeOf(page.at(-1)) };
  }

  private histories() {
    return [...this.partitions.values()].flatMap((partition) => [...partition.values()]);
  }
}
