import { median, repeat, time, timing } from './figures.ts';
import { scoped } from './scope.ts';

/** Past this, one run says enough, and more would make the benchmark too long. */
const SLOW = 300;

/**
 * Rows with a small and a large column. `prepare(bench, large)` returns the things to time, by name: each is called
 * with the number of its run, and gives `{ ms }`. One that fails is shown as failed, and the others go on.
 */
export async function smallAndLarge(bench, prepare) {
  const measure = async (name, work) => {
    try {
      const { ms: first } = await work(0);
      const rest = first > SLOW ? [] : await repeat(bench.runs - 1, (run) => work(run + 1));
      return time(median([first, ...rest.map(({ ms }) => ms)]));
    } catch (error) {
      bench.fail(`${name}: ${error.message}`);
      return '**failed**';
    }
  };
  const column = (large) =>
    scoped(async (scope) => {
      const figures = new Map();
      for (const [name, work] of Object.entries(await prepare({ ...bench, scope }, large))) {
        if (work) figures.set(name, await measure(name, work));
      }
      return figures;
    });
  const [small, large] = [await column(false), await column(true)];
  return [...small].map(([name, figure]) => timing(name, figure, large.get(name) ?? ''));
}
