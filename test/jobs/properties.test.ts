import { expect, test } from 'vitest';
import { MINUTE } from '../support/world.ts';
import { Model } from './model.ts';
import { storyOf, uuid } from './support.ts';

const SEEDS = Number(process.env.JOB_SEEDS ?? 20);
const [SECOND, PERIOD, LENGTH] = [1000, 5 * MINUTE, 100 * MINUTE];

function chance(seed) {
  let draws = 0;
  const below = (count) => Number.parseInt(uuid(`${seed}:${draws++}`).slice(0, 8), 16) % count;
  return { below, pick: (list) => list[below(list.length)] };
}

/** Attempts that are early, late, long, lost, reordered, retried and resent. No two check-ins share an instant. */
function checkInsFor({ below, pick }, from) {
  const checkIns = [];
  const health = pick([2, 4, 12]);
  for (let slot = from; slot < from + LENGTH; slot += PERIOD) {
    for (let tries = pick([0, 1, 1, 1, 1, 2]); tries > 0; tries--) {
      const start = slot + pick([-50, 0, 0, 0, 100, 250]) * SECOND + below(30 * SECOND);
      const end = start + pick([-2, 20, 20, 20, 200, 500]) * SECOND;
      const common = {
        rid: pick([undefined, uuid(`${start}`), uuid(`${start}`)]),
        expectedAt: below(5) ? undefined : slot,
      };
      const [kind, count] = below(health)
        ? ['success', 1]
        : pick([
            ['fail', 1],
            ['success', 0],
          ]);
      if (below(4)) checkIns.push({ ...common, kind: 'start', at: start });
      if (below(6)) checkIns.push({ ...common, kind, count, at: end });
    }
  }
  return checkIns
    .map((checkIn, id) => ({ ...checkIn, id, at: checkIn.at - (checkIn.at % 200) + id + 1 }))
    .sort((a, b) => a.at - b.at);
}

function pathOf({ kind, rid = '', count = '', expectedAt, id }) {
  const named = expectedAt ? new Date(expectedAt).toISOString() : '';
  return `job/${kind === 'success' ? 0 : kind}?rid=${rid}&count=${count}&expected_at=${named}&correlation_id=${id}`;
}

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  'the ledger agrees with the model: seed %d',
  async (seed) => {
    const random = chance(seed);
    const { pick, below } = random;
    const [grace, maxRuntime, early] = [pick([1, 2, 7]), pick([2, 5, 12]), pick([0, 1])];
    const [fireAfter, recoverAfter] = [pick([1, 1, 2, 3]), pick([1, 1, 2, 3])];
    const s = await storyOf('09:58', {
      schedule: '*/5 * * * *',
      ...{ grace: `${grace}m`, max_runtime: `${maxRuntime}m`, early: `${early}m`, min_results: 1 },
      ...{ fire_after: fireAfter, recover_after: recoverAfter },
    });
    const added = s.clock.now();
    const spans = { period: PERIOD, grace: grace * MINUTE, maxRuntime: maxRuntime * MINUTE, early: early * MINUTE };
    const model = new Model({ ...spans, fireAfter, recoverAfter }, added);

    const checkIns = checkInsFor(random, added + 2 * MINUTE);
    const end = added + LENGTH + 15 * MINUTE;
    for (let now = added + MINUTE; now <= end; now += MINUTE) {
      while (checkIns[0]?.at < now) {
        const checkIn = checkIns.shift();
        s.clock.set(checkIn.at);
        model.checkIn(checkIn, checkIn.at);
        // The model sees neither a resend nor a stale tick, since they must change nothing.
        for (let copies = checkIn.rid ? pick([1, 1, 2]) : 1; copies > 0; copies--) {
          expect((await s.ping(pathOf(checkIn))).status).toBe(200);
        }
      }
      s.clock.set(now);
      model.tick(now);
      expect((await s.tick()).problems).toEqual([]);
      if (below(10) === 0) await s.tick({ now: now - below(5) * MINUTE });
    }

    const runs = (await s.runs())
      .map((run) => [Date.parse(run.expected_at), run.status])
      .filter(([time]) => time <= end);
    expect(runs).toEqual([...model.runs.values()].map(({ time, status }) => [time, status]).sort());
    const stories = await Promise.all((await s.incidents()).map(({ id }) => s.api(`/incidents/${id}`)));
    const transitions = stories
      .flatMap((each) => each.transitions)
      .map(({ at, type, reason, resolution }) => `${at} ${type} ${resolution ?? reason}`);
    expect(transitions.sort()).toEqual(model.transitions.sort());
  },
);

const SCHEDULES = ['*/5 * * * *', '7 * * * *', 'every 3m', 'every 1d', 'rate(4 minutes)', 'rate(1 day)'];

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  'after edits and stopped ticks, nothing is lost, silence pages and success resolves: seed %d',
  async (seed) => {
    const { pick, below } = chance(seed);
    const settings = (schedule) => ({ schedule, grace: pick(['1m', '9m']), max_runtime: pick(['2m', '10m']) });
    const s = await storyOf('09:58', settings(pick(SCHEDULES)));
    const sent = [];
    for (let id = 0; id < 40; id++) {
      s.clock.set(s.clock.now() + pick([0, 1, 20 * SECOND, MINUTE, 4 * MINUTE, 4 * MINUTE, 150 * MINUTE]));
      if (below(3)) expect((await s.tick()).problems).toEqual([]);
      if (below(8) === 0) await s.deploy({ jobs: { job: settings(pick(SCHEDULES)) } });
      const rid = pick(['', uuid(`${id}`), uuid(`${id - 1}`)]);
      const reply = await s.ping(`job/${pick(['start', '0', '0', 'fail', 'log'])}?rid=${rid}&correlation_id=${id}`);
      expect(reply.status).toBe(200);
      sent.push(`${id}`);
    }

    const wait = async (minutes) => {
      for (let left = minutes; left > 0; left--) {
        s.clock.set(s.clock.now() + MINUTE);
        await s.tick();
      }
    };
    await s.edit({ jobs: { job: { ...settings(pick(['*/5 * * * *', 'every 5m', 'rate(5 minutes)'])), grace: '1m' } } });
    await wait(25);
    expect(await s.incidents('open')).toMatchObject([{ reason: 'missing' }]);
    await s.ping('job');
    expect(await s.incidents('open')).toEqual([]);

    const runs = [];
    for (let next = ''; next !== null; ) {
      const page = await s.api(`/jobs/job/runs?limit=1000${next && `&cursor=${next}`}`);
      runs.push(...page.runs);
      next = page.next;
    }
    const recorded = runs.flatMap(({ events }) => events.flatMap((event) => event.correlation_id ?? []));
    expect(recorded.sort()).toEqual(sent.sort());
    const undecided = runs.filter(({ status }) => ['expected', 'running'].includes(status));
    expect(undecided.filter(({ deadline }) => Date.parse(deadline) <= s.clock.now())).toEqual([]);
  },
);
