import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { LOG_BYTES } from '../../client/run.ts';

/** A line longer than this is searched in pieces, which overlap by the length of the longest match that is safe. */
const PIECE = 8192;
const OVERLAP = 1024;

/** Keeps the end of a command's output and the last count in it, in bounded memory. */
export class OutputRecord {
  readonly #pattern: RegExp | undefined;
  readonly #unfinishedLines = new Map<Readable, string>();
  #tail = '';
  #lastMatch: string | undefined;

  /** The pattern must be global. */
  constructor(countPattern: RegExp | undefined) {
    this.#pattern = countPattern;
  }

  follow(stream: Readable): void {
    const decoder = new StringDecoder();
    stream.on('data', (chunk: Buffer) => this.#add(stream, decoder.write(chunk)));
  }

  /** The last `LOG_BYTES` of the output and the closing note, from the start of a character. */
  log(note = ''): string {
    const bytes = Buffer.from(this.#tail + note).subarray(-LOG_BYTES);
    return bytes.toString().replace(/^\uFFFD{1,3}/, '');
  }

  /** Call once the output has ended. Nothing unless the last match is a whole number, such as 1200 or 1,200. */
  count(): number | undefined {
    for (const line of this.#unfinishedLines.values()) this.#search(line, line.length);
    const digits = /^\s*(\d{1,15}|\d{1,3}(,\d{3}){1,4})\s*$/.exec(this.#lastMatch ?? '')?.[1];
    return digits === undefined ? undefined : Number(digits.replaceAll(',', ''));
  }

  #add(stream: Readable, text: string): void {
    this.#tail = (this.#tail + text).slice(-LOG_BYTES);
    if (!this.#pattern) return;
    const lines = ((this.#unfinishedLines.get(stream) ?? '') + text).split(/[\r\n]/);
    let rest = lines.pop() ?? '';
    for (const line of lines) this.#search(line, line.length);
    if (rest.length > PIECE) rest = rest.slice(this.#search(rest, rest.length - OVERLAP));
    this.#unfinishedLines.set(stream, rest);
  }

  /** Takes the matches that start before `limit`, and returns where the text not yet searched begins. */
  #search(text: string, limit: number): number {
    let searched = limit;
    for (const match of this.#pattern ? text.matchAll(this.#pattern) : []) {
      if (match.index >= limit) break;
      if (match[0] === '') continue;
      this.#lastMatch = match.slice(1).find((group) => group !== undefined) ?? match[0];
      searched = Math.max(limit, match.index + match[0].length);
    }
    return searched;
  }
}
