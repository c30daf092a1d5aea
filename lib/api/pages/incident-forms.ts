import { html } from 'hono/html';
import type { Labels, Maintenance } from '../../domain/config.ts';
import type { Incident } from '../../domain/incident.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Mute } from '../../domain/mute.ts';
import { isCandidate, policyOf } from '../../domain/policy.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { ago, type Content, type Html, hidden } from './parts.ts';
import type { Visit } from './visit.ts';

const MUTE_LENGTHS = { '1h': '1 hour', '4h': '4 hours', '12h': '12 hours', '1d': '1 day', '7d': '7 days' };

interface MuteScope {
  name: string;
  text: string;
  selector: { rule?: string; job?: string; labels?: Labels };
}

/** What a mute made from this incident can cover, narrowest first. */
export function muteScopes({ config }: Runtime, { watch: { owner }, labels }: Incident): MuteScope[] {
  const policy = policyOf(config, owner);
  // A candidate has its rule's name, so muting it would silence the rule that does page.
  if (!policy || isCandidate(owner)) return [];
  if (owner.kind === 'job') return [{ name: 'job', text: 'This job', selector: { job: policy.name } }];
  if (owner.kind !== 'rule') return [];
  const whole = { name: 'rule', text: 'Every series of the rule', selector: { rule: policy.name } };
  const series = { name: 'series', text: 'This series', selector: { rule: policy.name, labels } };
  return Object.keys(labels).some((name) => !(name in policy.labels)) ? [series, whole] : [whole];
}

export function muteText(mute: Mute | Maintenance, now: number): Html {
  if (!('until' in mute)) return html`for the maintenance window ${mute.name}`;
  return html`by ${mute.by}, ending ${ago(mute.until, now)}${mute.note && `: ${mute.note}`}`;
}

export function liftForm({ href }: Visit, { id }: Mute, back: string): Html {
  return html`<form method="post" action="${href(`/mutes/${id}/lift`)}">
    ${hidden({ back })}<button class="small">Lift mute</button></form>`;
}

export function noteInput(label: string): Html {
  return html`<input name="note" maxlength="${LIMITS.noteLength}" placeholder="Note (optional)" aria-label="${label}">`;
}

/** Taking an incident is one tap. What stops messages takes a second, and a reason. */
export function incidentForms({ runtime, href, user }: Visit, incident: Incident): Content {
  const back = `/incidents/${incident.id}`;
  if (!user) {
    const text = incident.state === 'open' ? 'Sign in to act' : 'Sign in';
    return html`<div class="card"><a class="button primary" href="${href('/sign-in', { next: back })}">${text}</a>
      <small>This link is read-only. Sign in to see logs, and to acknowledge, mute or resolve.</small></div>`;
  }
  if (incident.state !== 'open') return undefined;

  const form = (action: string, layout: string, fields: Content): Html =>
    html`<form class="${layout}" method="post" action="${href(`${back}/${action}`)}">${hidden({ back })}${fields}</form>`;
  const why = (text: string): Html =>
    html`<label>${text} <input name="note" required maxlength="${LIMITS.noteLength}"></label>`;
  const option = (value: string, text: string): Html => html`<option value="${value}">${text}</option>`;
  const scopes = muteScopes(runtime, incident);
  const ack = html`${noteInput('Note on acknowledging')}<button class="primary">Acknowledge</button>`;
  const mute = html`<label>For <select name="for">
      ${Object.entries(MUTE_LENGTHS).map(([value, text]) => option(value, text))}</select></label>
    <label>Covering <select name="scope">${scopes.map(({ name, text }) => option(name, text))}</select></label>
    ${why('Why mute it?')}<button>Mute</button>`;
  const resolve = html`<small>It is reported as closed by hand, not as recovered. If the trouble goes on, a new incident
    opens.</small>${why('Why close it?')}<button>Resolve</button>`;
  return html`<div class="card">
    ${!incident.ack && form('ack', 'joined', ack)}
    ${scopes.length > 0 && html`<details class="action"><summary>Mute…</summary>${form('mute', 'stack', mute)}</details>`}
    <details class="action"><summary>Resolve…</summary>${form('resolve', 'stack', resolve)}</details>
  </div>`;
}
