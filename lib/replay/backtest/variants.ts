import { resolve } from 'node:path';
import { parseConfig } from '../../config/load.ts';
import { writtenJob } from '../../config/written.ts';
import type { Config, Job, Rule } from '../../domain/config.ts';
import { InputError, messageOf } from '../../domain/errors.ts';
import { LIMITS } from '../../domain/limits.ts';

/** Keys, dotted where they are nested, and their values as typed. */
export type Edits = Record<string, string>;

export interface Variant<Owner> {
  edits: Edits;
  title: string;
  owner: Owner;
}

/** The settings to try: the rule or job of `file` under each combination of `set`, and its candidate if asked for. */
export async function variantsOf(
  config: Config,
  owner: Rule | Job,
  options: { file: string; set?: string[]; candidate?: boolean },
): Promise<Variant<Rule | Job>[]> {
  const variants: Variant<Rule | Job>[] = [];
  for (const edits of combinationsOf(options.set ?? [])) {
    variants.push(await ('every' in owner ? editRule(options.file, owner, edits) : editJob(config, owner, edits)));
  }
  if (!options.candidate) return variants;
  const candidate = 'every' in owner ? owner.candidate : undefined;
  if (!candidate) throw new InputError(`${owner.name} has no candidate; add one, or try values with --set`);
  const { version } = candidate;
  // Under the rule's own key, maintenance windows hold it as they would once it is promoted.
  return [
    ...variants,
    { edits: { candidate: version }, title: `candidate ${version}`, owner: { ...candidate, key: owner.key } },
  ];
}

/** Every combination of the values of each `--set`. With none, that is one combination with no edits. */
function combinationsOf(options: string[]): Edits[] {
  let combinations: Edits[] = [{}];
  for (const option of options) {
    const [, key, text] = /^\s*([\w.-]+)\s*=(.+)$/s.exec(option) ?? [];
    if (!key || !text) throw new InputError(`--set ${option} needs a key and values, like --set min_failures=3,5,10`);
    if (Object.hasOwn(combinations[0] ?? {}, key))
      throw new InputError(`--set gives ${key} twice; list its values in one, like --set ${key}=3,5`);
    combinations = combinations.flatMap((edits) => valuesIn(text).map((value) => ({ ...edits, [key]: value })));
    if (combinations.length > LIMITS.backtestSettings)
      throw new InputError(`--set gives more than ${LIMITS.backtestSettings} combinations; try fewer at once`);
  }
  return combinations;
}

/** A comma inside brackets belongs to a list or a query. */
function valuesIn(text: string): string[] {
  const values = [''];
  let depth = 0;
  for (const character of text) {
    depth += Number('([{'.includes(character)) - Number(')]}'.includes(character));
    values.push(character === ',' && depth === 0 ? '' : values.pop() + character);
  }
  return values.map((value) => value.trim());
}

/** The file is read again with the edits laid over it, so that defaults follow them and mistakes get its messages. */
function editRule(file: string, rule: Rule, edits: Edits): Promise<Variant<Rule>> {
  return variantOf(rule, edits, async () => {
    const rules = { [rule.name]: layOver({ candidate: null }, edits) };
    return (await parseConfig({ extends: resolve(file), rules })).rules[rule.name];
  });
}

/** A tenant's job has no entry of its own in the file to lay edits over. */
function editJob({ name, calendars }: Config, job: Job, edits: Edits): Promise<Variant<Job>> {
  return variantOf(job, edits, async () => {
    const jobs = {
      [job.name]: layOver({ ...writtenJob(job), remind_every: job.remindEvery && `${job.remindEvery}ms` }, edits),
    };
    return (await parseConfig({ name, mode: 'shadow', calendars, jobs })).jobs[job.name];
  });
}

async function variantOf<Owner>(owner: Owner, edits: Edits, load: () => Promise<unknown>): Promise<Variant<Owner>> {
  const title = Object.entries(edits)
    .map((pair) => pair.join('='))
    .join(' ');
  if (!title) return { edits, title: 'as written', owner };
  const edited = await load().catch((error: unknown) => {
    throw new InputError(`--set ${title}: ${messageOf(error)}`);
  });
  return { edits, title, owner: edited as Owner };
}

function layOver(base: Record<string, unknown>, edits: Edits): Record<string, unknown> {
  let result = base;
  for (const [path, text] of Object.entries(edits)) {
    const [key = '', ...rest] = path.split('.');
    const value = /^\[.*\]$/.test(text) ? valuesIn(text.slice(1, -1)).filter(Boolean) : text;
    const nested = rest.length > 0 && { ...Object(result[key]), [rest.join('.')]: value };
    result = { ...result, [key]: nested || value };
  }
  return result;
}
