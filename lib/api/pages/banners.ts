import { html } from 'hono/html';
import { fit } from '../../channels/text.ts';
import { count } from '../../config/words.ts';
import { messageOf } from '../../domain/errors.ts';
import { readPulse } from '../status.ts';
import { ago, banner, type Content } from './parts.ts';
import type { Visit } from './visit.ts';

/** What a page must say about Tocsin itself before anything else on it can be trusted. */
export interface Condition {
  tickedAt?: number;
  late: boolean;
  paused: boolean;
  problems: string[];
  /** Takes a record that cannot be read, so that the page says so and shows the rest. */
  report(error: unknown): undefined;
}

const DONE = new Map([
  ['ack', 'Acknowledged.'],
  ['mute', 'Muted.'],
  ['unmute', 'The mute is lifted.'],
  ['resolve', 'Closed by hand.'],
  ['retry', 'Queued again.'],
]);
const PROBLEMS_SHOWN = 3;

export async function readCondition({ runtime }: Visit): Promise<Condition> {
  const problems: string[] = [];
  const report = (error: unknown): undefined => void problems.push(messageOf(error));
  const [pulse, killed] = await Promise.all([
    readPulse(runtime).catch(report),
    runtime.killSwitch.read().catch(report),
  ]);
  problems.push(...(pulse?.problems ?? []), ...(killed?.error ? [killed.error] : []));
  return { tickedAt: pulse?.at, late: pulse?.late ?? true, paused: killed?.paused ?? true, problems, report };
}

export function banners(
  { runtime, c, now, user }: Visit,
  { tickedAt, late, paused, ...condition }: Condition,
): Content {
  // They name other rules and jobs, which a signed link does not open.
  const problems = user ? [...new Set(condition.problems)] : [];
  const done = user && DONE.get(c.req.query('done') ?? '');
  const lastTick = tickedAt ? html`The last was ${ago(tickedAt, now)}.` : 'None has finished yet.';
  const shown = [
    late && banner('critical', 'Ticks are late.', html`${lastTick} New trouble is going unnoticed.`),
    paused && banner('warning', 'Notifications are paused.', html`Messages are held until <code>tocsin resume</code>.`),
    runtime.config.mode === 'shadow' && banner('closed', 'Shadow mode.', 'Incidents are recorded, and nobody is told.'),
    problems.length > 0 &&
      banner(
        'warning',
        `Tocsin has ${count(problems.length, 'problem')} of its own.`,
        html`<ul>${problems.slice(0, PROBLEMS_SHOWN).map((problem) => html`<li>${fit(problem, 300)}</li>`)}</ul>
        ${problems.length > PROBLEMS_SHOWN && html`<code>tocsin status</code> lists them all.`}`,
      ),
    done && banner('closed', done),
  ].filter(Boolean);
  return shown.length > 0 && html`<div class="stack">${shown}</div>`;
}
