import type { Config, Job } from './config.ts';
import type { Outage } from './job-state.ts';
import { maintenanceOver } from './mute.ts';
import { attemptOf, dueOf, type Run } from './run.ts';
import { localDate } from './schedule.ts';
import { MINUTE } from './time.ts';

/** Why a run's silence may not be the job's fault. */

/** An outage up to this long is a restart, which few check-ins meet and which clients retry through. */
const RESTART = MINUTE;

/** The calendar or maintenance window that excuses a run at this time. */
export function excuseFor(config: Config, job: Job, time: number): string | undefined {
  const date = job.except.length > 0 ? localDate(time, job.timezone) : '';
  const calendar = job.except.find((name) => config.calendars[name]?.includes(date));
  const target = { owner: { kind: 'job', key: job.key } as const, labels: job.labels };
  return calendar ?? maintenanceOver(config, target, time, time)?.name;
}

/** The outage that may have swallowed the check-in for which the run waited until `deadline`. */
export function outageOver(outages: Outage[], job: Job, run: Run, deadline: number): Outage | undefined {
  const { start } = attemptOf(run);
  const since = start?.at ?? dueOf(run);
  return outages.findLast(({ from, to }) => {
    if (from > deadline) return false;
    if (to - from > RESTART) return to >= (start ? since : since - job.early);
    const whenDue = !start && from <= since && to >= since;
    return whenDue || (to >= deadline && to - from > (deadline - since) / 4);
  });
}
