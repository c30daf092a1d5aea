import { createHash } from 'node:crypto';
import { MemoryTable } from '../../lib/store/memory.ts';
import { MINUTE, startWorld } from '../support/world.ts';

/** A UUID that is always the same for one word. */
export const uuid = (word) =>
  createHash('md5')
    .update(word)
    .digest('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/**
 * A world whose times are written `10:05`, `10:05:30` or, to move on to another day of 2027, `03-02 10:05`.
 * A tick and a sweep happen at each minute that the clock passes, unless `ticking` is turned off.
 */
export async function story(start, settings, table = new MemoryTable()) {
  let day = '03-01';
  const instant = (text) => {
    const [time, date] = text.split(' ').reverse();
    day = date ?? day;
    return Date.parse(`2027-${day}T${time}Z`);
  };
  const world = await startWorld(settings, { table, start: instant(start) });
  const clockTime = (iso) => iso.slice(11, 19).replace(/:00$/, '');
  const self = Object.assign(world, {
    ticking: true,
    /** Minutes between ticks, for stories that last days. */
    pace: 1,

    async until(text) {
      const [end, stride] = [instant(text), self.pace * MINUTE];
      for (let time = world.clock.now() - (world.clock.now() % stride) + stride; time <= end; time += stride) {
        world.clock.set(time);
        if (self.ticking) await self.look();
      }
      world.clock.set(end);
    },

    async look() {
      const { problems } = await world.tick();
      if (problems.length > 0) throw new Error(problems.join('; '));
      await world.sweep();
    },

    /** Each line is a time and a path, like `10:00:05 sync/start?rid=A`. A capital letter stands for a UUID. */
    async pings(...lines) {
      for (const line of lines) {
        const [, time, path] = /^(.*) (\S+)$/.exec(line);
        await self.until(time);
        const reply = await world.ping(path.replace(/(?<=rid=)[A-Z]\d*/, uuid));
        if (reply.status !== 200) throw new Error(`${line}: ${reply.status} ${await reply.text()}`);
        await world.sweep();
      }
    },

    async edit(changed) {
      await world.deploy(changed);
      await self.look();
    },

    /** Oldest first. */
    runs: async (job = 'job') => (await world.api(`/jobs/${job}/runs?limit=1000`)).runs.reverse(),
    /** Like `['10:00 succeeded', '11:00 expected']`. */
    ledger: async (job = 'job') => (await self.runs(job)).map((run) => `${clockTime(run.expected_at)} ${run.status}`),
    /** Like `['10:05 opened missing']`. */
    pages: () => world.told().map((what, index) => `${clockTime(world.accepted[index].timestamp)} ${what}`),
  });
  await self.look();
  return self;
}

/** A story of one job, named `job`. */
export const storyOf = (start, job, more = {}) => story(start, { jobs: { job }, ...more });
