import { DeleteTableCommand } from '@aws-sdk/client-dynamodb';
import { openLocalTable } from '../../lib/local/table.ts';
import { MemoryTable } from '../../lib/store/memory.ts';
import { checkDeliveries, isBlocked } from './oracle-delivery.ts';
import { checkJudgements } from './oracle-judgement.ts';
import { Random } from './random.ts';
import { drawScenario } from './scenario.ts';
import { script } from './script.ts';
import { MINUTE, minute, SECOND, Timeline, Violation } from './timeline.ts';
import { WIRE_FAULTS, wiredTable } from './wire.ts';
import { World } from './world.ts';

/** The longest backoff, and a little more. */
const DRAIN_MINUTES = 8;

async function onEngine(endpoint: string, seed: number, timeline: Timeline) {
  const name = `seed-${seed}`;
  await openLocalTable(endpoint, name);
  // With a generator of their own, these faults leave the rest of the seed as it is in memory.
  const random = new Random(-seed - 2);
  let inARow = 0;
  return wiredTable(endpoint, name, (operation) => {
    const fault = timeline.stormy && inARow < 2 && random.chance(0.08) && random.pick(WIRE_FAULTS[operation] ?? []);
    inARow = fault ? inARow + 1 : 0;
    if (fault) timeline.faults[fault] = (timeline.faults[fault] ?? 0) + 1;
    return fault;
  });
}

async function play(world: World): Promise<void> {
  const { timeline, scenario, ledger } = world;
  // Rules and jobs start from the first tick that records them, so the oracle has to know which that is.
  timeline.at(minute(0) + 2 * SECOND, () => world.tick({}));
  script(world);
  timeline.at(minute(0.5), () => Object.assign(timeline, { stormy: true, roughness: scenario.roughness }));
  await timeline.runUntil(minute(scenario.storm + 0.9));
  timeline.stormy = false;
  world.streamIsDown = timeline.random.chance(0.3);
  await timeline.runUntil(minute(scenario.end + 0.8));

  for (const { name } of scenario.jobs) {
    world.request('GET', `/v1/jobs/${name}/runs`, undefined, (reply) => {
      world.runs[name] = JSON.parse(reply.text).runs;
    });
  }
  await timeline.runUntil(minute(scenario.end + 0.99));
  checkJudgements(world);

  const broken = scenario.receiver.to === Number.POSITIVE_INFINITY && scenario.receiver.name;
  const isOwed = (message) =>
    message.state === 'pending' && message.destination !== broken && !isBlocked(ledger, message);
  await timeline.runUntil(minute(scenario.end + 1));
  for (let [sweeps, owed] = [0, true]; owed && sweeps < DRAIN_MINUTES; sweeps++) {
    const failing = [...ledger.incidents.values()].some(
      ({ about, state }) => about === 'destination_failing' && state === 'open',
    );
    // A destination's health is judged at the sweep after its last message.
    const owedBefore = [...ledger.messages.values()].some(isOwed);
    timeline.after(0, () => world.sweep());
    await timeline.runUntil(timeline.now + MINUTE);
    owed = [...ledger.messages.values()].some(isOwed) || owedBefore || (failing && sweeps < 2);
  }
  checkDeliveries(world);
  if (timeline.violation) throw timeline.violation;
}

/** Plays one seed: on the engine at `endpoint` or, with none, on a table in memory. `print` is given its story. */
export async function simulate(seed: number, { endpoint = undefined, print = undefined } = {}) {
  const timeline = new Timeline(seed, print);
  const scenario = drawScenario(timeline.random);
  print?.(JSON.stringify(scenario));
  const backing = endpoint ? await onEngine(endpoint, seed, timeline) : new MemoryTable();
  const world = new World(timeline, scenario, backing);
  const violation = await play(world).catch((error) => (error instanceof Violation ? error : Promise.reject(error)));
  timeline.stormy = false;
  if (endpoint) await backing.client.send(new DeleteTableCommand({ TableName: backing.name }));
  const { incidents, messages } = world.ledger;
  const transitions = [...incidents.values()].reduce((sum, each) => sum + each.transitions.length, 0);
  return { violation, faults: timeline.faults, transitions, messages: messages.size, digest: timeline.digest() };
}
