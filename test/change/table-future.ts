import { bucketOf } from '../../lib/store/watches.ts';
import { MINUTE, T0 } from '../support/world.ts';

/** Objects whose keys are names and not fields. */
const MAPS = ['open', 'owed', 'rules', 'jobs'];
const LEFT = ['labels'];

function withUnknownFields(value, key = '') {
  if (typeof value !== 'object' || value === null || LEFT.includes(key)) return value;
  if (Array.isArray(value)) return value.map((each) => withUnknownFields(each));
  const fields = Object.entries(value).map(([name, each]) => [
    name,
    withUnknownFields(each, MAPS.includes(key) ? '' : name),
  ]);
  return { ...Object.fromEntries(fields), ...(!MAPS.includes(key) && { later: 'kept' }) };
}

/** A dump as a later release might leave it. All that is wholly its own has the attribute `foreign`. */
export function fromTheFuture(present) {
  const dump = present.map((item) => ({ ...item, schema: 2, later: 'kept', body: withUnknownFields(item.body) }));
  const find = (type, test) => structuredClone(dump.find((item) => item.type === type && test(item.body)));
  const add = (item, changes) => dump.push({ ...item, ...changes, foreign: true });

  const series = dump.find(
    ({ type, body }) => type === 'watch' && body.owner.key === 'delay' && body.open.breach?.labels.region === 'eu',
  );
  const story = find('incident', ({ id }) => id === series.body.open.breach.id);
  const addIncident = (id, changes) => {
    const incident = { ...series.body.open.breach, id, told: ['ops'], messages: undefined, ...changes };
    const events = [...story.body.events, { ...story.body.events[0], type: 'escalated', reason: incident.reason }];
    const list_sk = story.list_sk.replace(story.body.id, id);
    add(story, { pk: `incident#${id}`, list_sk, body: { ...incident, events } });
    return incident;
  };
  series.body.open.anomaly = addIncident('inc_unknown_slot', { slot: 'anomaly', reason: 'anomaly' });
  const watch = { owner: { kind: 'probe', key: 'checkout' }, id: 'tls' };
  const open = {
    tls: addIncident('inc_unknown_owner', {
      watch,
      slot: 'tls',
      name: 'checkout',
      reason: 'expiring',
      severity: 'info',
    }),
  };
  add(series, {
    pk: `bucket#${bucketOf(watch.owner)}`,
    sk: 'watch#probe#checkout#tls',
    body: { ...watch, seq: 1, at: T0, open, state: { days: 3 } },
  });

  const run = find('run', () => true);
  const expectedAt = T0 - 2 * MINUTE;
  const events = [{ kind: 'deferred', at: expectedAt }];
  add(run, {
    sk: run.sk.replace(run.body.expectedAt, expectedAt),
    body: { ...run.body, expectedAt, status: 'deferred', events },
  });
  const sent = find('message', ({ state, incident }) => state === 'delivered' && incident === story.body.id);
  const seq = sent.body.seq + 1;
  const body = { ...sent.body, id: `${story.body.id}:escalated:1`, type: 'escalated', state: 'recalled', seq };
  add(sent, { sk: sent.sk.replace(sent.body.seq, seq), list_pk: 'messages#recalled', body });
  series.body.open.breach.messages[1] = seq;

  const stranger = { type: 'ledger', schema: 2, rev: 'future', body: { later: 'kept' } };
  for (const pk of [series.pk, 'self', 'outbox#ops', 'outbox#slow', 'job#sync', story.pk, 'ledger#1'])
    add(stranger, { pk, sk: 'ledger#1' });
  add(stranger, {
    pk: 'ledger#2',
    sk: 'due',
    due_pk: find('watch', ({ owner }) => owner.key === 'sync').due_pk,
    due_at: T0,
  });
  return dump;
}
