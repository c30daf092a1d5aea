import { html } from 'hono/html';
import { count } from '../../config/words.ts';
import type { Rule } from '../../domain/config.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Mute } from '../../domain/mute.ts';
import { upToDate } from '../../ledger/incidents.ts';
import type { Story } from '../../store/incidents.ts';
import { ruleStatus, unknownJobs } from '../status.ts';
import type { Condition } from './banners.ts';
import type { Page } from './layout.ts';
import { isFound, listing, reachOf, searchOf } from './listing.ts';
import { incidentRow, jobRows, muteRow, ruleRow } from './overview-rows.ts';
import { ago, type Content, rows, section } from './parts.ts';
import type { Visit } from './visit.ts';

/** Open incidents are counted up to `counted`. The newest `weighed` are read, to be searched and put in order. */
const OPEN = { counted: LIMITS.pageSize, weighed: 100 };
const RESOLVED_SHOWN = 5;
const MUTES_SHOWN = 50;

const NOTHING_WATCHED = html`<div class="card"><h2>Nothing is being watched yet</h2>
  <p class="soft">Add a rule or a job to <code>tocsin.yaml</code>, or bring yours with <code>tocsin import</code>.</p></div>`;

export async function overviewPage(visit: Visit, condition: Condition): Promise<Page> {
  const { runtime, href, now } = visit;
  const { config, store } = runtime;
  const search = searchOf(visit);
  const limit = Math.min(OPEN.counted + reachOf(visit, 'incidents'), 1e6);
  const [open, mutes, strangers] = await Promise.all([
    store.incidents.list('open', { descending: true, limit }),
    store.mutes.after(now, condition.report),
    store.notes.get('strangers').catch(condition.report),
  ]);
  const [ids, more] = [open.map(({ id }) => id), open.length === limit];
  const [ruleCount, jobCount] = [Object.keys(config.rules).length, Object.keys(config.jobs).length];
  const [incidents, resolved, rules, jobs] = await Promise.all([
    openIncidents(visit, condition, ids, more, mutes),
    !search && lastResolved(visit, condition),
    ruleCount > 0 && ruleList(visit, condition),
    jobCount > 0 && jobList(visit, condition),
  ]);
  const unknown = unknownJobs(config, strangers, now).map(
    ({ name, last_seen }) => html`<li class="row"><b>${name}</b><small>${ago(Date.parse(last_seen), now)}</small></li>`,
  );

  const quiet =
    condition.late || condition.problems.length > 0 ? 'Tocsin cannot tell if all is well' : 'No open incidents';
  const title = ids.length > 0 ? `${more ? 'At least ' : ''}${count(ids.length, 'open incident')}` : quiet;
  const jump = (total: number, noun: string): Content =>
    total > 0 ? html`<a href="#${noun}s">${count(total, noun)}</a>` : count(total, noun);
  const watched = html`${jump(ruleCount, 'rule')} and ${jump(jobCount, 'job')}`;
  const body = html`<div class="line spread apart">
      <div><h1>${title}</h1>
        <p class="soft">${watched}${condition.tickedAt && html` · last tick ${ago(condition.tickedAt, now)}`}</p></div>
      <form class="joined search" role="search" action="${href('/')}">
        <input type="search" name="q" value="${search}" placeholder="Name or label" aria-label="Name or label">
        <button>Search</button>
      </form>
    </div>
    ${incidents}
    ${mutes.length > 0 && !search && section('Muted', muteList(visit, mutes))}
    ${rules}${jobs}${ruleCount + jobCount === 0 && NOTHING_WATCHED}${resolved}
    ${
      unknown.length > 0 &&
      !search &&
      section('Refused check-ins', rows(unknown), html`<small>These jobs are not in the configuration</small>`)
    }`;
  return { title, body, live: true };
}

function muteList(visit: Visit, mutes: Mute[]): Content {
  const more = mutes.length > MUTES_SHOWN && html`<small><code>tocsin mute</code> lists all ${mutes.length}.</small>`;
  return [rows(mutes.slice(0, MUTES_SHOWN).map((mute) => muteRow(visit, mute))), more];
}

/** What nobody has taken comes before what somebody has, and the critical before the rest. */
function urgency({ mode, severity, ack }: Story): number {
  return (mode === 'live' ? 4 : 0) + (ack ? 0 : 2) + (severity === 'critical' ? 1 : 0);
}

async function openIncidents(
  visit: Visit,
  { report }: Condition,
  ids: string[],
  more: boolean,
  mutes: Mute[],
): Promise<Content> {
  if (ids.length === 0) return undefined;
  const { runtime } = visit;
  const search = searchOf(visit);
  const reach = search ? OPEN.counted : OPEN.weighed;
  const weighed = (await runtime.store.incidents.getMany(ids.slice(0, reach), report))
    .filter((story) => story.state === 'open' && isFound(search, story))
    .sort((a, b) => urgency(b) - urgency(a));
  const all: (Story | string)[] = search ? weighed : [...weighed, ...ids.slice(reach)];
  const cut = ids.length > reach;
  const empty = search ? `None ${cut ? `of the newest ${reach} ` : ''}matches.` : 'None can be shown.';
  return listing(visit, 'incidents', { title: 'Open', all, more: search ? cut : more, empty }, async (shown) => {
    const unread = await runtime.store.incidents.getMany(
      shown.filter((each) => typeof each === 'string'),
      report,
    );
    const stories = await upToDate(runtime, [...shown.filter((each) => typeof each !== 'string'), ...unread]);
    return stories.map((story) => incidentRow(visit, story, mutes));
  });
}

async function lastResolved(visit: Visit, { report }: Condition): Promise<Content> {
  const { incidents } = visit.runtime.store;
  const listed = await incidents.list('resolved', { descending: true, limit: RESOLVED_SHOWN });
  const stories = await incidents.getMany(
    listed.map(({ id }) => id),
    report,
  );
  return stories.length > 0 && section('Recently ended', rows(stories.map((story) => incidentRow(visit, story, []))));
}

/** Those in trouble come first. */
async function ruleList(visit: Visit, condition: Condition): Promise<Content> {
  const { config, store } = visit.runtime;
  const search = searchOf(visit);
  const cursors = await store.buckets.allCursors(condition.report);
  const found = Object.values(config.rules).filter((rule) => isFound(search, rule));
  const isCalm = (rule: Rule): boolean =>
    ['healthy', 'idle', null].includes(ruleStatus(rule, cursors.get(rule.key)).verdict);
  const calm = new Set(found.filter(isCalm));
  const all = [...found.filter((rule) => !calm.has(rule)), ...calm];
  return listing(visit, 'rules', { title: 'Rules', all, empty: 'No rule matches.' }, (shown) =>
    shown.map((rule) => ruleRow(visit, rule, cursors.get(rule.key), condition)),
  );
}

function jobList(visit: Visit, condition: Condition): Promise<Content> {
  const search = searchOf(visit);
  const all = Object.values(visit.runtime.config.jobs).filter((job) => isFound(search, job));
  return listing(visit, 'jobs', { title: 'Jobs', all, empty: 'No job matches.' }, (shown) =>
    jobRows(visit, shown, condition),
  );
}
