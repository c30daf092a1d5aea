import { html } from 'hono/html';
import { safeUrl } from '../../channels/text.ts';
import { evidenceFacts, headline, linksOf, nameOf, statusOf, toneOf } from '../../channels/wording.ts';
import { groupBy } from '../../domain/group.ts';
import { matches, silencer } from '../../domain/mute.ts';
import { ownersOf } from '../../domain/policy.ts';
import { roughly } from '../../domain/time.ts';
import { listRuns } from '../../ledger/runs.ts';
import type { Story } from '../../store/incidents.ts';
import { findIncident, incidentView } from '../read-routes.ts';
import type { Condition } from './banners.ts';
import { holdUp, messageStatus } from './delivery.ts';
import { incidentForms, liftForm, muteText } from './incident-forms.ts';
import type { Page } from './layout.ts';
import { ago, banner, type Content, evidenceList, facts, moment, section, status, tags } from './parts.ts';
import { readLogs, runList } from './runs.ts';
import { seriesCharts } from './series-charts.ts';
import { type Records, timeline } from './timeline.ts';
import type { Visit } from './visit.ts';

const RUNS_SHOWN = 6;

export async function incidentPage(visit: Visit, condition: Condition): Promise<Page> {
  const { runtime, c, now } = visit;
  const { store, config } = runtime;
  const story = await findIncident(runtime, c.req.param('id') ?? '');
  const target = { owner: story.watch.owner, labels: story.labels };
  const [events = story.events, messages = [], mutes, history] = await Promise.all([
    // A damaged record must not keep anyone from the rest, or from acting.
    store.incidents.events(story).catch(condition.report),
    store.outbox.about(story).catch(condition.report),
    store.mutes.after(story.firstSeen, condition.report),
    historyOf(visit, story).catch(condition.report),
  ]);
  const view = incidentView(runtime, story);
  const end = story.state === 'open' ? now : story.updatedAt;
  const records = {
    story,
    view,
    events,
    messages: messages.map(({ value }) => value),
    mutes: mutes.filter(({ match, from }) => from <= end && matches(config, match, target)),
  };

  const tone = toneOf(view);
  const labels = tags(story.labels);
  const body = html`<div class="stack">
      <p class="line">${status(tone, statusOf(view))}${story.mode === 'shadow' && html`<span class="tag">shadow</span>`}</p>
      <h1>${nameOf(view)}</h1>
      <p class="lead">${story.summary}</p>
      ${labels.length > 0 && html`<p class="line">${labels}</p>`}
      ${tone === 'closed' && banner('closed', 'This is not a recovery.', 'Nothing has shown that the problem is over.')}
    </div>
    <div class="split">
      <div class="stack side">
        <div class="card">${standing(visit, records, condition)}${linkButtons(visit, story)}</div>
        ${incidentForms(visit, story)}
      </div>
      <div class="stack apart">
        ${history}
        ${section('Latest evidence', html`<div class="card">${evidenceList(evidenceFacts(story.evidence))}</div>`)}
        ${section('Timeline', timeline(records, now), html`<small><code>${story.id}</code></small>`)}
      </div>
    </div>`;
  return { title: headline(view), body };
}

/** Since when, and who knows. */
function standing(visit: Visit, records: Records, condition: Condition): Content {
  const { runtime, now, user } = visit;
  const { firstSeen, lastSeen, resolvedAt, ack, runbook, watch, labels, id } = records.story;
  const mute = !resolvedAt && silencer(runtime.config, records.mutes, { owner: watch.owner, labels }, now);
  return facts({
    Since: moment(firstSeen, now),
    'Last seen': !resolvedAt && lastSeen > firstSeen && moment(lastSeen, now),
    Ended: resolvedAt && moment(resolvedAt, now),
    Lasted: resolvedAt && roughly(resolvedAt - firstSeen),
    Told: told(visit, records, condition),
    Taken: ack && html`by ${ack.by}, ${ago(ack.at, now)}`,
    Muted: mute && [muteText(mute, now), user && 'id' in mute && liftForm(visit, mute, `/incidents/${id}`)],
    Runbook: !safeUrl(runbook) && runbook,
  });
}

function told(visit: Visit, { story, messages, mutes }: Records, { paused }: Condition): Content {
  if (messages.length === 0) {
    if (story.told.length > 0)
      return `Unknown: the messages for ${story.told.join(', ')} have expired or cannot be read`;
    if (story.mode === 'shadow') return 'Nobody: it is in shadow';
    return mutes.length > 0 ? 'Nobody: it was muted' : 'Nobody';
  }
  const destinations = [...groupBy(messages, ({ destination }) => destination)].map(([name, all]) => {
    // The head of the queue is what holds up the rest.
    const message = all.find(({ state }) => state === 'pending') ?? all.at(-1);
    if (!message) return undefined;
    const { state, finishedAt = message.createdAt } = message;
    const detail = state === 'delivered' ? ago(finishedAt, visit.now) : holdUp(visit, message, paused, mutes);
    return html`<li class="line tight"><b>${name}</b> ${messageStatus(message)} <small>${detail}</small></li>`;
  });
  return html`<ul>${destinations}</ul>`;
}

function linkButtons({ runtime, href, user }: Visit, { runbook, link, evidence, watch: { owner } }: Story): Content {
  const job = user && owner.kind === 'job' ? ownersOf(runtime.config).jobs.get(owner.key) : undefined;
  const links = [
    ...linksOf({ Runbook: runbook, Query: evidence.link, Details: link }),
    ...(job ? [{ name: 'All runs and logs', url: href(`/jobs/${job.name}`) }] : []),
  ];
  const buttons = links.map(({ name, url }) => html`<a class="button small" href="${url}">${name}</a>`);
  return buttons.length > 0 && html`<p class="line">${buttons}</p>`;
}

/** A series' windows, or a job's runs up to the incident's end. */
async function historyOf(visit: Visit, story: Story): Promise<Content> {
  const { runtime, now, user } = visit;
  const { kind, key } = story.watch.owner;
  const { rules, jobs } = ownersOf(runtime.config);
  const charts = kind === 'rule' ? seriesCharts(story, rules.get(key), now) : [];
  if (charts.length > 0) return html`<div class="card">${charts}</div>`;

  const job = kind === 'job' ? jobs.get(key) : undefined;
  if (!job) return undefined;
  const shown = Date.parse(story.evidence.expected_at ?? '') || 0;
  const { runs } = await listRuns(runtime, job, RUNS_SHOWN, Math.max(shown, story.resolvedAt ?? now));
  // A log can hold anything that a job printed, and a signed link may have been passed around.
  const logs = user ? await readLogs(visit, job, runs) : undefined;
  return section('Recent runs', runList(visit, job, runs, logs, shown));
}
