import { type Document, dump, SCALAR_STYLE, visit } from 'js-yaml';
import { LIMITS } from '../../domain/limits.ts';
import { builtInAdapters } from '../adapters.ts';
import { type ConfigInput, resolveConfig } from '../load.ts';
import { type Conversion, type Draft, type Remark, type Section, TooMuchError } from './draft.ts';
import { assignNames } from './names.ts';

/** What stands above the imported entries. */
export interface Head {
  name: string;
  providers?: Record<string, unknown>;
}

interface Named {
  name: string;
  draft: Draft;
}

export interface Imported {
  yaml: string;
  named: Named[];
  skipped: Remark[];
  differences: Remark[];
}

const PREFACE =
  '# Shadow mode records incidents and tells nobody. To go live, add destinations and notify, and set mode: live.';

/** Makes a whole configuration of the drafts that the loader accepts, and reports the others. */
export function assemble(conversion: Conversion, { name, providers }: Head): Imported {
  const { section } = conversion;
  const head = { name, mode: 'shadow', providers };
  const adapters = builtInAdapters();
  const check = (entries: object): unknown => resolveConfig({ ...head, [section]: entries } as ConfigInput, adapters);
  check({});

  const named: Named[] = [];
  for (const [draft, entryName] of assignNames(conversion.drafts)) {
    conversion.attempt(draft.origin, () => {
      check({ [entryName]: draft.settings });
      named.push({ name: entryName, draft });
    });
  }

  const yaml = render(head, section, named);
  if (Buffer.byteLength(yaml) > LIMITS.configBytes) throw new TooMuchError(section);
  const ofDrafts = named.flatMap(({ draft: { origin, differences } }) => differences.map((text) => ({ origin, text })));
  return { yaml, named, skipped: conversion.skipped, differences: [...conversion.differences, ...ofDrafts] };
}

function render(head: object, section: Section, named: Named[]): string {
  // The library writes no comments, so each entry is written by itself, below its own.
  const entries = named.map(({ name, draft: { comment, settings } }) => {
    const entry = toYaml({ [section]: { [name]: settings } }).slice(`${section}:\n`.length);
    return comment ? `  # ${comment.replace(/\p{Cc}/gu, ' ')}\n${entry}` : entry;
  });
  return `${PREFACE}\n\n${toYaml(head)}${section}:\n${entries.join('')}`;
}

function toYaml(value: object): string {
  return dump(value, { lineWidth: -1, noRefs: true, skipInvalid: true, quoteStyle: 'double', transform: quoteFragile });
}

/**
 * Printing writes control characters as \u escapes, which YAML reads back only in double quotes. Blank lines at the end
 * of a block of text would end the document.
 */
function quoteFragile(documents: Document[]): void {
  visit(documents, (node) => {
    if (node.kind === 'scalar' && /(?![\n\t])[\p{Cc}\p{Bidi_Control}]|\n$/u.test(node.value)) {
      node.style = SCALAR_STYLE.DOUBLE_QUOTED;
    }
  });
}
