import { isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap, type YAMLSeq } from 'yaml';
import { LIMITS } from '../domain/limits.ts';

/** For each map and list, where in the text each of its keys or items starts. */
export type Offsets = Map<unknown, Map<string, number>>;

export const NESTED_TOO_DEEPLY = `this is nested more than ${LIMITS.yamlDepth} levels deep`;

/** A value with the size and depth that it has once its aliases are written out. */
interface Measured {
  value: unknown;
  size: number;
  depth: number;
}

const NOTHING: Measured = { value: null, size: 1, depth: 0 };

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Turns a syntax tree into plain data in one pass. The library's own `toJS` searches the tree for each alias. */
export function toValue(
  root: ParsedNode | null,
  offsets: Offsets,
  report: (offset: number, message: string) => void,
): unknown {
  const anchors = new Map<string, Measured>();
  let aliased = 0;

  function convert(node: ParsedNode | null): Measured {
    if (node === null) return NOTHING;
    if (isAlias(node)) return follow(node.source, node.range[0]);
    const result = isScalar(node) ? scalar(node) : isMap(node) ? mapping(node) : list(node);
    if (node.anchor) anchors.set(node.anchor, result);
    if (result.depth <= LIMITS.yamlDepth) return result;
    report(node.range[0], NESTED_TOO_DEEPLY);
    return NOTHING;
  }

  function follow(name: string, offset: number): Measured {
    const target = anchors.get(name);
    if (!target) report(offset, 'no anchor (&) above has this name; a value that starts with * must be in quotes');
    if (!target || aliased > LIMITS.yamlExpandedBytes) return NOTHING;
    aliased += target.size;
    if (aliased <= LIMITS.yamlExpandedBytes) return target;
    report(offset, `the aliases expand to more than the limit of ${LIMITS.yamlExpandedBytes / 2 ** 20} MiB`);
    return NOTHING;
  }

  function list(node: YAMLSeq.Parsed): Measured {
    const items = node.items.map(convert);
    const value = items.map((item) => item.value);
    offsets.set(value, new Map(node.items.map((item, index) => [String(index), item.range[0]])));
    return measure(value, items);
  }

  function mapping(node: YAMLMap.Parsed): Measured {
    const entries = new Map<string, unknown>();
    const starts = new Map<string, number>();
    const own = new Set<string>();
    const parts: Measured[] = [];
    for (const pair of node.items) {
      const [key, item, offset] = [convert(pair.key), convert(pair.value), pair.key.range[0]];
      parts.push(key, item);
      const name = String(key.depth > 0 ? '' : key.value);
      if (key.depth > 0) report(offset, 'a value that starts with {{ must be in quotes');
      else if (name === '<<') merge(item.value, entries, starts, offset);
      else if (own.has(name)) report(offset, 'this key appears twice in the same map; remove or rename one');
      else {
        own.add(name);
        entries.set(name, item.value);
        starts.set(name, offset);
      }
    }
    const value = Object.fromEntries(entries);
    offsets.set(value, starts);
    return measure(value, parts);
  }

  function merge(sources: unknown, entries: Map<string, unknown>, starts: Map<string, number>, offset: number): void {
    for (const source of [sources].flat()) {
      if (!isMapping(source)) report(offset, '<< takes a map, or a list of maps');
      else {
        for (const [name, start] of offsets.get(source) ?? []) {
          if (entries.has(name)) continue;
          entries.set(name, source[name]);
          starts.set(name, start);
        }
      }
    }
  }

  return convert(root).value;
}

function scalar({ value, source }: Scalar.Parsed): Measured {
  // An account id of 012345678901 and a version of 1.10 are not the numbers that they look like.
  const respelt = typeof value === 'number' && String(value) !== source && !/^[-+]?\.(inf|nan)$/i.test(source);
  return { value: respelt ? source : value, size: source.length + 8, depth: 0 };
}

function measure(value: unknown, parts: Measured[]): Measured {
  const size = parts.reduce((sum, part) => sum + part.size, 8);
  return { value, size, depth: 1 + parts.reduce((most, part) => Math.max(most, part.depth), 0) };
}
