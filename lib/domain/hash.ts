import { hash } from 'node:crypto';

/** A stable name for a value: hexadecimal SHA-256 of its JSON, cut to `length`. */
export function digest(value: unknown, length: number): string {
  return hash('sha256', JSON.stringify(value)).slice(0, length);
}

/** FNV-1a, for spreading keys where a collision does no harm. */
export function spread(text: string): number {
  let state = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) state = Math.imul(state ^ text.charCodeAt(index), 0x01000193);
  return (state ^ (state >>> 15)) >>> 0;
}
