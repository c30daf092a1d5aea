import type * as z from 'zod';
import { explainIssue } from './issues.ts';
import type { Setting } from './setting.ts';
import { asShape, shapeOf, tidy } from './tidy.ts';
import { quote, suggestion } from './words.ts';
import { isMapping } from './yaml-values.ts';

/**
 * The value that `schema` makes of a setting, or nothing once every problem with it is reported. `otherKeys` were read
 * elsewhere, and are named here so that they can be suggested.
 */
export function read<T>(schema: z.ZodType<T>, setting: Setting, otherKeys: string[] = []): T | undefined {
  const shape = shapeOf(schema);
  const properties = { ...Object.fromEntries(otherKeys.map((key) => [key, {}])), ...shape.properties };
  return validate(schema, setting, tidy({ ...shape, properties }, setting));
}

/** Those fields of a map that are sound, so that a mistake in one does not hide what is wrong with the others. */
export function readFields<S extends z.ZodObject>(schema: S, setting: Setting): Partial<z.output<S>> {
  const value = tidy(shapeOf(schema), setting) ?? {};
  const whole = validate(schema, setting, value);
  if (whole !== undefined || !isMapping(value)) return (whole ?? {}) as Partial<z.output<S>>;
  const given = Object.entries(schema.shape).filter(([key]) => Object.hasOwn(value, key));
  return Object.fromEntries(given.map(([key, field]) => [key, field.safeParse(value[key]).data])) as Partial<
    z.output<S>
  >;
}

/** Reports each of `keys` that is absent. */
export function need<S extends z.ZodObject>(schema: S, setting: Setting, ...keys: (keyof S['shape'] & string)[]): void {
  if (setting.given && !isMapping(setting.value)) return;
  for (const key of keys) reportMissing(setting.at(key), asShape(shapeOf(schema).properties?.[key]).description);
}

/** Reports each name in a setting, be it one or a list, that `known` lacks. */
export function checkNames(setting: Setting, what: string, known: ReadonlyMap<string, unknown>): void {
  for (const item of setting.items()) {
    const name = item.text;
    if (typeof item.value === 'object' || known.has(name)) continue;
    const hint = known.size <= 500 ? suggestion(name, [...known.keys()]) : undefined;
    item.error(`${quote(name)} is not a ${what}; ${hint ?? `add it under ${what}s`}`);
  }
}

function reportMissing(setting: Setting, description?: string): void {
  if (!setting.given) setting.error(`is missing; add it${description ? `. ${description}` : ''}`);
}

function validate<T>(schema: z.ZodType<T>, setting: Setting, value: unknown): T | undefined {
  const result = schema.safeParse(value, { error: explainIssue });
  for (const issue of result.error?.issues.flatMap(narrow) ?? []) {
    let [place, shape] = [setting, shapeOf(schema)];
    for (const key of issue.path as (string | number)[]) {
      // One value may have stood for a list of one.
      if (typeof key === 'string' || Array.isArray(place.value)) place = place.at(key);
      shape = asShape(shape.properties?.[key]);
    }
    const absent = (place.value ?? undefined) === undefined && issue.code !== 'custom';
    if (absent) reportMissing(place, shape.description);
    else place.error(issue.code === 'invalid_key' ? (issue.issues[0]?.message ?? issue.message) : issue.message);
  }
  return result.data;
}

/** Of a union's branches, the one that the value was meant for says what is wrong. */
function narrow(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) return [issue];
  const otherType = (branch: z.core.$ZodIssue[]): boolean =>
    branch.some(({ code, path }) => code === 'invalid_type' && path.length === 0);
  const [meant] = issue.errors.toSorted((a, b) => Number(otherType(a)) - Number(otherType(b)) || a.length - b.length);
  return (meant ?? []).flatMap(narrow).map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] }));
}
