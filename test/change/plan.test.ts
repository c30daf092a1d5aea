import { expect, test } from 'vitest';
import { wordsOf } from '../../lib/cli/reports/plan.ts';
import { parseConfig } from '../../lib/config/load.ts';
import { readPresent } from '../../lib/remote/present.ts';
import { planOf } from '../../lib/replay/plan.ts';
import { startWorld } from '../support/world.ts';
import { apiOf, at, feed, fileOf, LAG, projectOf, times } from './support.ts';

const planFor = async (world, settings) =>
  planOf(await parseConfig(fileOf(world, settings)), await readPresent(apiOf(world)));
const chat = (world, more = {}) => ({ chat: { type: 'webhook', url: `${world.receiver.url}/chat`, ...more } });
const SYNC = { schedule: '0 10 * * *' };
const SHADOW = { ...LAG, mode: 'shadow' };
const base = { rules: { lag: LAG, trial: SHADOW }, jobs: { sync: SYNC } };

/** Every rule has an open incident, and so has every job. */
async function troubled(settings) {
  const world = await startWorld(settings);
  feed(world, { eu: times(12, 20), us: times(12, 7), ap: [1] });
  await world.run(1);
  for (const job of Object.keys(world.runtime.config.jobs)) await world.ping(`${job}/fail`);
  await world.run(2, 4);
  return world;
}

const edits = [
  ['nothing', base, () => base, 0],
  ['a rule and a job removed', base, () => ({ rules: { trial: SHADOW } }), 3],
  ['a shadow rule removed', base, () => ({ ...base, rules: { lag: LAG } }), 0],
  ['a rule going live', base, () => ({ ...base, rules: { lag: LAG, trial: LAG } }), 2],
  ['the deployment going live', { ...base, mode: 'shadow' }, () => base, 3],
  ['the deployment going into shadow', base, () => ({ ...base, mode: 'shadow' }), 0],
  [
    'renames',
    base,
    () => ({
      rules: { delay: { ...LAG, renamed_from: 'lag' }, trial: SHADOW },
      jobs: { copy: { ...SYNC, renamed_from: 'sync' } },
    }),
    0,
  ],
  ['a new destination', base, (world) => ({ ...base, destinations: chat(world), notify: ['ops', 'chat'] }), 3],
  [
    'one that takes only critical',
    base,
    (world) => ({ ...base, destinations: chat(world, { min_severity: 'critical' }), notify: ['ops', 'chat'] }),
    0,
  ],
  [
    'a removal along with a destination',
    (world) => ({ ...base, destinations: chat(world), notify: ['ops', 'chat'] }),
    () => ({ rules: base.rules }),
    1,
  ],
  [
    'going live in maintenance',
    { ...base, mode: 'shadow' },
    () => ({ ...base, maintenance: { m: { schedule: '0 10 * * *', length: '1h', rules: ['lag'] } } }),
    1,
  ],
  ['silence accepted', base, () => ({ ...base, rules: { lag: { ...LAG, no_data: 'ignore' }, trial: SHADOW } }), 1],
  ['a stricter threshold', base, () => ({ ...base, rules: { lag: { ...LAG, above: 15 }, trial: SHADOW } }), 0],
];

async function expectAsPlanned(world, settings) {
  const plan = await planFor(world, settings);
  const before = world.accepted.length;
  await world.deploy(settings);
  await world.run(5, 8);

  const sent = world.accepted.slice(before).map(({ path, type, data }) => `${data.incident.id} ${type} ${path}`);
  const foretold = plan.incidents.flatMap(({ id, messages }) =>
    messages.map(({ type, destination }) => `${id} incident.${type} /${destination}`),
  );
  expect(sent.sort()).toEqual(foretold.sort());
  const idsOf = (all) => all.map(({ id }) => id).sort();
  expect(idsOf(await world.incidents('resolved'))).toEqual(
    idsOf(plan.incidents.filter(({ effect }) => effect === 'removed')),
  );
  expect((await planFor(world, settings)).changes).toEqual([]);
  return sent.length;
}

test.each(edits)('the plan is what then happens: %s', async (_, first, next, messages) => {
  const world = await troubled(first);
  expect(await expectAsPlanned(world, next(world))).toBe(messages);
});

test('the plan knows of mutes, and of a rename that only the table remembers', async () => {
  const world = await troubled({ mode: 'shadow', rules: { lag: LAG } });
  await world.deploy({ mode: 'shadow', rules: { delay: { ...LAG, renamed_from: 'lag' } } });
  await world.api('/mutes', { labels: { region: 'ap' }, for: '1h' });
  expect(await expectAsPlanned(world, { rules: { delay: LAG } })).toBe(1);
});

test('promoting a candidate foresees the page that only it has open', async () => {
  const world = await troubled({ rules: { lag: { ...LAG, candidate: { version: 2, above: 5 } } } });
  const promoted = { rules: { lag: { ...LAG, version: 2, above: 5 } } };
  const plan = await planFor(world, promoted);
  expect(plan.changes).toMatchObject([{ name: 'lag', promoted: true }]);
  expect(wordsOf(plan)).toContain('would send no message. The next windows may page for **1 incident**.');
  expect(plan.incidents.filter(({ effect }) => effect === 'foreseen')).toMatchObject([{ labels: { region: 'us' } }]);
  const before = world.accepted.length;
  await world.deploy(promoted);
  await world.run(5, 6);
  expect(world.accepted.slice(before)).toMatchObject([
    { type: 'incident.opened', data: { incident: { labels: { region: 'us' } } } },
  ]);
});

