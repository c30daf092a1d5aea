import type { Context } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import { digest } from '../../domain/hash.ts';
import { SECOND } from '../../domain/time.ts';
import { issuePass, PASS_LIFE, readPass } from '../../runtime/links.ts';
import type { Runtime } from '../../runtime/runtime.ts';

/** A session is a signed cookie. Nothing of it is stored. */

function cookieFor({ url, config }: Runtime, { req }: Context): { name: string; secure: boolean } {
  const secure = [url, req.url, req.header('x-forwarded-proto')].some((text) => text?.startsWith('https'));
  // Ports share cookies, and several deployments may be served from one host.
  return { name: `${secure ? '__Host-' : ''}tocsin-${digest(config.name, 6)}`, secure };
}

export async function userOf(runtime: Runtime, c: Context): Promise<string | undefined> {
  const pass = getCookie(c, cookieFor(runtime, c).name);
  return pass && (await readPass(runtime.keys, 'session', pass, runtime.clock.now()))?.name;
}

/** `apiToken` is the one that was shown, so that a token which is being retired cannot outlive itself in a session. */
export function startSession(runtime: Runtime, c: Context, apiToken: string, user: string): void {
  const { name, secure } = cookieFor(runtime, c);
  const pass = issuePass(apiToken, 'session', user, runtime.clock.now());
  // Lax, since a link in a chat message must arrive signed in.
  setCookie(c, name, pass, { secure, httpOnly: true, sameSite: 'Lax', maxAge: PASS_LIFE.session / SECOND });
}

export function endSession(runtime: Runtime, c: Context): void {
  const { name, secure } = cookieFor(runtime, c);
  deleteCookie(c, name, { secure, httpOnly: true, sameSite: 'Lax' });
}

/** Where a browser says that a post came from. SameSite alone would trust another port, or a sibling subdomain. */
export function sourceOf({ url }: Runtime, { req }: Context): 'here' | 'elsewhere' | 'unknown' {
  const [site, origin] = [req.header('sec-fetch-site'), req.header('origin')];
  if (site) return site === 'same-origin' ? 'here' : 'elsewhere';
  if (!origin) return 'unknown';
  return [url, req.url].some((own) => URL.canParse(own) && new URL(own).origin === origin) ? 'here' : 'elsewhere';
}
