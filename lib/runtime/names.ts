import type { Alerting, Config } from '../domain/config.ts';
import { named } from '../domain/policy.ts';
import type { Note, Notes } from '../store/notes.ts';

type Aliases = Record<string, string>;

const NO_NAMES: Note<'names'> = { rules: {}, jobs: {} };

/**
 * The configuration with each renamed rule and job under the key that its records have always had. The table
 * remembers renames, so `renamed_from` can be dropped later, and a rollback to the old name finds the same records.
 */
export async function adoptNames(config: Config, notes: Notes): Promise<Config> {
  const names = await notes.update('names', (known) => {
    const after = namesAfter(config, known);
    return JSON.stringify(after) === JSON.stringify(known ?? NO_NAMES) ? undefined : after;
  });
  return names ? withKeys(config, names) : config;
}

/** What `adoptNames` would give a configuration that may not be deployed yet. It writes nothing. */
export function previewNames(config: Config, known: Note<'names'> | undefined): Config {
  return withKeys(config, namesAfter(config, known));
}

function namesAfter(config: Config, known = NO_NAMES): Note<'names'> {
  return { ...known, rules: follow(config.rules, known.rules), jobs: follow(config.jobs, known.jobs) };
}

function follow(section: Record<string, Alerting>, known: Aliases): Aliases {
  const aliases = { ...known };
  const keyOf = (name: string): string => named(aliases, name) ?? name;
  for (const { name, renamedFrom } of Object.values(section)) {
    if (renamedFrom && !named(aliases, name)) aliases[name] = keyOf(renamedFrom);
  }
  // A newcomer may take a name that a renamed one has left, but not its records.
  const newest = Object.keys(aliases).reverse();
  const holders = new Map<string, string>();
  for (const name of new Set([...newest.filter((each) => named(section, each)), ...Object.keys(section)])) {
    if (holders.has(keyOf(name))) aliases[name] = `${name}~${Object.keys(aliases).length}`;
    holders.set(keyOf(name), name);
  }
  return aliases;
}

function withKeys(config: Config, names: Note<'names'>): Config {
  const rules = Object.values(config.rules).map((rule) => {
    const key = named(names.rules, rule.name) ?? rule.key;
    return [rule.name, { ...rule, key, candidate: rule.candidate && { ...rule.candidate, key: `${key}@candidate` } }];
  });
  const jobs = Object.values(config.jobs).map((job) => [
    job.name,
    { ...job, key: named(names.jobs, job.name) ?? job.key },
  ]);
  return { ...config, rules: Object.fromEntries(rules), jobs: Object.fromEntries(jobs) };
}