test('an edited query is said to put its incidents at stake, and those whose labels go close as removed', async () => {
  const world = await troubled({ rules: { lag: LAG } });
  const regrouped = { rules: { lag: { ...LAG, version: 2, by: ['zone'] } } };
  const { incidents } = await planFor(world, regrouped);
  expect(incidents.map(({ effect }) => effect)).toEqual(['requeried', 'requeried']);
  world.samples = times(5).map((_, n) => ({ window_end: at(4 + n), labels: { zone: 'a' }, value: 1 }));
  await world.deploy(regrouped);
  await world.run(5, 8);
  const ends = (await world.incidents()).map(({ id, resolution }) => `${id} ${resolution}`);
  expect(ends.sort()).toEqual(incidents.map(({ id }) => `${id} removed`).sort());
});

test('the words say what to check, who is told and what changes', async () => {
  const world = await troubled((world) => ({ ...base, destinations: chat(world), notify: ['ops', 'chat'] }));
  const rules = { lag: { ...LAG, above: 15, summary: '@all `x`\n# loud' }, trial: LAG };
  const settings = { rules, jobs: { copy: SYNC } };
  const { status, stdout } = await (await projectOf(world, settings)).run(['plan', '--strict']);
  expect(status).toBe(1);
  expect(stdout.replace(/inc_\w+/g, 'ID')).toMatchInlineSnapshot(`
    "### Tocsin plan for \`test\`

    1 to add, 3 to change, 2 to remove. The deploy itself would send **3 messages**, to \`ops\`.

    **Check before deploying**

    - The rule \`lag\` changed without a new version: it is still \`1\`. Raise \`version\`, so that messages say which settings decided.
    - The job \`copy\` looks like \`sync\` under a new name. Add \`renamed_from: sync\`, or its incidents close as removed and page again.
    - The destination \`chat\` would be removed before it has heard the end of everything (open incidents: 3, waiting messages: 0). Take it out of \`notify\` first, and remove it later.

    **Who can page**

    - Live from this deploy on: \`trial\` and \`copy\`.

    **Open incidents**

    - \`sync\` (\`failed\`, \`ID\`) would close as **removed**, not as recovered. \`ops\` would be told.
    - \`trial region=ap\` (\`no_data\`, \`ID\`) would be **announced**. \`ops\` would be told.
    - \`trial region=eu\` (\`breach\`, \`ID\`) would be **announced**. \`ops\` would be told.
    - \`lag region=ap\` (\`no_data\`, \`ID\`) stays open under the same id, until the new settings find it recovered.
    - \`lag region=eu\` (\`breach\`, \`ID\`) stays open under the same id, until the new settings find it recovered.

    **Changes**

    - Change deployment \`test\`
      - \`notify\`: \`[ops, chat]\` → \`[ops]\`
    - Change rule \`lag\`
      - \`above\`: \`10\` → \`15\`
      - \`summary\`: none → \`\` @all \`x\` # loud \`\`
    - Change rule \`trial\`
      - \`mode\`: \`shadow\` → \`live\`
    - Add job \`copy\`
    - Remove job \`sync\`
    - Remove destination \`chat\`
    "
  `);
  expect(wordsOf(await planFor(world, { name: 'other' }))).toContain(
    'The file is for `other`, but this deployment is `test`',
  );
});

test('what is deployed is given in pages, without any address', async () => {
  const summary = 'x'.repeat(8000);
  const rules = Object.fromEntries(times(250).map((_, n) => [`r${n}`, { ...LAG, summary }]));
  const settings = {
    rules,
    heartbeat: 'http://127.0.0.1:9/beat',
    feeds: { billing: { url: 'http://127.0.0.1:9/groups' } },
  };
  const world = await startWorld(settings);
  const first = await world.api('/config');
  const second = await world.api(`/config?cursor=${first.next}`);
  expect(second.next).toBeNull();
  expect(JSON.stringify([first, second])).not.toContain('127.0.0.1');
  expect((await planFor(world, settings)).changes).toEqual([]);
  const moved = await planFor(world, {
    ...settings,
    destinations: { ops: { type: 'webhook', url: 'http://127.0.0.1:9/hook' } },
  });
  expect(moved.changes).toMatchObject([{ kind: 'destination', name: 'ops', differences: [{ key: 'settings' }] }]);
});

test('a new heartbeat is a change, and its URL is not shown', async () => {
  const world = await startWorld({ ...base, heartbeat: 'http://127.0.0.1/canary-old' });
  const plan = await planFor(world, { ...base, heartbeat: 'http://127.0.0.1/canary-new' });
  expect(wordsOf(plan)).toMatch(/1 to change.*its `heartbeat`/s);
  expect(JSON.stringify([plan, await world.api('/config')])).not.toContain('canary');
  expect((await planFor(world, { ...base, heartbeat: 'http://127.0.0.1/canary-old' })).changes).toEqual([]);
});
