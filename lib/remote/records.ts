import { pMapIterable } from 'p-map';
import type { StoryView } from '../api/read-routes.ts';
import type { RunView } from '../api/views.ts';
import type { IncidentView } from '../domain/payload.ts';
import { type Api, eachOf, eachRun, readDeployed } from './reads.ts';

/** A deployment's history as flat records, for `tocsin export`. */

const AT_ONCE = { concurrency: 16 };

/** Each incident followed by its story, then each job's runs. */
export async function* recordsOf(api: Api, since?: string): AsyncGenerator<object> {
  const read = (id: string): Promise<StoryView> => api.call('GET', `/incidents/${id}`);
  for await (const told of pMapIterable(incidentIds(api, since), read, AT_ONCE)) {
    const incident = told.incident.id;
    yield { record: 'incident', ...told.incident };
    for (const transition of told.transitions) yield { record: 'transition', incident, ...transition };
    for (const action of told.actions) yield { record: 'action', incident, ...action };
    for (const { attempts, payload: _, ...message } of told.messages) {
      yield { record: 'message', ...message };
      const { id, destination } = message;
      for (const attempt of attempts) yield { record: 'attempt', incident, message: id, destination, ...attempt };
    }
  }
  // Only a job's first page is read ahead: a frequent job's whole history would not fit in memory many times over.
  const begin = async (job: string): Promise<[IteratorResult<RunView>, AsyncGenerator<RunView>]> => {
    const runs = eachRun(api, job);
    return [await runs.next(), runs];
  };
  for await (const [first, runs] of pMapIterable(Object.keys((await readDeployed(api)).jobs), begin, AT_ONCE)) {
    for (let run = first; !run.done && run.value.expected_at >= (since ?? ''); run = await runs.next())
      yield { record: 'run', ...run.value };
  }
}

/** Open ones first, so that one which resolves meanwhile is not missed. */
async function* incidentIds(api: Api, since: string | undefined): AsyncGenerator<string> {
  const given = new Set<string>();
  for (const query of [{ state: 'open' }, { state: 'resolved', since }]) {
    for await (const { id } of eachOf<IncidentView>(api, '/incidents', 'incidents', query)) {
      if (!given.has(id)) yield id;
      given.add(id);
    }
  }
}
