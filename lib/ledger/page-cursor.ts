import type * as z from 'zod';
import { InputError } from '../domain/errors.ts';

/** A reader's place in a list, as the opaque text that `next` carries. */
export function encodeCursor(place: unknown): string {
  return Buffer.from(JSON.stringify(place)).toString('base64url');
}

export function decodeCursor<T>(schema: z.ZodType<T>, cursor: string): T {
  try {
    return schema.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    throw new InputError('cursor: is not one that this API gave; pass "next" from the last page as it is');
  }
}
