import { SKEW, STALL } from './fleet.ts';
import { DESTINATIONS, during, routesIn } from './scenario.ts';
import { MINUTE, SECOND } from './timeline.ts';

/** Invariants 5, 6 and 7: what the receivers saw, against what the ledger holds. */

const ATTEMPT = 10 * SECOND;
const SWITCH_TAKES = 10 * SECOND;
/** A mute is read before a message is claimed, and each of the calls in between may stall. */
const MUTE_TAKES = 30 * SECOND;
/** How far the time at which something was decided can lie from the time at which it was committed. */
const COMMIT_TAKES = 20 * SECOND + 2 * STALL;

/** As each request is made. */
export function checkRequest({ timeline, scenario, ledger, mutes }, request): void {
  const { now } = timeline;
  const messages = request.payloads.map((payload) => {
    const message = ledger.messages.get(`${request.destination} ${payload.data.message_id}`);
    timeline.check(1, message, `${payload.data.message_id} was sent before it was committed`);
    timeline.check(5, message?.text === JSON.stringify(payload), `${payload.data.message_id} changed on its way`);
    return message;
  });
  if (timeline.violation) return;

  const { pause, switchUnreadable } = scenario;
  // While the switch cannot be read, a pause that nobody has put on record cannot be known.
  const known = ledger.switches.some(({ paused, at }) => paused && at < now - SWITCH_TAKES);
  const held = during(pause, now) && now > pause.from + SWITCH_TAKES;
  timeline.check(
    7,
    !held || (during(switchUnreadable, now, SWITCH_TAKES) && !known),
    'a request was made while paused',
  );

  for (const [place, message] of messages.entries()) {
    const { key, type, incident, state, requests, destination } = message;
    const queue = ledger.queueOf(message);
    const [before, behind] = [queue.slice(0, queue.indexOf(message)), queue.slice(queue.indexOf(message) + 1)];
    const isHead = before.every((other) => other.state !== 'pending' || messages.slice(0, place).includes(other));
    const overtaken = behind.some((other) => other.requests.some((each) => each.accepted) && !messages.includes(other));
    const together = requests.some(({ payloads }) => payloads.length > 1);
    timeline.check(5, isHead && (!overtaken || together), `${key} was sent out of order`);
    timeline.check(5, state === 'pending', `${key} was sent although it was ${state}`);
    const last = requests.at(-1);
    const running = last && !last.answered && !last.process.dead && now < last.at + ATTEMPT;
    timeline.check(5, !running, `${key} was sent twice at once`);
    // A sender that could not record the reply leaves only its lease behind.
    const early = last && message.answeredAt >= last.at && now < last.at + (last.outcome?.retryAfter ?? 0) - 2 * SKEW;
    timeline.check(5, !early, `${key} was sent again before its Retry-After`);

    const opened = incident.messages.find((other) => other.destination === destination);
    const begun = opened.type === 'opened' && (opened.tries > 0 || opened === message);
    timeline.check(
      6,
      begun && opened.state !== 'suppressed',
      `${destination} first hears of ${incident.id} by a ${type}`,
    );
    const muted = mutes.some(
      (mute) => mute.owner === incident.owner && now > mute.sure + MUTE_TAKES && now < mute.lifting - SKEW,
    );
    timeline.check(7, !muted || incident.state === 'resolved', `${key} was sent while muted`);
    requests.push(request);
  }
}

