import { readFileSync } from 'node:fs';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { paginateScan } from '@aws-sdk/lib-dynamodb';
import { onTestFinished } from 'vitest';
import { listen } from '../support/server.ts';
import { MINUTE, newTable, startWorld, T0 } from '../support/world.ts';
import { at, feed, LAG, times } from './support.ts';

/** The deployment that the dumps in fixtures/tables are of. A dump is taken at this minute. */
export const DUMPED_AT = 12;

export const GROUP = {
  id: 'g1',
  job: 'invoices',
  reason: 'failed',
  version: 1,
  first_seen: at(1),
  last_seen: at(1),
  resolved_at: null,
};

/** `world.groups` is what its feed lists. */
export async function startDeployment(table, start) {
  const groups = [GROUP];
  const remote = await listen((_, response) => response.end(JSON.stringify(groups)));
  onTestFinished(remote.close);
  const settings = (world) => {
    const hook = (path) => ({ type: 'webhook', url: `${world.receiver.url}/${path}` });
    return {
      destinations: { slow: hook('slow'), gone: hook('gone') },
      rules: { lag: { ...LAG, renamed_from: 'delay', candidate: { version: 2, above: 15 } } },
      jobs: {
        sync: { schedule: '*/2 * * * *', grace: '1m', notify: ['ops', 'slow'] },
        export: { schedule: '0 10 * * *', notify: ['gone'] },
        retried: { schedule: '0 10 * * *', min_results: 1, mode: 'shadow' },
      },
      feeds: { billing: { url: remote.url } },
    };
  };
  return Object.assign(await startWorld(settings, { table, start }), { groups });
}

/** Leaves a record of every type, and incidents and messages in every state. */
export async function liveThrough() {
  const world = await startDeployment(await newTable(), T0);
  world.respond = ({ url }, response) => response.writeHead({ '/slow': 503, '/gone': 410 }[url] ?? 200).end();
  feed(world, {
    eu: [1, ...times(11, 20)],
    us: [1, 20, 20, 1, 1, 20, 1, 1, 1, 1, 1, 1],
    ap: [1, 1, 1],
    sa: [...times(9, 1), 20, 20, 20],
    af: times(12, 1),
  });
  await world.api('/mutes', { labels: { region: 'sa' }, until: at(20), by: 'on-call', note: 'moving racks' });
  const outages = [{ from: T0 - 60 * MINUTE, to: T0 - 50 * MINUTE }];
  await world.runtime.store.notes.update('sight', () => ({ outages }));
  await world.ping('export/fail');
  await world.ping('unheard-of');
  for (let minute = 1; minute <= DUMPED_AT; minute++) {
    if (minute === 5 || minute === 8) await world.setSwitch(minute === 5 ? 'off' : 'on');
    if (minute % 2 === 0)
      await world.at(minute).ping(`sync/${minute < 6 ? 0 : 3}`, { method: 'POST', body: `batch ${minute}` });
    await world.run(minute);
  }
  // More transitions than one record holds.
  for (let attempt = 0; attempt < 62; attempt++) await world.ping(`retried${attempt % 2 ? '/fail' : ''}?count=0`);
  const { id } = (await world.incidents('open')).find(({ labels }) => labels.region === 'eu');
  await world.api(`/incidents/${id}/ack`, { by: 'on-call' });
  return world;
}

/** Every item, with its body as JSON. `deflated` marks those that the table holds compressed. */
export async function dumpOf(table) {
  const items = [];
  for await (const page of paginateScan({ client: table.client }, { TableName: table.name })) items.push(...page.Items);
  return items
    .map(({ pk, sk, type, body, ...rest }) => {
      const deflated = typeof body !== 'string' || undefined;
      return {
        pk,
        sk,
        type,
        ...Object.fromEntries(Object.entries(rest).sort()),
        deflated,
        body: JSON.parse(deflated ? inflateRawSync(body) : body),
      };
    })
    .sort((a, b) => (`${a.pk} ${a.sk}` < `${b.pk} ${b.sk}` ? -1 : 1));
}

export function readDump(file) {
  return readFileSync(file, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
}

export async function restore(dump) {
  const table = await newTable();
  const itemOf = ({ body, deflated, ...rest }) => ({
    ...rest,
    body: deflated ? deflateRawSync(JSON.stringify(body)) : JSON.stringify(body),
  });
  await Promise.all(dump.map((each) => table.commit([{ kind: 'put', item: itemOf(each) }])));
  return table;
}
