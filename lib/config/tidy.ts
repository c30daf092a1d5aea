import * as z from 'zod';
import type { Setting } from './setting.ts';
import { listOf, nearest } from './words.ts';
import { isMapping } from './yaml-values.ts';

export type Shape = z.core.JSONSchema.JSONSchema;

const shapes = new WeakMap<z.ZodType, Shape>();

/** What a schema takes, as JSON Schema. */
export function shapeOf(schema: z.ZodType): Shape {
  const shape =
    shapes.get(schema) ?? z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any', target: 'draft-7' });
  shapes.set(schema, shape);
  return shape;
}

export function asShape(part: unknown): Shape {
  return isMapping(part) ? part : {};
}

/** The forms that a shape allows, with unions flattened. */
export function formsOf(shape: Shape): Shape[] {
  if (Array.isArray(shape.type)) return shape.type.map((type) => ({ ...shape, type }));
  return (shape.anyOf ?? shape.oneOf)?.flatMap(formsOf) ?? [shape];
}

export function choicesOf(shape: Shape): unknown[] | undefined {
  return shape.enum ?? (shape.const === undefined ? undefined : [shape.const]);
}

/**
 * Respells a value as its schema wants it, wherever the meaning is plain: `Live`, `"3"` for 3, 3 for text, one name for
 * a list, a key left blank. It reports unknown keys and leaves them out. Working from the schema gives adapters and
 * plugins the same tolerance with no code of their own.
 */
export function tidy(shape: Shape, setting: Setting): unknown {
  const { value } = setting;
  const forms = formsOf(shape);
  const list = forms.find(({ type }) => type === 'array');
  const fitting = forms.filter(({ type }) => type !== 'array' && (type === 'object') === isMapping(value));
  if (list && (Array.isArray(value) || (fitting.length === 0 && value !== null))) {
    return setting.items().map((item) => tidy(asShape(list.items), item));
  }
  if (!isMapping(value)) return tidyScalar(fitting, value);
  const form = closest(fitting, setting);
  return form ? tidyMap(form, setting) : value;
}

function closest(forms: Shape[], setting: Setting): Shape | undefined {
  if (forms.length < 2) return forms[0];
  const score = ({ properties = {} }: Shape): number =>
    Object.entries(properties).filter(([key, part]) => {
      const choices = choicesOf(asShape(part));
      return setting.holds(key) && (!choices || choices.includes(setting.at(key).text.toLowerCase()));
    }).length;
  return forms.toSorted((a, b) => score(b) - score(a))[0];
}

function tidyMap({ properties = {}, additionalProperties }: Shape, setting: Setting): unknown {
  const entries: [string, unknown][] = [];
  for (const [key, item] of setting.entries()) {
    if (item.value === undefined) continue;
    if (Object.hasOwn(properties, key)) {
      if (item.value !== null) entries.push([key, tidy(asShape(properties[key]), item)]);
    } else if (additionalProperties === false) reportUnknownKey(setting, key, Object.keys(properties));
    else entries.push([key, tidy(asShape(additionalProperties), item)]);
  }
  return Object.fromEntries(entries);
}

function reportUnknownKey(map: Setting, key: string, known: string[]): void {
  const meant = nearest(key, known);
  const item = map.at(key);
  if (meant !== undefined) {
    map.at(meant).markMisspelt();
    item.error(`${slipIn(key, meant)}; did you mean "${meant}"?`);
  } else if (item.value === null) {
    // `{ hunter2 }` reads as a key with no value. It may be a secret, so it is not named.
    map.error(`holds an unknown key with no value; put quotes around text with a comma, or use ${listOf(known)}`);
  } else item.error(`unknown key; the keys here are ${listOf(known, 'and')}`);
}

function slipIn(key: string, meant: string): string {
  if (key.includes('\u00a0')) return 'this key has a no-break space in or before it';
  return meant === key.toLowerCase() ? 'keys are in lower case' : 'unknown key';
}

const NUMBER = /^[-+]?(\d+(_\d{3})*(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;

function tidyScalar(forms: Shape[], value: unknown): unknown {
  if (typeof value === 'object' || value === undefined) return value;
  const text = String(value).trim();
  const takes = (type: string): boolean => forms.some((form) => form.type === type && !choicesOf(form));
  if (takes(typeof value)) return value;
  const fold = (word: unknown): string => String(word).toLowerCase().replace(/[ _]/g, '-');
  const choice = forms.flatMap((form) => choicesOf(form) ?? []).find((word) => fold(word) === fold(text));
  if (choice !== undefined) return choice;
  if ((takes('number') || takes('integer')) && NUMBER.test(text)) return Number(text.replaceAll('_', ''));
  if (takes('boolean') && /^(true|yes|on|false|no|off)$/i.test(text)) return /^(true|yes|on)$/i.test(text);
  return takes('string') ? text : value;
}
