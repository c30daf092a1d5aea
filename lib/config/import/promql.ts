import { InputError } from '../../domain/errors.ts';

const STRING_OR_COMMENT = /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*`?|#.*/g;

/** Tocsin fills in `$window` wherever it stands in a query. Spells it so that it stays the text that it was. */
export function protectWindow(expression: string): string {
  const protectedText = expression.replace(STRING_OR_COMMENT, (token) => {
    if (!/\$\{?window/.test(token)) return token;
    if (token.startsWith('#')) return token.replaceAll('$', '$ ');
    // A raw string has no escapes, so it becomes a quoted one first.
    const quoted = token.startsWith('`') ? JSON.stringify(token.slice(1, -1)) : token;
    return quoted.replace(/\$(?=\{?window)/g, '\\x24');
  });
  const variable = /\$\{?\w*\}?/.exec(protectedText.replace(STRING_OR_COMMENT, ''));
  if (variable) throw new InputError(`expr holds the variable ${variable[0]}, which is not PromQL; write its value`);
  return protectedText;
}
