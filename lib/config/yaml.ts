import { readFileSync, statSync } from 'node:fs';
import { type Event, parseEvents, YAMLException } from 'js-yaml';
import { LIMITS } from '../domain/limits.ts';
import { ConfigError, inFileOrder, type Problem } from './problems.ts';
import { indentClosingBrackets, NESTED_TOO_DEEPLY, type Node, QUOTE_STAR, toNodes } from './yaml-values.ts';

export interface YamlDocument {
  file: string;
  /** Plain data. A number stays text where reading it would lose its spelling, as with `007` or `1.10`. */
  value: unknown;
  /** The line of the key or item at `path`, or of the nearest thing above it that exists. */
  lineAt(path: readonly (string | number)[]): number;
}

/** The parser's own messages can quote the source, which can be a secret. */
const SYNTAX_ERRORS: [reason: RegExp, message: string][] = [
  [/^nesting/, NESTED_TOO_DEEPLY],
  [/^tab/, 'a tab indents this line; use spaces'],
  [/^deficient|^unexpected end/, 'a bracket or quote before this is not closed, or this line needs more indentation'],
  [/escape|hexadecimal/, 'a backslash in double quotes starts an escape; use single quotes'],
  [/alias/, QUOTE_STAR],
  [/non-printable|null byte/, 'there is a control character here; remove it, and save the file as UTF-8'],
  [/comma/, 'a comma is missing, or a value inside { } or [ ] needs quotes because it holds a bracket'],
];

/** What comes along with text copied from a page. The parser trips on these, often lines later. */
const PASTED: [mark: RegExp, message: string][] = [
  [/^```/m, 'this is a Markdown fence, not YAML; remove the ``` lines'],
  [/^[ -]*(?:[\w.-]+:)?\u00a0/m, 'this line has a no-break space where YAML needs a plain one; retype its spaces'],
];

const ANY_SYNTAX_ERROR =
  'this is not valid YAML; line it up with its neighbours, put a space after each colon, ' +
  'and put quotes around a value that holds ": " or starts with any of * @ { [';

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

/** Every document in `written` that is not empty. Throws `ConfigError`. */
export function parseYaml(written: string, file: string): YamlDocument[] {
  const text = indentClosingBrackets(written.replace(/\r\n?/g, '\n'));
  const lineOf = lineFinder(text);
  const problems: Problem[] = [];
  const report = (offset: number, message: string): void => void problems.push({ file, line: lineOf(offset), message });
  const roots = toNodes(text, eventsOf(text, file), report, (offset, message) => {
    throw refusal(file, message, lineOf(offset));
  });
  if (problems.length > 0) throw new ConfigError(inFileOrder(problems));
  return roots
    .filter(({ value }) => value !== null)
    .map((root) => ({ file, value: root.value, lineAt: (path) => lineOf(nodeAt(root, path).offset) }));
}

function refusal(file: string, message: string, line?: number): ConfigError {
  return new ConfigError([{ file, line, message }]);
}

function eventsOf(text: string, file: string): Event[] {
  // The parser holds every value at once. Each needs one of these marks, so counting them first bounds its memory.
  let values = 0;
  for (const _ of text.matchAll(/[,[{]|[-:?]\s/g)) {
    if (++values > LIMITS.yamlValues) throw refusal(file, `holds more than the limit of ${LIMITS.yamlValues} values`);
  }
  try {
    // The exact depth is checked later, with aliases. This keeps the parser's own recursion short.
    return parseEvents(text, { maxDepth: 2 * LIMITS.yamlDepth });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    for (const [mark, message] of PASTED) {
      const offset = text.search(mark);
      if (offset >= 0) throw refusal(file, message, lineFinder(text)(offset));
    }
    const line = error.mark && error.mark.line + 1;
    if (line && /: +\*[/ ]/.test(text.split('\n', line).at(-1) ?? '')) throw refusal(file, QUOTE_STAR, line);
    const message = SYNTAX_ERRORS.find(([reason]) => reason.test(error.reason))?.[1] ?? ANY_SYNTAX_ERROR;
    throw refusal(file, message, line);
  }
}

function nodeAt(root: Node, path: readonly (string | number)[]): Node {
  let node = root;
  for (const key of path) {
    const child = node.children && Object.hasOwn(node.children, key) ? node.children[key] : undefined;
    if (!child) break;
    node = child;
  }
  return node;
}

/** Lines are counted only once one is asked for. */
function lineFinder(text: string): (offset: number) => number {
  let breaks: number[] | undefined;
  return (offset) => {
    breaks ??= Array.from(text.matchAll(/\n/g), ({ index }) => index);
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((breaks[middle] ?? offset) < offset) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}
