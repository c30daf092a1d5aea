import { html } from 'hono/html';
import { fit } from '../../channels/text.ts';
import { labelsText, nameOf, statusOf, toneOf } from '../../channels/wording.ts';
import type { Alerting, Job, Rule } from '../../domain/config.ts';
import type { Cursor } from '../../domain/cursor.ts';
import { JOB_SLOT } from '../../domain/job-outcomes.ts';
import type { JobState } from '../../domain/job-state.ts';
import { isMuted, type Mute } from '../../domain/mute.ts';
import { jobRef } from '../../ledger/jobs.ts';
import type { Story } from '../../store/incidents.ts';
import { incidentView } from '../read-routes.ts';
import { ruleStatus, VERDICTS } from '../status.ts';
import type { Condition } from './banners.ts';
import { liftForm, muteText } from './incident-forms.ts';
import { ago, type Content, clockText, type Html, status, statusFor, strip } from './parts.ts';
import type { Visit } from './visit.ts';

const STRIP = { windows: 30, runs: 12 };

export function incidentRow({ runtime, href, now }: Visit, story: Story, mutes: Mute[]): Html {
  const view = incidentView(runtime, story);
  const { id, resolvedAt, firstSeen, ack, mode } = story;
  const marks = [
    !resolvedAt && ack && `taken by ${fit(ack.by, 40)}`,
    !resolvedAt && isMuted(runtime.config, mutes, story, now) && 'muted',
    mode === 'shadow' && 'shadow',
  ];
  return html`<li class="row">
    <span class="line">${status(toneOf(view), statusOf(view))}
      ${marks.map((mark) => mark && html`<span class="tag">${mark}</span>`)}</span>
    <small class="end">${ago(resolvedAt ?? firstSeen, now)}</small>
    <p class="whole"><a class="name cover" href="${href(`/incidents/${id}`)}">${nameOf(view)}</a>
      <small>${fit(labelsText(story.labels), 120)}</small></p>
    ${!resolvedAt && html`<small class="whole">${fit(story.summary, 200)}</small>`}
  </li>`;
}

export function muteRow(visit: Visit, mute: Mute): Html {
  const { rules = [], jobs = [], labels = {} } = mute.match;
  return html`<li class="row"><span><b>${[...rules, ...jobs].join(', ')}</b> ${labelsText(labels)}
    <small>${muteText(mute, visit.now)}</small></span>${liftForm(visit, mute, '/')}</li>`;
}

function watchedRow(
  { now }: Visit,
  { mode }: Alerting,
  parts: { name: Html; state: Html; history: Html; due?: number; trouble?: Content },
): Html {
  const { name, state, history, due, trouble } = parts;
  return html`<li class="row four">
    <span>${name} ${mode === 'shadow' && html`<span class="tag">shadow</span>`}</span>
    <span class="end">${state}</span>${history}
    <small class="end">${due && html`due ${ago(due, now)}`}</small>
    ${trouble && html`<small class="whole">${trouble}</small>`}
  </li>`;
}

export function ruleRow(visit: Visit, rule: Rule, cursor: Cursor | undefined, { late }: Condition): Html {
  const { verdict, error, history, next_due_at } = ruleStatus(rule, cursor);
  const gap = cursor?.gaps?.at(-1);
  const recentGap = gap && gap.to > visit.now - STRIP.windows * rule.every;
  // While ticks are late, the last good window says nothing of the present.
  const shown = late && verdict === 'healthy' ? 'stale' : (verdict ?? 'new');
  return watchedRow(visit, rule, {
    name: html`<span class="name">${rule.name}</span>`,
    state: statusFor(shown),
    history: strip(
      [...history.slice(-STRIP.windows)].map((letter) => VERDICTS[letter] ?? 'unknown'),
      'window',
    ),
    due: next_due_at ? Date.parse(next_due_at) : undefined,
    trouble: error ?? (recentGap && `Not judged from ${clockText(gap.from)} to ${clockText(gap.to)}: ${gap.cause}`),
  });
}

export async function jobRows(visit: Visit, jobs: Job[], { late, report }: Condition): Promise<Html[]> {
  const { store } = visit.runtime;
  // The watches first, so that a run which leaves one between the reads is seen twice, never missed.
  const watches = await store.watches.getMany<JobState>(jobs.map(jobRef));
  const stored = await Promise.all(jobs.map(({ key }) => store.runs.list(key, visit.now, STRIP.runs, report)));
  return jobs.map((job, index) => {
    const head = watches[index];
    const watch = head instanceof Error ? report(head) : head?.value;
    const byTime = new Map(
      [...(stored[index] ?? []), ...(watch?.state.runs ?? [])].map((run) => [run.expectedAt, run]),
    );
    const runs = [...byTime.values()].sort((a, b) => a.expectedAt - b.expectedAt);
    const statuses = runs.map((run) => run.status).filter((each) => each !== 'expected');
    const last = watch?.open[JOB_SLOT]?.reason ?? statuses.at(-1) ?? 'new';
    return watchedRow(visit, job, {
      name: html`<a class="name cover" href="${visit.href(`/jobs/${job.name}`)}">${job.name}</a>`,
      state: statusFor(head instanceof Error ? 'unknown' : late && last === 'succeeded' ? 'stale' : last),
      history: strip(statuses.slice(-STRIP.runs), 'run'),
      due: runs.find((run) => run.status === 'expected')?.expectedAt,
    });
  });
}
