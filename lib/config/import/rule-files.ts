import { InputError } from '../../domain/errors.ts';
import { parseYaml } from '../yaml.ts';
import { isMapping } from '../yaml-values.ts';
import type { Conversion, InputFile } from './draft.ts';

/** The rule groups of a rule file, or of the `PrometheusRule` resources in a file, in order. */
export function findGroups({ path, text }: InputFile, conversion: Conversion): unknown[] {
  const found: unknown[][] = [];

  function visit(document: unknown): void {
    const items = Array.isArray(document) ? document : valueAt(document, 'items');
    const groups = valueAt(valueAt(document, 'spec') ?? document, 'groups');
    if (Array.isArray(groups)) found.push(groups);
    else if (Array.isArray(items)) items.forEach(visit);
    else {
      const title = [valueAt(document, 'kind'), valueAt(valueAt(document, 'metadata'), 'name')].join(' ').trim();
      const text = 'has no rule groups: a rule file lists them under groups, and a PrometheusRule under spec.groups';
      conversion.skipped.push({ origin: title ? `${path}: ${title}` : path, text });
    }
  }

  conversion.attempt(path, () => {
    const documents = parseYaml(text, path);
    if (documents.length === 0) throw new InputError('is empty');
    for (const { value } of documents) visit(value);
  });
  return found.flat();
}

/** The value under a key in any letter case. */
export function valueAt(mapping: unknown, key: string): unknown {
  return isMapping(mapping) ? Object.entries(mapping).find(([name]) => name.toLowerCase() === key)?.[1] : undefined;
}
