import assert from 'node:assert/strict';
import { CYCLE, JOBS, SERIES, WINDOW } from './load.ts';

/** Compares what the load did with what the API has and what the receiver got. Throws at the first difference. */
export async function audit(load, list) {
  const incidents = [
    ...new Map((await list('/incidents?state=all', 'incidents')).map((each) => [each.id, each])).values(),
  ];
  incidents.sort((a, b) => a.first_seen.localeCompare(b.first_seen));
  const requests = load.receiver.requests.map(({ body }) => ({ body, ...JSON.parse(body).data }));
  const firsts = new Map();
  for (const request of requests) {
    if (!firsts.has(request.message_id)) firsts.set(request.message_id, request);
    assert.equal(request.body, firsts.get(request.message_id).body, 'a message changed when it was sent again');
  }
  /** A message may come again, but only straight after itself. */
  const heard = (select) => {
    const ids = requests.filter(({ incident }) => select(incident)).map(({ message_id }) => message_id);
    return ids.filter((id, at) => id !== ids[at - 1]);
  };
  const messagesOf = ({ id }) => [`${id}:opened:1`, `${id}:resolved:2`];

  for (const job of JOBS) {
    const runs = await list(`/jobs/${job}/runs?`, 'runs');
    const stored = runs.reverse().flatMap(({ events }) => events.flatMap(({ rid }) => rid ?? []));
    assert.deepEqual(stored, load.acknowledged[job], `the check-ins of ${job} are not those acknowledged`);
    const own = (incident) => incident.job === job;
    assert.equal(incidents.filter(own).length, stored.length / 2, `${job} does not have an incident for each failure`);
    assert.deepEqual(heard(own), incidents.filter(own).flatMap(messagesOf), `the messages about ${job} differ`);
  }

  let passedOver = 0;
  for (const series of SERIES) {
    const own = ({ reason, labels }) => reason === 'breach' && labels.series === String(series);
    const episodes = incidents.filter(own);
    const starts = episodes.map(({ first_seen }) => Date.parse(first_seen));
    const wanted = [starts[0]];
    assert.ok(starts[0] <= load.servedFrom + CYCLE, `the first breach of series ${series} is missing`);
    for (let end = starts[0] + WINDOW; end <= load.until; end += WINDOW) {
      if (load.breaches(series, end) && !load.breaches(series, end - WINDOW)) wanted.push(end);
    }
    assert.deepEqual(starts, wanted, `series ${series} does not have an incident for each breach`);
    // Of the episodes that ended while Tocsin was away, only the last is announced.
    const isPassedOver = (episode, at) =>
      !firsts.has(messagesOf(episode)[0]) && episodes[at + 1]?.resolved_at <= episode.updated_at;
    const announced = episodes.filter((episode, at) => !isPassedOver(episode, at));
    assert.deepEqual(heard(own), announced.flatMap(messagesOf), `the messages about series ${series} differ`);
    passedOver += episodes.length - announced.length;
  }
  const checkIns = Object.values(load.acknowledged).flat().length;
  return {
    checkIns,
    incidents: incidents.length,
    passedOver,
    messages: firsts.size,
    repeats: requests.length - firsts.size,
  };
}
