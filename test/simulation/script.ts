import { bodyOf } from './ledger.ts';
import { during, nextRelease } from './scenario.ts';
import { MINUTE, minute, SECOND } from './timeline.ts';
import type { World } from './world.ts';

/** Puts on the timeline what the schedule, the jobs and the operators will do. */
export function script(world: World): void {
  const { timeline, scenario } = world;
  for (let at = 1; at <= scenario.end; at++) timeline.at(minute(at), () => schedule(world));
  for (const job of scenario.jobs) {
    for (const run of job.runs) timeline.at(run.expectedAt + 2 * SECOND, () => checkIn(world, job.name, run, 0, 0));
  }
  for (const change of scenario.deploys) timeline.at(change.at, () => deploy(world, change));
  for (const { at, kind } of scenario.actions) timeline.at(at, () => act(world, kind));
  if (scenario.mute) timeline.at(scenario.mute.from, () => mute(world, scenario.mute));
  if (scenario.pause) timeline.at(scenario.pause.from, () => timeline.count('kill switch'));
}

function schedule(world: World) {
  const { timeline, scenario } = world;
  const { random, now } = timeline;
  if (during(scenario.downtime, now)) return timeline.count('downtime');
  const { shards } = world.fleets.observer.release;
  for (let shard = 0; shard < shards; shard++) {
    if (timeline.fault('missed tick', 0.1)) continue;
    const start = random.between(2 * SECOND, 8 * SECOND);
    const tick = (options = {}) => world.tick({ shard, shards, ...options });
    const short = timeline.fault('tick short of time', 0.1) && { budget: random.between(1, 6) * scenario.latency };
    timeline.after(start, () => tick(short));
    if (timeline.fault('overlapping tick', 0.25)) timeline.after(start + random.between(0, 3 * scenario.latency), tick);
    if (timeline.fault('repeated tick', 0.1)) timeline.after(start + random.between(0, 50 * SECOND), tick);
    if (timeline.fault('tick out of order', 0.15))
      timeline.after(random.between(MINUTE, 2.5 * MINUTE), () => tick({ now: now + start }));
  }
  if (timeline.fault('missed sweep', 0.1)) return;
  const short = timeline.fault('drain short of time', 0.1)
    ? { budget: random.between(1, 6) * scenario.latency }
    : undefined;
  timeline.after(random.between(0, 30 * SECOND), () => world.sweep(short));
}

/** As a client does: each step once the last is acknowledged, and each tried a few times. */
function checkIn(world: World, job: string, run, index: number, tries: number): void {
  const { timeline, checkIns } = world;
  const { expectedAt, steps } = run;
  const step = steps[index];
  if (!step) return;
  const attempt = steps[0] === 'fail' ? index : 0;
  const rid = `00000000-0000-4000-8000-${String(expectedAt / SECOND + attempt).padStart(12, '0')}`;
  if (tries === 0) checkIns.push({ job, expectedAt, step, rid });
  const entry = checkIns.findLast((each) => each.job === job && each.rid === rid && each.step === step);
  const action = { start: '/start', fail: '/fail' }[step] ?? '';
  const query = `rid=${rid}&count=${step === 'empty' ? 0 : 5}&expected_at=${new Date(expectedAt).toISOString()}`;
  const send = (ended = undefined) => world.request('GET', `/ping/${job}${action}?${query}`, undefined, ended);
  if (timeline.fault('repeated check-in', 0.2)) timeline.after(timeline.random.between(0, SECOND), () => send());
  send((reply) => {
    if (reply?.status === 200) entry.acknowledgedAt = timeline.now;
    if (reply?.status === 200) timeline.after(3 * SECOND, () => checkIn(world, job, run, index + 1, 0));
    else if (tries < 2) timeline.after(SECOND, () => checkIn(world, job, run, index, tries + 1));
  });
}

/** The functions are not updated at the same moment, and what is running goes on under the old release. */
function deploy({ timeline, scenario, releases, fleets }: World, change): void {
  const release = nextRelease(releases.at(-1), releases.at(-2) ?? releases[0], change);
  releases.push(release);
  timeline.count(
    { edit: 'rule edit', shards: 'change of shards', rollback: 'rollback' }[change.change] ?? 'change of routes',
  );
  timeline.note(JSON.stringify(release));
  for (const fleet of Object.values(fleets)) {
    timeline.at(Math.min(timeline.now + timeline.random.between(0, 20 * SECOND), minute(scenario.storm)), () => {
      fleet.release = releases.at(-1);
    });
  }
}

/** A mute may hold from `from` to `to`, and is certain to from `sure` to `lifting`. */
function mute(world: World, { owner, from, to, lifted }): void {
  const { timeline, scenario } = world;
  const until = lifted ? minute(scenario.storm) : to;
  const entry = { owner, from, to: until, sure: Number.POSITIVE_INFINITY, lifting: to };
  world.mutes.push(entry);
  timeline.count('mute');
  const body = { [owner.replace(/\d+/, '')]: owner, until: new Date(until).toISOString() };
  world.request('POST', '/v1/mutes', body, (reply) => {
    if (reply?.status !== 200) return;
    entry.sure = timeline.now;
    if (lifted)
      timeline.at(to, () => world.request('DELETE', `/v1/mutes/${JSON.parse(reply.text).mute.id}`, undefined));
  });
}

async function act(world: World, kind: string): Promise<void> {
  const { timeline, ledger, table } = world;
  if (kind === 'retry') return world.request('POST', '/v1/outbox/retry', {});
  if (kind === 'ack' || kind === 'resolve') {
    const { id } = timeline.random.pick([...ledger.incidents.values()].filter(({ state }) => state === 'open')) ?? {};
    if (id && kind === 'resolve') world.resolves.push(id);
    return id && world.request('POST', `/v1/incidents/${id}/${kind}`, {});
  }
  const name = ({ pk, sk }) => `${pk} ${sk}`;
  const sound = table.items().filter((item) => !ledger.damaged.has(name(item)));
  const rewrite = (item, fields) => table.write([{ kind: 'put', item: { ...item, ...fields, rev: `${item.rev}+` } }]);
  if (kind === 'newer') {
    timeline.count('records of a later release');
    // While a job's watch holds a run, a row of it is only a draft.
    const held = sound.flatMap((item) => (item.sk === 'watch#runs' ? bodyOf(item).state.runs : []));
    const isDraft = (item) => item.type === 'run' && held.some((run) => run.expectedAt === bodyOf(item).expectedAt);
    for (const item of sound.filter((each) => !['roster', 'log', 'events'].includes(each.type) && !isDraft(each))) {
      ledger.newer.add(name(item));
      await rewrite(item, { schema: 2, added: true, body: JSON.stringify({ ...bodyOf(item), added: true }) });
    }
    return;
  }
  const damageable = /#series:| watch#runs|^outbox#|^destination#|^self switch/;
  const item = timeline.random.pick(sound.filter((each) => damageable.test(name(each))));
  if (!item) return;
  timeline.count('damaged record');
  const { owner, id, destination } = bodyOf(item);
  ledger.damaged.set(name(item), destination ? { message: `${destination} ${id}` } : { owner: owner?.key });
  await rewrite(item, { body: timeline.random.pick(['{"cut off', '7']) });
}
