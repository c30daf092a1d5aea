import { html } from 'hono/html';
import { LIMITS } from '../../domain/limits.ts';
import { readPass } from '../../runtime/links.ts';
import { personsName } from '../sign-in-route.ts';
import { roleOf } from '../v1.ts';
import { type Page, render } from './layout.ts';
import { banner, type Content, hidden } from './parts.ts';
import { startSession } from './session.ts';
import { formOf, localPath, type Visit } from './visit.ts';

const STALE_PASS = 'That sign-in link has expired. Run tocsin open again, or use the token.';
const STALE_LINK = 'That link has expired or is incomplete. Sign in to see the incident.';

function frame({ href }: Visit, next: string | undefined, problem: string | undefined, fields: Content): Page {
  const body = html`<form class="card narrow" method="post" action="${href('/sign-in')}">
    <h1>Sign in</h1>${problem && banner('warning', problem)}${hidden({ next: localPath(next) })}${fields}
  </form>`;
  return { title: 'Sign in', body };
}

export function tokenForm(visit: Visit, { next, name }: { next?: string; name?: string }, problem?: string): Page {
  const fields = html`<label>Your name
      <input name="name" value="${name}" required maxlength="${LIMITS.nameLength}" autocomplete="username"></label>
    <label>API token <input name="token" type="password" required autocomplete="current-password"></label>
    <button class="primary">Sign in</button>
    <small><code>tocsin keys</code> prints the token, and <code>tocsin open</code> signs you in without it.
      This browser stays signed in for 30 days. What you do is recorded under your name.</small>`;
  return frame(visit, next, problem, fields);
}

/** A sign-in link only offers a button, since whatever previews the link must not be signed in by it. */
export async function signInPage(visit: Visit): Promise<Page> {
  const { pass, next, link } = visit.c.req.query();
  if (!pass) return tokenForm(visit, { next }, link && STALE_LINK);
  const holder = await readPass(visit.runtime.keys, 'link', pass, visit.now);
  if (!holder) return tokenForm(visit, { next }, STALE_PASS);
  const fields = html`${hidden({ pass })}
    <p>This browser will stay signed in as <b>${holder.name}</b> for 30 days.</p>
    <button class="primary" autofocus>Sign in</button>`;
  return frame(visit, next, undefined, fields);
}

export async function signIn(visit: Visit): Promise<Response> {
  const form = await formOf(visit.c);
  const holder = await holderOf(visit, form);
  if (typeof holder === 'string') return render(visit, { ...tokenForm(visit, form, holder), status: 401 });
  startSession(visit.runtime, visit.c, holder.apiToken, holder.name);
  return visit.c.redirect(visit.href(localPath(form.next)), 303);
}

/** Who is signing in, or why they cannot. */
async function holderOf(
  { runtime, now }: Visit,
  form: Record<string, string>,
): Promise<{ name: string; apiToken: string } | string> {
  if (form.pass) return (await readPass(runtime.keys, 'link', form.pass, now)) ?? STALE_PASS;
  const apiToken = form.token?.trim() ?? '';
  const role = await roleOf(runtime, apiToken);
  if (role === 'read_token') return 'That is the read token. Signing in takes the API token.';
  if (!role) return 'That is not the API token of this deployment.';
  const { data: name } = personsName.safeParse(form.name);
  return name ? { name, apiToken } : `Give your name, in at most ${LIMITS.nameLength} characters.`;
}
