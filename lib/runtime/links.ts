import { DAY, SECOND } from '../domain/time.ts';
import { isSame, type Keys, sign } from './keys.ts';

/** The link in a message shows that one incident, read-only, for this long. */
const LINK_LIFE = 14 * DAY;

function tokenOf(key: string, incident: string, expires: string): string {
  return `${expires}.${sign(key, `${incident}:${expires}`).toString('base64url', 0, 16)}`;
}

/** Without a key the link is plain, and asks for a sign-in. */
export function incidentUrl(base: string, incident: string, key: string | undefined, now: number): string {
  const expires = Math.floor((now + LINK_LIFE) / SECOND).toString(36);
  return `${base}/incidents/${incident}${key ? `?t=${tokenOf(key, incident, expires)}` : ''}`;
}

export async function opensIncident(keys: Keys, token: string, incident: string, now: number): Promise<boolean> {
  const [expires = ''] = token.split('.');
  if (!(Number.parseInt(expires, 36) * SECOND > now)) return false;
  return (await keys.find('link_key', (key) => isSame(token, tokenOf(key, incident, expires)))) === true;
}
