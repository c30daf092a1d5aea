import { type Item, type Key, keysOf, nameOf, type Page, type Range, type Table, type Write } from './table.ts';

/** A table that lasts as long as the process, so that a fixture can be played with no database. */
export class MemoryTable implements Table {
  private readonly items = new Map<string, Item>();
  /** The members of each partition, of the table and of its indexes. */
  private readonly partitions = new Map<string, Set<Item>>();

  async get(keys: Key[]): Promise<(Item | undefined)[]> {
    return keys.map((key) => this.items.get(nameOf(key)));
  }

  async query({ index, partition, from, to, descending, limit }: Range): Promise<Page> {
    const members = this.partitions.get(`${index} ${partition}`);
    if (!members) return { items: [] };
    const place = (item: Item): string | number => item[keysOf(index)[1]] as string | number;
    const items = [...members]
      .filter((item) => (from === undefined || place(item) >= from) && (to === undefined || place(item) <= to))
      .sort((a, b) => (place(a) < place(b) ? -1 : 1));
    return { items: (descending ? items.reverse() : items).slice(0, limit) };
  }

  async commit(writes: Write[]): Promise<boolean> {
    const holds = ({ item, expect }: Write): boolean =>
      expect === undefined || expect === (this.items.get(nameOf(item))?.rev ?? null);
    if (!writes.every(holds)) return false;
    for (const write of writes) {
      if (write.kind === 'check') continue;
      const before = this.items.get(nameOf(write.item));
      if (before) for (const members of this.partitionsOf(before)) members.delete(before);
      this.items.delete(nameOf(write.item));
      if (write.kind !== 'put') continue;
      this.items.set(nameOf(write.item), write.item);
      for (const members of this.partitionsOf(write.item)) members.add(write.item);
    }
    return true;
  }

  private partitionsOf(item: Item): Set<Item>[] {
    return ([undefined, 'due', 'list'] as const).flatMap((index) => {
      const partition = item[keysOf(index)[0]];
      if (partition === undefined) return [];
      const members = this.partitions.get(`${index} ${partition}`) ?? new Set();
      this.partitions.set(`${index} ${partition}`, members);
      return [members];
    });
  }
}
