import type { Labels } from './config.ts';

/** What a `summary` or `link` can name in `{{ }}`, besides `labels.<name>`. */
export const TEMPLATE_NAMES = [
  'name',
  'value',
  'attempted',
  'failed',
  'window_start',
  'window_end',
  'expected_at',
  'count',
  'exit_status',
  'correlation_id',
] as const;

const PLACEHOLDER = /\{\{\s*([^{}\s]+)\s*\}\}/g;

export function unknownPlaceholders(template: string): string[] {
  const known: readonly string[] = TEMPLATE_NAMES;
  return [...template.matchAll(PLACEHOLDER)]
    .map(([, name = '']) => name)
    .filter((name) => !name.startsWith('labels.') && !known.includes(name));
}

/** Fills each placeholder once, so a value that looks like a placeholder stays text. An absent value is empty. */
export function renderTemplate(
  template: string,
  labels: Labels,
  values: Record<string, unknown>,
  encode: (text: string) => string = (text) => text,
): string {
  return template.replace(PLACEHOLDER, (_, name: string) => {
    const [source, key] = name.startsWith('labels.') ? [labels, name.slice('labels.'.length)] : [values, name];
    return encode(Object.hasOwn(source, key) ? String(source[key] ?? '').toWellFormed() : '');
  });
}
