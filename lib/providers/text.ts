import { unescape as decode } from 'node:querystring';
import { LIMITS } from '../domain/limits.ts';

/** Shorter pieces of a secret, such as the `api` in a URL, are ordinary words. */
const SHORTEST_PIECE = 6;

/** A server may echo a secret whole, escaped, or in part: the token after `Bearer`, one segment of a URL's path. */
function spellings(secret: string): string[] {
  const pieces = secret.split(/[\s/?&=#:@;,]+/).filter((piece) => piece.length >= SHORTEST_PIECE);
  return [secret, ...pieces].flatMap((text) => [
    text,
    decode(text),
    encodeURIComponent(text.toWellFormed()),
    JSON.stringify(text).slice(1, -1),
  ]);
}

/** A server's words, fit to be stored and sent: no secret, one line, short. */
export function quote(text: string, secrets: string[] = []): string {
  const hidden = secrets.filter(Boolean).flatMap(spellings);
  const longestFirst = [...new Set(hidden)].sort((a, b) => b.length - a.length);
  // Secrets go before the cut, which could leave half of one.
  const scrubbed = longestFirst.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  const line = scrubbed.replace(/[\s\p{Cc}\p{Cf}]+/gu, ' ').trim();
  const limit = LIMITS.providerErrorCharacters;
  return (line.length > limit ? `${line.slice(0, limit)}…` : line).toWellFormed();
}

export function shellCommand(words: string[]): string {
  return words.map((word) => (/^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(' ');
}
