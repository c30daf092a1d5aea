import { type Expected, listFixtures, loadFixture } from '../config/fixture.ts';
import { keyOf } from '../domain/batch.ts';
import { iso } from '../domain/time.ts';
import { type Played, play } from './play.ts';

const UNEXPECTED = 'happened, but was not expected';

export interface FixtureResult {
  file: string;
  transitions: Played[];
  /** Empty if it passed. */
  problems: string[];
  /** Whether it has an `expect` to hold the transitions to. */
  checked: boolean;
}

/** Plays the given fixture files, and those in the given folders. Throws `InputError` if one cannot be read. */
export async function runFixtures(paths: string[]): Promise<FixtureResult[]> {
  const results: FixtureResult[] = [];
  for (const file of await listFixtures(paths)) {
    const fixture = await loadFixture(file);
    const transitions = await play(fixture);
    const problems = fixture.expect ? differences(fixture.expect, transitions) : [];
    results.push({ file, transitions, problems, checked: fixture.expect !== undefined });
  }
  return results;
}

function matches({ at, labels, ...fields }: Expected, played: Played): boolean {
  if (at !== undefined && iso(at) !== played.at) return false;
  if (labels && !Object.entries(labels).every(([name, value]) => played.labels[name] === value)) return false;
  return Object.entries(fields).every(([name, value]) => value === undefined || played[name as keyof Played] === value);
}

/** `expect` is the whole list, in order. Different subjects' transitions at one moment have no order among them. */
export function differences(expect: Expected[], played: Played[]): string[] {
  const left = [...played];
  const problems: string[] = [];
  for (const [place, expected] of expect.entries()) {
    const isNext = (each: Played, index: number): boolean =>
      each.at === left[0]?.at && left.findIndex(({ id }) => id === each.id) === index;
    const next = left.findIndex((each, index) => matches(expected, each) && isNext(each, index));
    const found = next >= 0 ? next : left.findIndex((each) => matches(expected, each));
    const wanted = describe({ ...expected, at: expected.at === undefined ? undefined : iso(expected.at) });
    if (found < 0) problems.push(`expected, but did not happen: ${wanted}`);
    else if (next < 0) {
      for (const early of left.splice(0, found)) {
        const isListed = expect.slice(place + 1).some((later) => matches(later, early));
        problems.push(`${isListed ? 'happened earlier than its place in "expect"' : UNEXPECTED}: ${describe(early)}`);
      }
    }
    if (found >= 0) left.splice(Math.max(next, 0), 1);
  }
  return [...problems, ...left.map((each) => `${UNEXPECTED}: ${describe(each)}`)];
}

export function describe({
  at,
  type,
  rule,
  job,
  provider,
  labels = {},
  reason,
  severity,
  resolution,
  late,
}: Partial<Played>): string {
  const details = [reason, severity, resolution, late && 'late'].filter(Boolean).join(', ');
  const series = Object.keys(labels).length > 0 && keyOf(labels);
  return [at?.replace('.000', ''), type, rule ?? job ?? provider, series, details && `(${details})`]
    .filter(Boolean)
    .join(' ');
}
