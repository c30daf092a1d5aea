import { readFileSync, statSync } from 'node:fs';
import { Composer, CST, type Document, type ErrorCode, Lexer, LineCounter, Parser } from 'yaml';
import { LIMITS } from '../domain/limits.ts';
import { ConfigError, type Problem } from './problems.ts';
import { NESTED_TOO_DEEPLY, type Offsets, toValue } from './yaml-values.ts';

export interface YamlDocument {
  file: string;
  /** Plain data. A number stays text where reading it would lose its spelling, as with `007` or `1.10`. */
  value: unknown;
  /** The line of the key or item at `path`, or of the nearest thing above it that exists. */
  lineAt(path: readonly (string | number)[]): number;
}

const QUOTE_IT = 'check the indentation, and put quotes around a value that holds any of : # * { } [ ] ,';

/** The library's own messages quote the source, which can be a secret. */
const SYNTAX_ERRORS: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'a tab indents this line; use spaces',
  BAD_INDENT: 'this line does not line up with its neighbours, or a bracket above it is not closed',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape; use single quotes',
  MISSING_CHAR: 'a quote, bracket, comma, colon or space is missing here',
  MULTILINE_IMPLICIT_KEY: 'a key needs a colon and a space after it',
  TAG_RESOLVE_FAILED: 'a value that starts with ! must be in quotes; a secret is written { secret: some-name }',
};

/** The one document in a file. An empty file has the value `null`. */
export function readYaml(file: string): YamlDocument {
  const [first, second] = parseYaml(readText(file), file);
  if (second) throw refusal(file, 'a second YAML document starts here; remove the --- above it', second.lineAt([]));
  return first ?? { file, value: null, lineAt: () => 1 };
}

/** A file's text, within the size limit. */
export function readText(file: string): string {
  try {
    if (statSync(file).size <= LIMITS.configBytes) {
      return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
    }
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') throw refusal(file, 'is not UTF-8 text; save it as UTF-8');
    if (code === 'EISDIR') throw refusal(file, 'is a folder; name a file');
    throw refusal(file, code === 'ENOENT' ? 'there is no such file; check the path' : `cannot be read (${code})`);
  }
  throw refusal(file, `is larger than the limit of ${LIMITS.configBytes / 2 ** 20} MiB`);
}

/** Every document in `text` that is not empty. Throws `ConfigError`. */
export function parseYaml(text: string, file: string): YamlDocument[] {
  const lines = new LineCounter();
  const lineOf = (offset: number): number => lines.linePos(offset).line;
  // The library's check for repeated keys is quadratic; `toValue` has a linear one.
  const composer = new Composer({ uniqueKeys: false, schema: 'core' });
  const documents = [...composer.compose(tokens(text.replace(/\r\n?/g, '\n'), file, lines))];

  const problems = new Map<number, Problem>();
  const report = (offset: number, message: string): void => {
    const line = lineOf(offset);
    if (!problems.has(line)) problems.set(line, { file, line, message });
  };
  const read = documents.map((document) => toDocument(document, file, lineOf, report));
  if (problems.size > 0) throw new ConfigError([...problems].sort(([a], [b]) => a - b).map(([, problem]) => problem));
  return read.filter(({ value }) => value !== null);
}

function refusal(file: string, message: string, line?: number): ConfigError {
  return new ConfigError([{ file, line, message }]);
}

/** Parses token by token, so that a limit stops the work before anything recurses. */
function* tokens(text: string, file: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  const refuse = (message: string): ConfigError => refusal(file, message, lines.linePos(parser.offset).line);
  let aliases = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (CST.tokenType(lexeme) === 'alias' && ++aliases > LIMITS.yamlAliases) {
      throw refuse(`there are more than ${LIMITS.yamlAliases} aliases; say it once under defaults`);
    }
    yield* parser.next(lexeme);
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > LIMITS.yamlDepth + 2) throw refuse(NESTED_TOO_DEEPLY);
  }
  yield* parser.end();
}

function toDocument(
  document: Document.Parsed,
  file: string,
  lineOf: (offset: number) => number,
  report: (offset: number, message: string) => void,
): YamlDocument {
  const offsets: Offsets = new Map();
  const start = document.contents?.range[0] ?? 0;
  const errors = [...document.errors, ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
  for (const { code, pos } of errors) report(pos[0], SYNTAX_ERRORS[code] ?? `this is not valid YAML; ${QUOTE_IT}`);
  const value = errors.length > 0 ? null : toValue(document.contents, offsets, report);
  return { file, value, lineAt: locator(value, offsets, start, lineOf) };
}

function locator(
  root: unknown,
  offsets: Offsets,
  start: number,
  lineOf: (offset: number) => number,
): YamlDocument['lineAt'] {
  return (path) => {
    let [value, offset] = [root, start];
    for (const key of path) {
      const found = offsets.get(value)?.get(String(key));
      if (found === undefined) break;
      [value, offset] = [(value as Record<string, unknown>)[key], found];
    }
    return lineOf(offset);
  };
}
