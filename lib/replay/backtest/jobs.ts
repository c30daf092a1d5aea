import type { Job } from '../../domain/config.ts';
import { InputError } from '../../domain/errors.ts';
import { named } from '../../domain/policy.ts';
import { type Api, eachRun, readDeployed } from '../../remote/reads.ts';
import type { Period } from '../period.ts';
import type { RecordedRun } from '../recorded-runs.ts';
import { tryJob } from './job-trial.ts';
import type { Outcome } from './outcome.ts';
import type { Errand } from './rules.ts';

/** An outcome for each setting of `job`, on one read of its runs. */
export async function tryJobs(
  { config, deployment: api, period }: Errand,
  job: Job,
  settings: Job[],
): Promise<Outcome[]> {
  const { jobs, tick } = await readDeployed(api);
  const deployed = named(jobs, job.name) ?? named(jobs, job.renamedFrom ?? '');
  if (!deployed)
    throw new InputError(`${job.name} is not deployed, so it has no runs to replay; deploy it in shadow mode first`);
  const runs = await runsIn(api, deployed.name, period);
  if (runs.length === 0) throw new InputError(`${job.name} has no recorded runs in that time; give an earlier --since`);
  return Promise.all(settings.map((setting) => tryJob(config, setting, runs, period.to, tick)));
}

/** Oldest first. A run counts if it was due in the period, or came early. */
async function runsIn(api: Api, job: string, { from, to }: Period): Promise<RecordedRun[]> {
  const runs: RecordedRun[] = [];
  for await (const run of eachRun(api, job)) {
    if (Date.parse(run.expected_at) < from) break;
    if ([run.expected_at, run.events[0]?.at].some((time) => time && Date.parse(time) <= to)) runs.push(run);
  }
  return runs.reverse();
}
