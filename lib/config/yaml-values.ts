import {
  CORE_SCHEMA,
  type DocumentEvent,
  EVENT_ID,
  type Event,
  getScalarValue,
  type PopEvent,
  SCALAR_STYLE,
  type ScalarEvent,
} from 'js-yaml';
import { LIMITS } from '../domain/limits.ts';

export const NESTED_TOO_DEEPLY = `this is nested more than the limit of ${LIMITS.yamlDepth} levels deep`;
export const QUOTE_STAR = 'a value that starts with * must be in quotes';

/** A value, where it was written, and the size and depth that it has once its aliases are written out. */
export interface Node {
  value: unknown;
  offset: number;
  size: number;
  depth: number;
  /** A map's entries, each with the offset of its key, or a list's items. */
  children?: Record<string, Node>;
}

type NodeEvent = Exclude<Event, DocumentEvent | PopEvent>;

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/**
 * People close a bracket level with its key. Most tools allow that and this parser does not, so such a line is
 * indented by a space, which `scalar` takes out again where it lies inside a text.
 */
export function indentClosingBrackets(text: string): string {
  return text.replace(/\n(?= *[\]}])/g, '\n ');
}

/** Turns the parser's events into the root of each document, in one pass. `refuse` is for what ends the reading. */
export function toNodes(
  text: string,
  events: Event[],
  report: (offset: number, message: string) => void,
  refuse: (offset: number, message: string) => never,
): Node[] {
  const anchors = new Map<string, Node>();
  const aliased = { count: 0, size: 0 };
  let next = 0;
  let lastOffset = 0;

  /** The nodes up to the end of the document or collection that was just opened. */
  function contents(): Node[] {
    const nodes: Node[] = [];
    for (let event = events[next++]; event && event.type !== EVENT_ID.POP; event = events[next++]) {
      if (event.type === EVENT_ID.DOCUMENT) nodes.push(...contents());
      else nodes.push(convert(event));
    }
    return nodes;
  }

  function convert(event: NodeEvent): Node {
    const anchor = event.anchorStart < 0 ? undefined : text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return follow(anchor ?? '', event.anchorStart);
    // An empty value has no place of its own.
    const offset = Math.max(lastOffset, event.type === EVENT_ID.SCALAR ? event.valueStart : event.start);
    lastOffset = offset;
    if (
      event.tagStart >= 0 &&
      !/^!!(str|int|float|bool|null|map|seq)$/.test(text.slice(event.tagStart, event.tagEnd))
    ) {
      report(event.tagStart, 'a value that starts with ! must be in quotes; a secret is written { secret: some-name }');
    }
    const node =
      event.type === EVENT_ID.SCALAR
        ? scalar(text, event, offset)
        : (event.type === EVENT_ID.MAPPING ? mapping : list)(contents(), offset, report);
    if (node.depth > LIMITS.yamlDepth) refuse(offset, NESTED_TOO_DEEPLY);
    if (anchor !== undefined) anchors.set(anchor, node);
    return node;
  }

  function follow(anchor: string, offset: number): Node {
    const target = anchors.get(anchor);
    if (!target) report(offset, `no anchor (&) above has this name; ${QUOTE_STAR}`);
    aliased.size += target?.size ?? 0;
    if (++aliased.count > LIMITS.yamlAliases) {
      refuse(offset, `there are more than the limit of ${LIMITS.yamlAliases} aliases; say it once under defaults`);
    }
    if (aliased.size > LIMITS.yamlExpandedBytes) {
      refuse(offset, `the aliases expand to more than the limit of ${LIMITS.yamlExpandedBytes / 2 ** 20} MiB`);
    }
    return { value: null, size: 0, depth: 0, ...target, offset };
  }

  return contents();
}

function scalar(text: string, event: ScalarEvent, offset: number): Node {
  const written =
    event.valueStart < 0 ? '' : text.slice(event.valueStart, event.valueEnd).replace(/\n (?= *[\]}])/g, '\n');
  const source = getScalarValue(written, { ...event, valueStart: 0, valueEnd: written.length });
  const isText =
    event.style !== SCALAR_STYLE.PLAIN || (event.tagStart >= 0 && text.startsWith('!!str', event.tagStart));
  const value = isText ? source : CORE_SCHEMA.resolveImplicitScalarTag(source).value;
  // An account id of 012345678901 and a version of 1.10 are not the numbers that they look like.
  const respelt = Number.isFinite(value) && String(value) !== source;
  return { value: respelt ? source : value, offset, size: source.length + 16, depth: 0 };
}

function list(items: Node[], offset: number): Node {
  const value = items.map((item) => item.value);
  return collection(value, Object.fromEntries(items.entries()), items, offset);
}

function mapping(parts: Node[], offset: number, report: (offset: number, message: string) => void): Node {
  const own = new Map<string, Node>();
  const merged: [string, Node][] = [];
  for (let index = 0; index < parts.length; index += 2) {
    const [key, item] = parts.slice(index, index + 2) as [Node, Node];
    const name = key.depth > 0 ? undefined : String(key.value);
    if (name === undefined) report(key.offset, 'a value that starts with {{ must be in quotes');
    else if (name === '<<') {
      for (const source of Array.isArray(item.value) ? Object.values(item.children ?? {}) : [item]) {
        if (!isMapping(source.value)) report(key.offset, '<< takes a map, or a list of maps');
        for (const entry of Object.entries(source.children ?? {})) merged.push(entry);
      }
    } else if (own.has(name)) report(key.offset, 'this is a duplicate key; remove or rename one of the two');
    else own.set(name, Object.assign(item, { offset: key.offset }));
  }
  for (const [name, item] of merged) if (!own.has(name)) own.set(name, item);
  const value = Object.fromEntries(Array.from(own, ([name, item]) => [name, item.value]));
  return collection(value, Object.fromEntries(own), parts, offset);
}

function collection(value: unknown, children: Record<string, Node>, parts: Node[], offset: number): Node {
  const size = parts.reduce((sum, part) => sum + part.size, 16);
  return { value, offset, size, depth: 1 + parts.reduce((most, part) => Math.max(most, part.depth), 0), children };
}
