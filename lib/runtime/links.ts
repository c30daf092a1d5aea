import { DAY, MINUTE, SECOND } from '../domain/time.ts';
import { isSame, type Keys, sign } from './keys.ts';

/** The link in a message shows that one incident, read-only, for this long. */
const LINK_LIFE = 14 * DAY;

const expiryOf = (time: number): string => Math.floor(time / SECOND).toString(36);
const hasExpired = (expires: string, now: number): boolean => !(Number.parseInt(expires, 36) * SECOND > now);

function tokenOf(key: string, incident: string, expires: string): string {
  return `${expires}.${sign(key, `${incident}:${expires}`).toString('base64url', 0, 16)}`;
}

/** Without a key the link is plain, and asks for a sign-in. */
export function incidentUrl(base: string, incident: string, key: string | undefined, now: number): string {
  const expires = expiryOf(now + LINK_LIFE);
  return `${base}/incidents/${incident}${key ? `?t=${tokenOf(key, incident, expires)}` : ''}`;
}

export async function opensIncident(keys: Keys, token: string, incident: string, now: number): Promise<boolean> {
  const [expires = ''] = token.split('.');
  if (hasExpired(expires, now)) return false;
  return (await keys.find('link_key', (key) => isSame(token, tokenOf(key, incident, expires)))) === true;
}

/** How long a sign-in link works, and the session that it or the form starts. */
export const PASS_LIFE = { link: 5 * MINUTE, session: 30 * DAY };
type PassKind = keyof typeof PASS_LIFE;

function passOf(key: string, kind: PassKind, name: string, expires: string): string {
  // Its kind is signed, so that a link cannot serve as a session, nor a session mint another.
  return `${expires}.${name}.${sign(key, `${kind}:${name}:${expires}`).toString('base64url')}`;
}

/** Says who its holder is. The API token signs it, so rotating that ends every one. */
export function issuePass(apiToken: string, kind: PassKind, name: string, now: number): string {
  return passOf(apiToken, kind, Buffer.from(name).toString('base64url'), expiryOf(now + PASS_LIFE[kind]));
}

/** The holder's name and the API token that signed it, or undefined if it is forged or has expired. */
export async function readPass(
  keys: Keys,
  kind: PassKind,
  pass: string,
  now: number,
): Promise<{ name: string; apiToken: string } | undefined> {
  const [expires = '', name = ''] = pass.split('.');
  if (hasExpired(expires, now)) return undefined;
  const apiToken = await keys.find('api_token', (key) => isSame(pass, passOf(key, kind, name, expires)) && key);
  return apiToken ? { name: Buffer.from(name, 'base64url').toString(), apiToken } : undefined;
}
