import type { Context } from 'hono';
import type { Runtime } from '../../runtime/runtime.ts';

/** One request for a page. */
export interface Visit {
  runtime: Runtime;
  c: Context;
  now: number;
  /** Who is signed in. */
  user?: string;
  /** A page's address, below the path of the configured `url` if it has one. */
  href(path: string, query?: Record<string, string | number | undefined>): string;
}

export function visitOf(runtime: Runtime, c: Context, user?: string): Visit {
  const base = URL.canParse(runtime.url) ? new URL(runtime.url).pathname.replace(/\/$/, '') : '';
  const href: Visit['href'] = (path, query = {}) => {
    const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
    return base + path + (given.length > 0 ? `?${new URLSearchParams(given as [string, string][])}` : '');
  };
  return { runtime, c, now: runtime.clock.now(), user, href };
}

/** The text fields of a posted form, without those left empty. */
export async function formOf({ req }: Context): Promise<Record<string, string>> {
  return Object.fromEntries([...new URLSearchParams(await req.text())].filter(([, value]) => value.trim() !== ''));
}

/** A path on this site, whatever was asked for. */
export function localPath(path: string | undefined): string {
  return path && /^\/[\w./?&=%+*~-]*$/.test(path) && !path.includes('//') ? path : '/';
}
