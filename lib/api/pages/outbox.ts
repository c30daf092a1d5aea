import { html } from 'hono/html';
import { fit } from '../../channels/text.ts';
import { labelsText, nameOf } from '../../channels/wording.ts';
import type { Message } from '../../domain/message.ts';
import { listMessages } from '../../ledger/messages.ts';
import type { Condition } from './banners.ts';
import { holdUp, messageStatus } from './delivery.ts';
import { noteInput } from './incident-forms.ts';
import type { Page } from './layout.ts';
import { ago, type Content, type Html, hidden, pager, rows, section } from './parts.ts';
import type { Visit } from './visit.ts';

const SHOWN = 25;

export async function outboxPage(visit: Visit, { paused, report }: Condition): Promise<Page> {
  const { runtime, c, now, href } = visit;
  const cursors = { dead: c.req.query('dead'), waiting: c.req.query('waiting') };
  const [dead, waiting, mutes] = await Promise.all([
    listMessages({ ...runtime, report }, ['dead'], SHOWN, cursors.dead),
    listMessages({ ...runtime, report }, ['pending'], SHOWN, cursors.waiting),
    runtime.store.mutes.after(now, report),
  ]);

  const retryForm = (button: string, fields: Record<string, string>): Html =>
    html`<form class="joined search" method="post" action="${href('/outbox/retry')}">
      ${hidden({ back: '/outbox', ...fields })}${noteInput('Note on retrying')}<button>${button}</button></form>`;
  const row = (message: Message): Html => {
    const { id, destination, type, createdAt, state } = message;
    const { incident } = message.payload.data;
    return html`<li class="row">
      <span><a class="name" href="${href(`/incidents/${incident.id}`)}">${nameOf(incident)}</a>
        <small>${fit(labelsText(incident.labels), 120)}</small></span>
      ${messageStatus(message)}
      <p class="whole">To <b>${destination}</b>: ${type}, ${ago(createdAt, now)}</p>
      <small class="whole">${holdUp(visit, message, paused, mutes)}</small>
      ${state === 'dead' && html`<div class="whole">${retryForm('Retry', { id, destination })}</div>`}
    </li>`;
  };
  const list = (name: keyof typeof cursors, page: typeof dead, otherwise: string): Content => [
    rows(page.messages.map(row), otherwise),
    pager(`${name} messages`, {
      First: cursors[name] && href('/outbox', { ...cursors, [name]: undefined }),
      Next: page.next && href('/outbox', { ...cursors, [name]: page.next }),
    }),
  ];

  const body = html`<div class="stack"><h1>Outbox</h1>
      <p class="soft">Messages that have not been delivered. Waiting ones are tried again by themselves; dead ones need you.</p>
    </div>
    ${section('Dead', list('dead', dead, 'No message is dead.'), dead.messages.length > 1 && retryForm('Retry all', {}))}
    ${section('Waiting', list('waiting', waiting, 'Nothing is waiting.'))}`;
  return { title: 'Outbox', body, live: true };
}
