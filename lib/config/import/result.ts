import { Document, type Pair, Scalar, visit, YAMLMap } from 'yaml';
import { InputError } from '../../domain/errors.ts';
import { LIMITS } from '../../domain/limits.ts';
import { builtInAdapters } from '../adapters.ts';
import { type ConfigInput, resolveConfig } from '../load.ts';
import type { Conversion, Draft, Remark } from './draft.ts';
import { assignNames } from './names.ts';

export type Section = 'rules' | 'jobs';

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
  ' Shadow mode records incidents and tells nobody. To go live, add destinations and notify, and set mode: live.';

/** Makes a whole configuration of the drafts that the loader accepts, and reports the others. */
export function assemble(conversion: Conversion, section: Section, { name, providers }: Head): Imported {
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
  if (named.length > LIMITS[section] || Buffer.byteLength(yaml) > LIMITS.configBytes) {
    const most = `${LIMITS[section]} ${section} and ${LIMITS.configBytes / 2 ** 20} MiB`;
    throw new InputError(`One configuration holds at most ${most}; import these in parts, as separate deployments.`);
  }
  const ofDrafts = named.flatMap(({ draft: { origin, differences } }) => differences.map((text) => ({ origin, text })));
  return { yaml, named, skipped: conversion.skipped, differences: [...conversion.differences, ...ofDrafts] };
}

function render(head: object, section: Section, named: Named[]): string {
  const document = new Document(head, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
  document.commentBefore = PREFACE;
  const entries = new YAMLMap();
  // `set` would search all the entries so far for each new one.
  entries.items = named.map(({ name, draft }): Pair => {
    const key = new Scalar(name);
    if (draft.comment) key.commentBefore = ` ${draft.comment}`;
    return document.createPair(key, draft.settings, { aliasDuplicateObjects: false });
  });
  document.set(section, entries);
  visit(document, {
    Scalar(_, scalar) {
      // Printing writes these as \u escapes, which YAML reads back only in double quotes.
      if (/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/u.test(String(scalar.value))) scalar.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0 });
}
