import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPresent } from '../../lib/remote/present.ts';
import { recordsOf } from '../../lib/remote/records.ts';
import { planOf } from '../../lib/replay/plan.ts';
import { MINUTE, T0 } from '../support/world.ts';
import { apiOf, at, feed, times } from './support.ts';
import { fromTheFuture } from './table-future.ts';
import { DUMPED_AT, dumpOf, GROUP, liveThrough, readDump, restore, startDeployment } from './table-story.ts';

const ROOT = join(import.meta.dirname, '../..');
const FOLDER = join(ROOT, 'fixtures/tables');
const bodiesOf = (dump, type) => dump.filter((item) => item.type === type && !item.foreign).map(({ body }) => body);
const distinct = (values) => [...new Set(values)].sort();

test('the story behind the dumps leaves every type of record; with WRITE_TABLES=1 it writes them', async () => {
  const dump = await dumpOf((await liveThrough()).table);
  const sources = readdirSync(join(ROOT, 'lib/store')).map((name) =>
    readFileSync(join(ROOT, 'lib/store', name), 'utf8'),
  );
  const types = [...sources.join().matchAll(/new RecordType(?:<.*>)?\(\s*'([\w-]+)'/g)].map(([, type]) => type);
  expect(distinct(dump.map(({ type }) => type))).toEqual(distinct(types));
  expect(distinct(bodiesOf(dump, 'message').map(({ state }) => state))).toEqual([
    'dead',
    'delivered',
    'pending',
    'suppressed',
  ]);

  if (!process.env.WRITE_TABLES) return;
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  for (const [name, items] of Object.entries({ [version]: dump, future: fromTheFuture(dump) })) {
    writeFileSync(join(FOLDER, `${name}.jsonl`), items.map((item) => `${JSON.stringify(item)}\n`).join(''));
  }
});

async function open(name) {
  const dump = readDump(join(FOLDER, name));
  return { dump, world: await startDeployment(await restore(dump), T0 + DUMPED_AT * MINUTE) };
}

/** The troubles go on until minute 24, past the end of the mute, and then all end. */
async function carryOn(world) {
  const [bad, good] = [times(12, 20), times(3, 1)];
  const series = { eu: [...bad, ...good], sa: [...bad, ...good], ap: [...times(12, null), ...good] };
  feed(world, { ...series, us: times(15, 1), af: times(15, 1) }, DUMPED_AT + 1);
  for (let minute = DUMPED_AT + 1; minute <= 27; minute++) {
    if (minute % 2 === 0) await world.at(minute).ping(`sync/${minute < 25 ? 3 : 0}`);
    if (minute === 25) {
      world.groups[0] = { ...GROUP, version: 2, resolved_at: at(minute) };
      await world.at(minute).ping('export');
      await world.ping('retried?count=1');
    }
    await world.run(minute);
  }
}

const DUMPS = readdirSync(FOLDER).filter((name) => name.endsWith('.jsonl'));

test.each(DUMPS)('%s opens whole', async (name) => {
  const { dump, world } = await open(name);
  const records = [];
  for await (const record of recordsOf(apiOf(world))) records.push(record);
  const of = (kind) => records.filter(({ record }) => record === kind);

  const stories = dump.filter(({ type, list_pk }) => type === 'incident' && list_pk !== 'incidents#candidate');
  expect(distinct(of('incident').map(({ id }) => id))).toEqual(distinct(stories.map(({ body }) => body.id)));
  const keysOf = (messages) => distinct(messages.map(({ id, destination, state }) => `${id} ${destination} ${state}`));
  expect(keysOf(of('message'))).toEqual(expect.arrayContaining(keysOf(bodiesOf(dump, 'message'))));
  const events = [
    ...bodiesOf(stories, 'incident').flatMap((story) => story.events),
    ...bodiesOf(dump, 'events').flat(),
  ];
  expect([...of('transition'), ...of('action')].filter(({ incident }) => !incident.includes('unknown'))).toHaveLength(
    events.length,
  );
  expect(
    of('run')
      .flatMap((run) => run.events.flatMap(({ log }) => log ?? []))
      .sort(),
  ).toEqual(bodiesOf(dump, 'log').sort());
  expect(await world.api('/status')).toMatchObject({ problems: [], mutes: { length: 1 }, unknown_jobs: { length: 1 } });
  expect((await planOf(world.runtime.config, await readPresent(apiOf(world)))).incidents).toEqual([]);
  expect(world.logs.filter(({ level }) => level === 'error')).toEqual([]);
});

test.each(DUMPS)('%s carries on, losing and repeating nothing', async (name) => {
  const { dump, world } = await open(name);
  await carryOn(world);

  const troubles = bodiesOf(dump, 'incident').filter(({ state, mode }) => state === 'open' && mode === 'live');
  const muted = troubles.filter(({ labels }) => labels.region === 'sa');
  const owed = [
    ...bodiesOf(dump, 'message').flatMap(({ state, incident, type, destination }) =>
      state === 'pending' ? `${incident} ${type} /${destination}` : [],
    ),
    ...muted.flatMap(({ id }) => [`${id} opened /ops`, `${id} resolved /ops`]),
    ...troubles.flatMap(({ id, told }) => told.map((destination) => `${id} resolved /${destination}`)),
  ];
  const sent = world.accepted.map(
    ({ type, data, path }) => `${data.incident.id} ${type.slice('incident.'.length)} ${path}`,
  );
  expect(muted).toHaveLength(1);
  expect(sent.sort()).toEqual(owed.sort());
  expect((await world.incidents('open')).filter(({ id }) => !id.includes('unknown'))).toEqual([]);
  expect(world.logs.filter(({ level }) => level === 'error')).toEqual([]);
});

test('what a later release wrote is still there when it comes back', async () => {
  const { dump, world } = await open('future.jsonl');
  await carryOn(world);
  const after = await dumpOf(world.table);
  const keyOf = ({ type, pk, sk, body }) => (type === 'message' ? `${body.id} ${body.destination}` : `${pk} ${sk}`);
  const now = new Map(after.map((item) => [keyOf(item), item]));

  for (const item of dump.filter(({ foreign }) => foreign)) expect(now.get(keyOf(item))).toEqual(item);
  const lost = [];
  const check = (before, later, path) => {
    // Evidence and a roster are replaced whole by the next, and a list's entries come and go.
    if (typeof before !== 'object' || !before || !later || Array.isArray(before) || /\.(evidence|roster)$/.test(path))
      return;
    if (before.later && later.later !== before.later) lost.push(path);
    for (const key of Object.keys(before)) check(before[key], later[key], `${path}.${key}`);
  };
  for (const item of dump) check(item, now.get(keyOf(item)), `${item.type} ${keyOf(item)}`);
  expect(lost).toEqual([]);
  expect(distinct(dump.flatMap((item) => now.get(keyOf(item))?.schema ?? []))).toEqual([2]);
  expect(after.filter(({ type, body }) => type === 'watch' && body.open.anomaly)).toHaveLength(1);
});
