import { parseArgs } from 'node:util';
import { Engine } from '../../lib/local/engine.ts';
import { simulate } from './simulate.ts';

const USAGE = `npm run simulate -- [--seeds 2000] [--from 1] [--memory] [--bail]
npm run simulate -- --seed 17 [--memory]     replays one seed, and prints all that happens in it`;

const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
const { values } = parseArgs({
  options: { seeds: text, from: text, seed: text, memory: flag, bail: flag, help: flag },
});
const [first, count] = (values.seed ? [values.seed, 1] : [values.from ?? 1, values.seeds ?? 2000]).map(Number);
if (values.help || !Number.isInteger(first) || !Number.isInteger(count) || count < 1) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}

const engine = values.memory ? undefined : await Engine.start();
const faults: Record<string, number> = {};
const total = { seeds: 0, transitions: 0, messages: 0, violations: 0 };
function summary(): string {
  const injected = Object.values(faults).reduce((sum, times) => sum + times, 0);
  const { user, system } = process.cpuUsage();
  return (
    `${total.seeds} seeds ${engine ? 'on the engine' : 'in memory'}: ${injected} faults, ` +
    `${total.transitions} transitions, ${total.messages} messages, ${total.violations} violations, ` +
    `${Math.round((user + system) / 1e6)} s of CPU in Node`
  );
}

for (let seed = first; seed < first + count && !(values.bail && total.violations > 0); seed++) {
  if (total.seeds > 0 && total.seeds % 100 === 0) console.error(summary());
  const result = await simulate(seed, { endpoint: engine?.endpoint, print: values.seed && console.log });
  for (const [name, times] of Object.entries(result.faults)) faults[name] = (faults[name] ?? 0) + times;
  total.seeds++;
  total.transitions += result.transitions;
  total.messages += result.messages;
  if (result.violation) total.violations++;
  if (result.violation) console.log(`seed ${seed}: ${result.violation.message}`);
}
await engine?.stop();

for (const name of Object.keys(faults).sort()) console.log(`${String(faults[name]).padStart(9)}  ${name}`);
console.log(summary());
process.exitCode = total.violations > 0 ? 1 : 0;
