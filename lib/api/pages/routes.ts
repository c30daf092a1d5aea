import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { html } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { InputError } from '../../domain/errors.ts';
import { LIMITS } from '../../domain/limits.ts';
import { opensIncident } from '../../runtime/links.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { UnreadableRecord } from '../../store/record.ts';
import { Refusal } from '../route.ts';
import { ACTIONS } from './actions.ts';
import { banners, type Condition, readCondition } from './banners.ts';
import { incidentPage } from './incident.ts';
import { jobPage } from './job.ts';
import { HEADERS, type Page, render } from './layout.ts';
import { outboxPage } from './outbox.ts';
import { overviewPage } from './overview.ts';
import { sentence } from './parts.ts';
import { endSession, sourceOf, userOf } from './session.ts';
import { signIn, signInPage, tokenForm } from './sign-in.ts';
import { formOf, localPath, type Visit, visitOf } from './visit.ts';

const PAGES: Record<string, (visit: Visit, condition: Condition) => Promise<Page>> = {
  '/': overviewPage,
  '/incidents/:id': incidentPage,
  '/jobs/:job': jobPage,
  '/outbox': outboxPage,
};

export function pageRoutes(runtime: Runtime): Hono {
  const app = new Hono();
  const identify = async (c: Context): Promise<Visit> => visitOf(runtime, c, await userOf(runtime, c));
  const tooLong = (): never => {
    throw new Refusal(413, `a form can have at most ${LIMITS.requestBytes} bytes`);
  };

  app.use(async (c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    // A sign-in carries its own proof, so a program that names no origin may post one.
    const trusted = c.req.path === '/sign-in' ? ['here', 'unknown'] : ['here'];
    if (c.req.method === 'POST' && !trusted.includes(sourceOf(runtime, c)))
      throw new Refusal(403, "this form was not sent from one of Tocsin's own pages, so nothing was changed");
    await next();
  });
  app.use(bodyLimit({ maxSize: LIMITS.requestBytes, onError: tooLong }));

  app.get('/sign-in', async (c) => render(visitOf(runtime, c), await signInPage(visitOf(runtime, c))));
  app.post('/sign-in', (c) => signIn(visitOf(runtime, c)));
  app.post('/sign-out', (c) => {
    endSession(runtime, c);
    return c.redirect(visitOf(runtime, c).href('/sign-in'), 303);
  });

  for (const [path, build] of Object.entries(PAGES)) {
    app.get(path, async (c) => {
      const visit = await identify(c);
      if (!visit.user && !(build === incidentPage && (await hasLink(visit)))) return askToSignIn(visit);
      const condition = await readCondition(visit);
      const page = await build(visit, condition);
      return render(visit, { ...page, banners: banners(visit, condition) });
    });
  }

  for (const [path, { done, act }] of Object.entries(ACTIONS)) {
    app.post(path, async (c) => {
      const [visit, form] = await Promise.all([identify(c), formOf(c)]);
      if (!visit.user) {
        const page = tokenForm(visit, { next: form.back }, 'Nothing was changed. Sign in, and try again.');
        return render(visit, { ...page, status: 401 });
      }
      await act(runtime, { ...form, ...c.req.param(), by: visit.user });
      return c.redirect(visit.href(localPath(form.back).replace(/\?.*/, ''), { done }), 303);
    });
  }

  const fail = async (c: Context, status: ContentfulStatusCode, message: string): Promise<Response> =>
    render(await identify(c).catch(() => visitOf(runtime, c)), errorPage(visitOf(runtime, c), status, message));
  app.notFound((c) => fail(c, 404, 'there is no such page'));
  return app.onError((error, c) => {
    if (error instanceof Refusal) return fail(c, error.status, error.message);
    if (error instanceof InputError) return fail(c, 400, error.message);
    runtime.report(error);
    if (error instanceof UnreadableRecord) return fail(c, 500, "a record cannot be read; Tocsin's log names it");
    return fail(c, 503, 'Tocsin could not do that; try again, and see its log');
  });
}

function hasLink({ runtime, c, now }: Visit): Promise<boolean> {
  return opensIncident(runtime.keys, c.req.query('t') ?? '', c.req.param('id') ?? '', now);
}

function askToSignIn({ c, href }: Visit): Response {
  const { t, ...query } = c.req.query();
  const next = [c.req.path, String(new URLSearchParams(query))].filter(Boolean).join('?');
  return c.redirect(href('/sign-in', { next: next === '/' ? undefined : next, link: t && 'stale' }), 303);
}

function errorPage({ href }: Visit, status: ContentfulStatusCode, message: string): Page {
  const title = status === 404 ? 'Not found' : status < 500 ? 'That was refused' : 'Something went wrong';
  const body = html`<div class="card narrow"><h1>${title}</h1>
    <p>${sentence(message)}</p>
    <a class="button" href="${href('/')}">Go to the overview</a></div>`;
  return { title, status, body };
}
