/** Making anyone's text safe to show, and short enough for a service to accept. */

/** How a service wants text written, and how it counts the result. */
export interface Format {
  escape?(text: string): string;
  /** By default UTF-16 units, which are never fewer than characters. */
  size?(text: string): number;
}

export const BYTES: Format = { size: Buffer.byteLength };

/** Line breaks could forge a header or a line of ours, and direction overrides could reverse our words. */
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\u202a-\u202e\u2066-\u2069]+/gu;

export function oneLine(text: string): string {
  return text.toWellFormed().replace(CONTROLS, ' ').trim();
}

/** One escaped line of at most `limit`. It is cut before escaping, so no entity or surrogate pair is split. */
export function fit(text: string, limit: number, format: Format = {}): string {
  const { escape: encode = (plain) => plain, size = (written) => written.length } = format;
  const line = oneLine(text);
  if (line.length <= limit && size(encode(line)) <= limit) return encode(line);
  let kept = '';
  let room = limit - size('…');
  for (const character of line) {
    const written = encode(character);
    room -= size(written);
    if (room < 0) break;
    kept += written;
  }
  return `${kept}…`;
}

/** The leading items whose sizes add up to at most `limit`. */
export function takeWithin<T>(items: T[], limit: number, size: (item: T) => number): T[] {
  let room = limit;
  const end = items.findIndex((item) => {
    room -= size(item);
    return room < 0;
  });
  return end === -1 ? items : items.slice(0, end);
}

/** An http(s) URL with nothing left in it that could end a link in any markup. Anything else is not a link. */
export function safeUrl(text: string | null | undefined): string | undefined {
  if (!text || !URL.canParse(text)) return undefined;
  const { protocol, origin, pathname, search, hash } = new URL(text);
  if (!/^https?:\/\/[\w.:[\]-]+$/.test(origin) || !protocol.startsWith('http')) return undefined;
  const percent = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return origin + (pathname + search + hash).replace(/[<>|()[\]"`\\]/g, percent);
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

export function escapeEntities(text: string): string {
  return text.replace(/[&<>]/g, (character) => ENTITIES[character] ?? character);
}
