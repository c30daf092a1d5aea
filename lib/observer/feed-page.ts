import * as z from 'zod';
import type { Feed } from '../domain/config.ts';
import { type Group, groupSchema } from '../domain/feed.ts';
import { LIMITS } from '../domain/limits.ts';
import { iso } from '../domain/time.ts';
import { HttpError, request } from '../io/http.ts';
import type { Secrets } from '../runtime/secrets.ts';

const PAGE_SIZE = 500;

const pageSchema = z.union([
  z.array(z.unknown()).transform((incidents) => ({ incidents, next: null })),
  z.object({ incidents: z.array(z.unknown()), next: z.string().max(LIMITS.textLength).nullish() }),
]);

export interface FeedPage {
  groups: Group[];
  next?: string;
  /** What is wrong with the page, or with one of its groups. It quotes nothing of the URL or the reply. */
  error?: string;
}

/** One page of a feed. Without `since`, of all that it has. */
export async function readFeedPage(
  feed: Feed,
  secrets: Secrets,
  { since, cursor }: { since?: number; cursor?: string },
  timeout: number,
): Promise<FeedPage> {
  const failure = (error: string): FeedPage => ({ groups: [], error });
  const given = await Promise.all([secrets.read(feed.url), feed.bearer && secrets.read(feed.bearer)]).catch(
    (error: Error) => error,
  );
  if (given instanceof Error) return failure(given.message);
  const [address, bearer] = given;
  if (!URL.canParse(address.trim())) return failure('its URL is not valid');

  const url = new URL(address.trim());
  url.searchParams.set('state', 'all');
  if (!url.searchParams.has('limit')) url.searchParams.set('limit', String(PAGE_SIZE));
  if (since !== undefined) url.searchParams.set('since', iso(since));
  if (cursor) url.searchParams.set('cursor', cursor);
  const headers = { accept: 'application/json', ...(bearer && { authorization: `Bearer ${bearer.trim()}` }) };
  try {
    const signal = AbortSignal.timeout(Math.ceil(timeout));
    const { status, text } = await request({
      url: url.href,
      method: 'GET',
      headers,
      signal,
      maxBytes: LIMITS.replyBytes,
    });
    if (status === 401 || status === 403) secrets.forget();
    return status === 200 ? pageOf(JSON.parse(text)) : failure(`HTTP ${status}`);
  } catch (error) {
    return failure(error instanceof HttpError ? error.message : 'the reply is not JSON');
  }
}

function pageOf(json: unknown): FeedPage {
  const { data } = pageSchema.safeParse(json);
  if (!data) return { groups: [], error: 'the reply is neither a list nor { incidents, next }' };
  const results = data.incidents.map((group) => groupSchema.safeParse(group));
  const [issue] = results.find(({ error }) => error)?.error?.issues ?? [];
  return {
    groups: results.flatMap((result) => result.data ?? []),
    next: data.next ?? undefined,
    error: issue && `a group cannot be read: ${[...issue.path.slice(0, 1), issue.message].join(': ')}`,
  };
}
