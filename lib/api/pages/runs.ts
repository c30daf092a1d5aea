import { html } from 'hono/html';
import { count } from '../../config/words.ts';
import type { Job } from '../../domain/config.ts';
import { attemptOf, durationOf, type Run, type RunEvent } from '../../domain/run.ts';
import { roughly } from '../../domain/time.ts';
import { type Content, clock, type Html, logBlock, rows, statusFor, words } from './parts.ts';
import type { Visit } from './visit.ts';

/** Even if every character needs escaping, this many logs fit in what Lambda can return. */
const MOST_LOGS = 60;

const EVENTS = new Map([
  ['start', 'Started'],
  ['success', 'Reported success'],
  ['fail', 'Reported failure'],
]);

/** By id: the last log of each run, and as many others as fit. */
export function readLogs({ runtime }: Visit, job: Job, runs: Run[]): Promise<Map<string, string>> {
  const ids = runs.map(({ events }) => events.flatMap(({ log }) => log ?? []).reverse());
  const wanted = [...new Set([...ids.flatMap(([last]) => last ?? []), ...ids.flat()])].slice(0, MOST_LOGS);
  return runtime.store.runs.logs(job.key, wanted, runtime.report);
}

/** Without `logs`, a run is one line. With them it opens to its events, and that expected at `opened` starts so. */
export function runList(visit: Visit, job: Job, runs: Run[], logs?: Map<string, string>, opened?: number): Html {
  const items = runs.map((run) => {
    const [duration, { end }] = [durationOf(run), attemptOf(run)];
    const figures = [
      duration !== undefined && `took ${roughly(duration)}`,
      end?.count !== undefined && count(end.count, 'result'),
      end?.exitStatus && `exit status ${end.exitStatus}`,
      run.excuse && `excused by ${run.excuse}`,
    ].filter(Boolean);
    const line = html`<span>${clock(run.expectedAt)} <small>${figures.join(' · ')}</small></span>${statusFor(run.status)}`;
    if (!logs) return html`<li class="row">${line}</li>`;

    const alone = visit.href(`/jobs/${job.name}`, { run: run.expectedAt });
    return html`<li><details ${run.expectedAt === opened && 'open'}><summary class="row">${line}</summary>
      <div class="stack opened">
        ${run.events.map((event) => eventLines(event, logs, runs.length > 1 && alone))}
        ${run.events.length === 0 && html`<small>Nothing yet. It is missing if nothing comes by ${clock(run.deadline)}.</small>`}
        ${run.dropped && html`<small>${count(run.dropped, 'more event')} could not be kept.</small>`}
      </div></details></li>`;
  });
  return rows(items, 'No run is on record yet.');
}

function eventLines(event: RunEvent, logs: Map<string, string>, alone: string | false): Content {
  const details = [
    EVENTS.get(event.kind) ?? words(event.kind),
    (event.attempt ?? 1) > 1 && `attempt ${event.attempt}`,
    event.exitStatus !== undefined && `exit status ${event.exitStatus}`,
    event.count !== undefined && count(event.count, 'result'),
    event.correlationId && `correlation id ${event.correlationId}`,
  ].filter(Boolean);
  const log = logs.get(event.log ?? '');
  const absent = alone ? html`<a href="${alone}">see its log</a>` : 'its log has expired, or is one too many to show';
  return html`<small>${clock(event.at)} · ${details.join(' · ')}${event.log && !log && html` · ${absent}`}</small>
    ${log && logBlock(log)}`;
}
