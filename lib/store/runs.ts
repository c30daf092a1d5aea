import * as z from 'zod';
import type { Run } from '../domain/run.ts';
import * as guards from './guards.ts';
import { expiring, RecordType, type Stored } from './record.ts';
import { type Key, readRange, sortable, type Table, type Write } from './table.ts';

/** The rows of runs that have left their job's watch, and the logs of all. Only a commit of the watch writes them. */

const RUN = new RecordType<Run>('run', guards.run);
const LOG = new RecordType<string>('log', z.string());

const runKey = (job: string, expectedAt: number): Key => ({ pk: `job#${job}`, sk: `run#${sortable(expectedAt)}` });
const logKey = (job: string, id: string): Key => ({ pk: `log#${job}`, sk: id });

export class Runs {
  private readonly table: Table;
  private readonly retention: number;

  constructor(table: Table, retention: number) {
    this.table = table;
    this.retention = retention;
  }

  get(job: string, expectedAt: number): Promise<Stored<Run> | undefined> {
    return RUN.get(this.table, runKey(job, expectedAt));
  }

  /** Newest first, from those expected at or before `to`. */
  async list(job: string, to: number, limit: number, report: (error: unknown) => void): Promise<Run[]> {
    const { pk, sk } = runKey(job, to);
    const items = await readRange(this.table, { partition: pk, from: 'run#', to: sk, descending: true, limit });
    return RUN.readAll(items, report).map(({ value }) => value);
  }

  put(job: string, run: Run, before: Stored<Run> | undefined, now: number): Write {
    return {
      kind: 'put',
      item: RUN.put(runKey(job, run.expectedAt), run, before, { ttl: expiring(now + this.retention) }).item,
    };
  }

  /** `id` is a digest of the text, so writing it twice does no harm. */
  putLog(job: string, id: string, text: string, now: number): Write {
    return {
      kind: 'put',
      item: LOG.put(logKey(job, id), text, undefined, { ttl: expiring(now + this.retention) }).item,
    };
  }

  /** By id. One that has passed its retention is left out. */
  async logs(job: string, ids: string[], report: (error: unknown) => void): Promise<Map<string, string>> {
    const items = await this.table.get(ids.map((id) => logKey(job, id)));
    return new Map(LOG.readAll(items, report).map(({ item, value }) => [item.sk, value]));
  }
}
