import { type Note, oneLine } from './draft.ts';

/** Stands where a template had something that Tocsin cannot fill in. */
export const OMITTED = '…';
const VALUE = '{{ value }}';

const ACTION = /\{\{(-\s)?((?:"(?:[^"\\\n]|\\.)*"|`[^`]*`|[^"`{}])*?)(\s-)?\}\}/g;
const WORD = /"(?:[^"\\]|\\.)*"|`[^`]*`|\||[^\s|]+/g;
const LABEL = /^(?:\$labels|\$?\.Labels)\.(\w+)$/;
const ALL_LABELS = /^(?:\$labels|\$?\.Labels)$/;
/** `LABELS = {{ $labels }}`, with which many public rules end. */
const LABEL_DUMP = /(?:\b\w{1,20} ?[=:] ?)?\{\{ ?(?:\$labels|\.Labels) ?\}\}/g;
const FORMATTER = /^(humanize(1024|Duration|Percentage|Timestamp)?|toUpper|toLower|title|stripPort|stripDomain)$/;

interface Block {
  shown: boolean;
  /** What `{{ . }}` means inside it. */
  dot?: string;
}

/** Turns an annotation into one line of Tocsin's templates, which have placeholders but no functions or branches. */
export function convertTemplate(template: string, note: Note): string {
  const source = template.replace(LABEL_DUMP, () => {
    note('{{ $labels }} is left out of the text; every message carries the labels');
    return '';
  });
  const blocks: Block[] = [];
  const pieces: string[] = [];
  const emit = (text: string): void => {
    if (blocks.at(-1)?.shown !== false) pieces.push(text);
  };

  let position = 0;
  let trimStart = false;
  const textUpTo = (end: number): string => {
    const text = source.slice(position, end);
    return literal(trimStart ? text.trimStart() : text);
  };
  for (const match of source.matchAll(ACTION)) {
    const [whole, trimBefore, action = '', trimAfter] = match;
    emit(trimBefore ? textUpTo(match.index).trimEnd() : textUpTo(match.index));
    act(action.trim(), blocks, emit, note);
    position = match.index + whole.length;
    trimStart = trimAfter !== undefined;
  }
  emit(textUpTo(source.length));
  return oneLine(pieces.join(''));
}

/** Braces that were text stay text, whatever piece comes next. */
function literal(text: string): string {
  return text.replace(/\{(?=\{|$)/g, '{ ');
}

function act(action: string, blocks: Block[], emit: (text: string) => void, note: Note): void {
  const words = action.match(WORD) ?? [];
  const [keyword = '', ...rest] = words;
  const outer = blocks.at(-1) ?? { shown: true };
  const omit = (): void => {
    if (outer.shown) note(`{{ ${oneLine(action)} }} has no counterpart; the text has ${OMITTED} in its place`);
    emit(OMITTED);
  };

  if (action.startsWith('/*')) return;
  if (keyword === 'end') {
    blocks.pop();
  } else if (keyword === 'else') {
    outer.shown = false;
  } else if (/^(if|with)$/.test(keyword) && rest.length === 1 && LABEL.test(rest.join(''))) {
    if (outer.shown) note('text that depended on a label being there is always shown, and its "else" never');
    blocks.push({ ...outer, ...(keyword === 'with' && { dot: operand(rest.join(''), undefined) }) });
  } else if (/^(if|with|range|define|block)$/.test(keyword)) {
    omit();
    blocks.push({ shown: false });
  } else if (outer.shown) {
    const text = pipeline(words, outer.dot, note);
    if (text === undefined) omit();
    else emit(text);
  }
}

/** As in Go, each stage's result is the last argument of the next. */
function pipeline(words: string[], dot: string | undefined, note: Note): string | undefined {
  const stages: string[][] = [[]];
  for (const word of words) {
    if (word === '|') stages.push([]);
    else stages.at(-1)?.push(word);
  }

  const lost: string[] = [];
  let piped: string[] = [];
  for (const [head = '', ...rest] of stages) {
    const result =
      head === 'index' && ALL_LABELS.test(rest[0] ?? '') && rest.length === 2
        ? label(operand(rest[1] ?? '', dot))
        : rest.length + piped.length === 0
          ? operand(head, dot)
          : call(head, [...rest.map((word) => operand(word, dot)), ...piped], lost);
    if (result === undefined) return undefined;
    piped = [result];
  }
  for (const name of lost) note(formattingLost(name));
  return piped[0];
}

function call(name: string, args: (string | undefined)[], lost: string[]): string | undefined {
  if (args.includes(undefined)) return undefined;
  const [first = '', ...rest] = args;
  if (FORMATTER.test(name) && rest.length === 0) {
    lost.push(name);
    return first;
  }
  if (name !== 'printf') return undefined;
  let next = 0;
  return first.replace(/%[-+# \d.]*[a-zA-Z%]/g, (verb) => {
    if (verb === '%%') return '%';
    if (verb !== '%s' && verb !== '%v') lost.push(name);
    return rest[next++] ?? '';
  });
}

function formattingLost(name: string): string {
  const example = name === 'humanizePercentage' ? ' (0.05, not 5%)' : '';
  return `${name} is not applied; the text shows the plain value${example}`;
}

function operand(word: string, dot: string | undefined): string | undefined {
  if (word === '.') return dot;
  if (/^(\$value|\$?\.Value)$/.test(word)) return VALUE;
  if (/^`.*`$/s.test(word)) return literal(word.slice(1, -1));
  if (/^".*"$/s.test(word)) {
    return literal(word.slice(1, -1).replace(/\\(.)/g, (_, escaped: string) => escaped.replace(/[nrt]/, ' ')));
  }
  return label(LABEL.exec(word)?.[1]);
}

/** Tocsin drops `__name__` from a series, so it has nothing to fill in. */
function label(name: string | undefined): string | undefined {
  return name && name !== '__name__' && !/[\s{}]/.test(name) ? `{{ labels.${name} }}` : undefined;
}