/** Once the calm has lasted long enough for everything owed to have arrived. */
export function checkDeliveries(world): void {
  const { timeline, scenario, ledger } = world;
  const broken = scenario.receiver.to === Number.POSITIVE_INFINITY && scenario.receiver.name;
  for (const message of ledger.messages.values()) {
    const { key, state, requests, destination } = message;
    const outcomes = requests.map(({ outcome }) => outcome?.result);
    timeline.check(
      5,
      state !== 'pending' || destination === broken || isBlocked(ledger, message),
      `${key} never arrived`,
    );
    timeline.check(
      5,
      state !== 'delivered' || outcomes.includes('delivered'),
      `${key} is marked delivered, and was not`,
    );
    timeline.check(5, state !== 'dead' || outcomes.includes('rejected'), `${key} was given up`);
    if (state === 'suppressed') timeline.check(7, maySuppress(world, message), `${key} was suppressed for no reason`);
    else if (message.type === 'opened') timeline.check(7, !mustSuppress(world, message), `${key} was not suppressed`);
  }
  for (const incident of ledger.incidents.values()) {
    for (const destination of DESTINATIONS) {
      const own = incident.messages.filter((message) => message.destination === destination);
      const closed = own.some(({ type, state }) => type === 'resolved' && state !== 'suppressed');
      const announced = own.some(({ requests }) => requests.length > 0);
      const holds = incident.state === 'open' || !announced || closed;
      timeline.check(6, holds, `${destination} was told of ${incident.id}, and not of its end`);
    }
    checkAnnounced(world, incident);
  }
  for (const name of DESTINATIONS.filter((each) => !ledger.damaged.has(`destination#${each} state`))) {
    const own = [...ledger.messages.values()].filter(({ destination }) => destination === name);
    const episodes = ledger.about(`${name} destination_failing`);
    const outcomes = own.flatMap(({ requests }) => requests.map(({ outcome }) => outcome?.result));
    const mended = own.every(({ state }) => state === 'delivered') && !outcomes.includes('rejected');
    const open = episodes.some(({ state }) => state === 'open');
    timeline.check(5, !(mended && open), `${name} is said to be failing, and has had all its messages`);
    const lost = own.some(({ state, incident }) => state === 'dead' && incident.about !== 'destination_failing');
    timeline.check(5, !lost || episodes.length > 0, `a message to ${name} was given up, and nobody was told`);
  }
}

export function isBlocked(ledger, message): boolean {
  return ledger.queueOf(message).some(({ key }) => [...ledger.damaged.values()].some((each) => each.message === key));
}

function wasMuted({ mutes }, { owner }, from: number, to: number): boolean {
  return mutes.some((mute) => mute.owner === owner && mute.from <= to + SKEW && from - COMMIT_TAKES <= mute.to);
}

function maySuppress(world, message): boolean {
  const { type, incident, destination, requests, finishedAt } = message;
  if (requests.length > 0) return false;
  if (type === 'reminder') {
    const waitedWithIt = (other) => other.state === 'pending' || other.finishedAt >= message.at;
    return world.ledger.queueOf(message).some((other) => other !== message && waitedWithIt(other));
  }
  const own = incident.messages.filter((other) => other.destination === destination);
  const paused = ({ text }) => during(world.scenario.pause, Date.parse(JSON.parse(text).timestamp), 2 * SKEW);
  const excused = own.every(paused) || wasMuted(world, incident, finishedAt, finishedAt);
  return incident.state === 'resolved' && excused;
}

/** Only a pause that a sender saw can be acted on, and an attempt begun before it was seen may have arrived. */
function mustSuppress({ scenario: { pause }, ledger }, { incident, destination, begunAt }): boolean {
  const own = incident.messages.filter((other) => other.destination === destination);
  const inside = ({ at }) => during(pause, at) && at > pause.from + COMMIT_TAKES && at < pause.to - 2 * STALL;
  const seen = ledger.switches.some(({ paused, at }) => paused && at < pause.to) && !ledger.damaged.has('self switch');
  return seen && begunAt >= pause.to && incident.state === 'resolved' && own.every(inside);
}

/** No lost alert: each incident has an `opened` for each of its destinations, or a reason to have none. */
function checkAnnounced(world, incident): void {
  const { timeline, scenario, ledger, releases } = world;
  const owner = [...scenario.rules, ...scenario.jobs].find(({ name }) => name === incident.owner);
  if (!owner || [...ledger.damaged.values()].some((each) => each.owner === owner.name)) return;
  const told = (destination: string) => incident.messages.some((message) => message.destination === destination);
  for (const { destination, key } of incident.messages) {
    const routed = releases.some((release) => routesIn(release, owner).includes(destination));
    timeline.check(7, routed, `${key} has no route`);
  }
  if (incident.state === 'open') {
    const untold = routesIn(releases.at(-1), owner).filter((destination) => !told(destination));
    timeline.check(7, untold.length === 0, `${incident.id} is open, and ${untold} was never told`);
    return;
  }
  const [opened, resolved] = [incident.transitions[0], incident.transitions.at(-1)];
  const episodes = ledger.about(incident.subject);
  const next = episodes[episodes.indexOf(incident) + 1];
  // Catching up may be cut short, and then goes on at a later tick.
  const superseded = next?.state === 'resolved' && next.firstSeen <= resolved.recordedAt;
  const muted = wasMuted(world, incident, opened.recordedAt - MINUTE, resolved.recordedAt);
  if (superseded || muted || incident.resolution === 'manual') return;
  const untold = DESTINATIONS.filter(
    (name) => !told(name) && releases.every((each) => routesIn(each, owner).includes(name)),
  );
  timeline.check(4, untold.length === 0, `${untold} was never told of ${incident.id}`);
}
