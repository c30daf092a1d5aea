import { expect, test } from 'vitest';
import { jsonOf } from '../../lib/cli/reports/compare.ts';
import { DAY } from '../../lib/domain/time.ts';
import { compare } from '../../lib/replay/compare.ts';
import { startWorld } from '../support/world.ts';
import { addressOf, apiOf, at, feed, LAG, projectOf, times } from './support.ts';

const compared = async (world, other = undefined) =>
  jsonOf(await compare(apiOf(world), other && apiOf(other), (now) => ({ from: now - DAY, to: now })));
const brief = ({ disagreements }) =>
  disagreements.map(({ labels, first_window, length, active, candidate }) => [
    labels.region,
    first_window,
    length,
    active.state,
    candidate.state,
  ]);

test('compare gives each stretch in which the candidate decided otherwise, with what it saw', async () => {
  const settings = { rules: { lag: { ...LAG, candidate: { version: 2, above: 5, critical: { above: 30 } } } } };
  const world = await startWorld(settings);
  feed(world, { eu: [1, 7, 8, 20, 40, 1, 1, 1], us: [1, 1, 20, 20, 1, 1, 6, 6] });
  await world.run(1, 8);

  const report = await compared(world);
  expect(brief(report)).toEqual([
    ['eu', at(2), 2, 'quiet', 'warning'],
    ['eu', at(5), 1, 'warning', 'critical'],
    ['us', at(7), 2, 'quiet', 'warning'],
  ]);
  expect(report.disagreements[0].windows).toMatchObject([
    { window_end: at(2), candidate: { verdict: 'breach', value: 7 } },
    { window_end: at(3), candidate: { verdict: 'breach', value: 8 } },
  ]);
  expect(report.disagreements.map(({ ongoing }) => ongoing)).toEqual([false, false, true]);
  expect(world.told()).toHaveLength(4);

  const { status, stdout } = await (await projectOf(world, settings)).run(['compare', '--strict']);
  expect(status).toBe(1);
  expect(stdout).toContain('above: 10 → 5');
  expect(stdout).toMatch(
    /region=eu: only candidate had a breach incident .*\n.*\n +2027-03-01 10:02 +quiet .* warning +7, breach/,
  );
});

test('finding an older trouble, a close by hand and the time before a candidate are no disagreements', async () => {
  const rule = { ...LAG, fire_after: 3 };
  const world = await startWorld({ rules: { lag: rule } });
  feed(world, { eu: [...times(4, 20), 1, ...times(15, 20), 1, 1] });
  await world.run(1, 9);
  await world.deploy({ rules: { lag: { ...rule, candidate: { version: 2, above: 11 } } } });
  expect((await compared(world)).agreed).toBe(false);
  await world.run(10, 14);
  await world.at(14.5).api(`/incidents/${(await world.incidents('open'))[0].id}/resolve`, {});
  await world.run(15, 22);
  expect(await compared(world)).toMatchObject({
    agreed: true,
    disagreements: [],
    rules: [{ since: at(10), until: at(22) }],
  });
});

test('a candidate whose query fails does not pass for one that agrees', async () => {
  const world = await startWorld({ rules: { lag: { ...LAG, candidate: { version: 2, max_series: 1 } } } });
  feed(world, { eu: times(8, 1), us: [null, null, ...times(6, 1)] });
  await world.run(1, 8);
  const faults = { active: null, candidate: expect.stringContaining('max_series') };
  expect(await compared(world)).toMatchObject({ agreed: false, rules: [{ faults }] });
});

test('--against compares two deployments rule by rule', async () => {
  const settings = { rules: { lag: LAG, same: LAG, old: LAG } };
  const [live, next] = [
    await startWorld(settings),
    await startWorld({ name: 'next', mode: 'shadow', rules: { lag: { ...LAG, recover_after: 2 }, same: LAG } }),
  ];
  for (const world of [live, next]) {
    feed(world, { eu: [1, 20, 1, 1, 1] });
    await world.run(1, 5);
  }
  const { url, token } = await addressOf(next);
  const tocsin = await projectOf(live, settings);
  const { stdout } = await tocsin.run(['compare', '--against', url, '--json'], {
    env: { TOCSIN_AGAINST_TOKEN: token },
  });
  expect(JSON.parse(stdout)).toMatchObject({
    agreed: false,
    only_in: { this: ['old'], other: [] },
    disagreements: [
      { rule: 'lag', first_window: at(3), length: 1, this: { state: 'quiet' }, other: { state: 'warning' } },
    ],
  });
});

test("promoting a candidate, and going back, keeps an open incident's identity", async () => {
  const withCandidate = { rules: { lag: { ...LAG, candidate: { version: 2, above: 5 } } } };
  const world = await startWorld(withCandidate);
  feed(world, { eu: [...times(9, 20), 1] });
  await world.run(1, 3);
  const [{ id }] = await world.incidents();
  await world.deploy({ rules: { lag: { ...LAG, version: 2, above: 5 } } });
  await world.run(4, 6);
  expect(await world.incidents()).toMatchObject([{ id, version: 1, rule_version: '2' }]);
  await world.deploy(withCandidate);
  await world.run(7, 10);
  expect(world.accepted.map(({ data }) => data.message_id)).toEqual([`${id}:opened:1`, `${id}:resolved:2`]);
});
