import { describe, expect, test } from 'vitest';
import { feed, history, minuteOf, refuse } from '../rules/kit.ts';
import { outbox, ROUTING_KEY, sweepEvery, worldWith } from './kit.ts';

const ops = { ops: {} };
const mute = (world, length) => world.api('/mutes', { rule: 'lag', for: length, by: 'on-call' });
const heard = (world, path = '/ops') =>
  world.accepted.filter((body) => body.path === path).map(({ data }) => data.message_id.replace(/^inc_\w+:/, ''));

describe('routing', () => {
  test.each([
    ['min_severity', { pager: { min_severity: 'critical' } }, {}],
    ['critical.notify', { pager: {} }, { notify: ['ops'], critical: { above: 50, notify: ['pager'] } }],
  ])('with %s, a destination first hears of an incident as opened once it is critical', async (_name, pager, rule) => {
    const world = await worldWith({ ...ops, ...pager }, { critical: { above: 50 }, ...rule });
    feed(world, 'X0XCX0');
    await world.run(1, 6);
    expect(heard(world)).toEqual(['opened:1', 'resolved:2', 'opened:1', 'changed:2', 'resolved:3']);
    expect(heard(world, '/pager')).toEqual(['opened:2', 'resolved:3']);
  });

  test('a destination that a rule is routed away from still hears the end', async () => {
    const world = await worldWith({ ...ops, other: {} }, { notify: ['ops'] });
    feed(world, 'XX0');
    await world.run(1);
    const settings = world.settings(world);
    await world.deploy({ ...settings, rules: { lag: { ...settings.rules.lag, notify: ['other'] } } });
    await world.run(2, 3);
    for (const path of ['/ops', '/other']) expect(heard(world, path)).toEqual(['opened:1', 'resolved:2']);
  });

  test('a move from shadow to live announces what is still open, and nothing else', async () => {
    const world = await worldWith(ops, {}, { mode: 'shadow' });
    feed(world, 'X0XXX0');
    await world.run(1, 3);
    expect(world.told()).toEqual([]);
    await world.deploy({ ...world.settings(world), mode: 'live' });
    await world.run(4, 6);
    expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
    expect(world.accepted[0].data.incident.mode).toBe('live');
    expect(await history(world)).toEqual(['breach 1-2 recovered', 'breach 3-6 recovered']);
  });
});

test('reminders are numbered, and stop when the incident is acknowledged', async () => {
  const world = await worldWith(ops, { remind_every: '5m' });
  feed(world, `${'X'.repeat(24)}0`);
  await world.run(1, 12);
  await world.api(`/incidents/${world.accepted[0].data.incident.id}/ack`, { by: 'on-call' });
  await world.run(13, 25);
  expect(heard(world)).toEqual(['opened:1', 'reminder:1:1', 'reminder:1:2', 'resolved:2']);
  expect(world.accepted.map(({ timestamp }) => minuteOf(timestamp))).toEqual([1, 6, 11, 25]);
});

test('a pause records everything and sends nothing; what opened and closed within it is suppressed', async () => {
  const world = await worldWith(ops);
  feed(world, 'XXX000', { site: 'before' });
  feed(world, '00X000', { site: 'within' });
  feed(world, '000XXX', { site: 'after' });
  await world.run(1);
  await world.setSwitch('off');
  await world.run(2, 5);
  expect(world.accepted).toHaveLength(1);
  expect(await history(world)).toHaveLength(3);
  await world.setSwitch('on');
  await world.run(6);
  const sent = world.accepted.map(({ type, data }) => `${type} ${data.incident.labels.site}`);
  expect(sent.slice(1).sort()).toEqual(['incident.opened after', 'incident.resolved before']);
  const suppressed = await outbox(world, 'suppressed');
  expect(suppressed.map(({ payload }) => payload.data.incident.labels.site)).toEqual(['within', 'within']);
});

describe('a mute', () => {
  test('lets PagerDuty close what it was told of, and hides what comes and goes', async () => {
    const world = await worldWith({ ops: { type: 'pagerduty' } });
    feed(world, 'XXXX0', { site: 'a' });
    feed(world, '00XX0', { site: 'b' });
    await world.run(1);
    await mute(world, '29m');
    await world.run(2, 5);
    const [trigger, resolve] = world.accepted;
    expect(resolve).toMatchObject({ event_action: 'resolve', routing_key: ROUTING_KEY, dedup_key: trigger.dedup_key });
    await world.run(6, 35);
    expect(world.accepted).toHaveLength(2);
    expect(await history(world)).toEqual(['breach a 1-5 recovered', 'breach b 3-5 recovered']);
  });

  test('holds a message that is already queued, until it ends', async () => {
    const world = await worldWith(ops);
    feed(world, 'XXXXXX');
    await world.at(1).tick();
    await mute(world, '5m');
    await world.run(2, 5);
    expect(world.told()).toEqual([]);
    await world.run(6);
    expect(world.told()).toEqual(['opened breach']);
  });

  test('only holds an incident that had ended before it began', async () => {
    const world = await worldWith(ops);
    feed(world, 'X000000000');
    await world.at(1).tick();
    await world.at(2).tick();
    await mute(world.at(3), '5m');
    await world.run(3, 7);
    expect(world.told()).toEqual([]);
    await world.run(8);
    expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
  });

  test('announces what is still open at its end, as it is by then', async () => {
    const world = await worldWith(ops, { critical: { above: 50 } });
    feed(world, 'XXCCCC');
    await mute(world, '5m');
    await world.run(1, 6);
    expect(heard(world)).toEqual(['opened:2']);
  });

  test('does not hide the end from a destination that an attempt may have reached', async () => {
    const world = await worldWith(ops);
    feed(world, 'X0');
    world.respond = refuse(503);
    await world.run(1);
    await mute(world, '1h');
    world.respond = undefined;
    await world.run(2);
    await sweepEvery(world, 5, 1);
    expect(world.told()).toEqual(['opened breach', 'resolved recovered']);
  });
});

describe('a maintenance window', () => {
  const maintenance = { upgrade: { schedule: '5 10 * * *', length: '10m' } };
  const during = async (rule, windows) => {
    const world = await worldWith(ops, { no_data: 'alert', settle: '1m', ...rule }, { maintenance });
    feed(world, '0'.repeat(30), { site: 'steady' });
    feed(world, windows.padEnd(30, windows.at(-1)), { site: 'a' });
    await world.run(2, 30);
    return world;
  };

  test.each([
    ['a breach', {}, `00000${'X'.repeat(10)}0`],
    ['a breach that needs three good windows', { recover_after: 3 }, `00000${'X'.repeat(10)}0`],
    ['a breach that five-minute windows still see', { window: '5m', every: '1m' }, `00000${'X'.repeat(14)}0`],
    ['silence', {}, `00000${'-'.repeat(10)}0`],
  ])('ends without a page for %s that ends with it', async (_name, rule, windows) => {
    const world = await during(rule, windows);
    expect(await history(world)).toHaveLength(1);
    expect(world.told()).toEqual([]);
  });

  test('pages for what outlasts it', async () => {
    const world = await during({}, '00000X');
    expect(world.accepted.map(({ type, timestamp }) => [type, minuteOf(timestamp)])).toEqual([['incident.opened', 17]]);
  });
});
