import { dirname, resolve } from 'node:path';
import { InputError } from '../domain/errors.ts';
import { ConfigError, formatProblem, inFileOrder, type Problem } from './problems.ts';
import { isShowable } from './words.ts';
import type { YamlDocument } from './yaml.ts';
import { isMapping } from './yaml-values.ts';

type Key = string | number;

/** Collects what is wrong, so that one run reports all of it. A mistake in a default is reported once. */
export class Findings {
  readonly errors = new Map<string, Problem>();
  readonly warnings = new Map<string, Problem>();
  /** The paths of keys that were misspelt, which need no second report as missing. */
  readonly misspelt = new Set<string>();
  /** How many errors were reported, repeats included. */
  reports = 0;

  add(problem: Problem): void {
    this.reports++;
    this.errors.set(formatProblem(problem), problem);
  }

  throwIfAny(): void {
    if (this.errors.size > 0) throw new ConfigError(inFileOrder(this.errors.values()));
  }
}

/** One place where a value was written. */
interface Origin {
  source: { document?: YamlDocument; folder: string };
  path: Key[];
  value: unknown;
}

/**
 * A value as it was written, which remembers where. Files, defaults, tenants and candidates are laid over each other
 * with `over`; a problem still points at the line that gave the value.
 */
export class Setting {
  readonly value: unknown;
  readonly findings: Findings;
  /** The one that wins comes first. */
  readonly #origins: [Origin, ...Origin[]];

  private constructor(value: unknown, findings: Findings, origins: [Origin, ...Origin[]]) {
    this.value = value;
    this.findings = findings;
    this.#origins = origins;
  }

  static fromDocument(document: YamlDocument, findings: Findings): Setting {
    const { value, file } = document;
    return new Setting(value, findings, [{ source: { document, folder: dirname(file) }, path: [], value }]);
  }

  static fromValue(value: unknown, folder: string): Setting {
    return new Setting(value, new Findings(), [{ source: { folder }, path: [], value }]);
  }

  /** Whether it was given, rightly or not. */
  get given(): boolean {
    const { misspelt } = this.findings;
    return (this.value ?? undefined) !== undefined || (misspelt.size > 0 && misspelt.has(this.#id));
  }

  /** A single value as text; empty for anything else. */
  get text(): string {
    return typeof this.value === 'object' ? '' : String(this.value ?? '');
  }

  get #id(): string {
    return this.#origins[0].path.join('\n');
  }

  /** Whether a map has a value under exactly this key. */
  holds(key: string): boolean {
    return (child(this.value, key) ?? undefined) !== undefined;
  }

  at(key: Key): Setting {
    const below = ({ source, path, value }: Origin): Origin => ({
      source,
      path: [...path, key],
      value: child(value, key),
    });
    const [first = below(this.#origins[0]), ...rest] = this.#origins
      .filter(({ value }) => child(value, key) !== undefined)
      .map(below);
    return new Setting(child(this.value, key), this.findings, [first, ...rest]);
  }

  /** A map's entries; none for anything else. */
  entries(): [string, Setting][] {
    return isMapping(this.value) ? Object.keys(this.value).map((key) => [key, this.at(key)]) : [];
  }

  /** A list's items. One value stands for a list of one. */
  items(): Setting[] {
    if (Array.isArray(this.value)) return this.value.map((_, index) => this.at(index));
    return (this.value ?? undefined) === undefined ? [] : [this];
  }

  /** This laid over `base`: maps merge, anything else replaces, and `null` removes. */
  over(base: Setting): Setting {
    if (base.value === undefined) return this;
    if (this.value === undefined) return base;
    return new Setting(merge(base.value, this.value), this.findings, [...this.#origins, ...base.#origins]);
  }

  /** Another value in the same place. */
  with(value: unknown): Setting {
    return new Setting(value, this.findings, this.#origins);
  }

  without(...keys: string[]): Setting {
    const { value } = this;
    if (!isMapping(value) || !keys.some((key) => Object.hasOwn(value, key))) return this;
    return this.with(Object.fromEntries(Object.entries(value).filter(([key]) => !keys.includes(key))));
  }

  /** The value as an absolute path, read from the folder of the file that gave it. */
  path(): string {
    return resolve(this.#origins[0].source.folder, this.text);
  }

  markMisspelt(): void {
    this.findings.misspelt.add(this.#id);
  }

  error(message: string): void {
    this.findings.add(this.#problem(message));
  }

  warn(message: string): void {
    const problem = this.#problem(message);
    this.findings.warnings.set(formatProblem(problem), problem);
  }

  /** Runs a parser, and reports its refusal here. */
  attempt<T>(parse: () => T): T | undefined {
    try {
      return parse();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (error instanceof ConfigError) for (const problem of error.problems) this.findings.add(problem);
      else this.error(error.message);
      return undefined;
    }
  }

  #problem(message: string): Problem {
    const [{ source, path }] = this.#origins;
    const steps = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${isShowable(key) ? key : '…'}`));
    const text = path.length > 0 ? `${steps.join('').replace(/^\./, '')}: ${message}` : message;
    const { document } = source;
    return document ? { file: document.file, line: document.lineAt(path), message: text } : { message: text };
  }
}

function child(value: unknown, key: Key): unknown {
  const holds = typeof value === 'object' && value !== null && Object.hasOwn(value, key);
  return holds ? (value as Record<Key, unknown>)[key] : undefined;
}

function merge(base: unknown, top: unknown): unknown {
  if (!isMapping(base) || !isMapping(top)) return top;
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(top)) {
    if (value === null && merged.has(key)) merged.delete(key);
    else if (value !== undefined) merged.set(key, merge(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
