import { parseArgs } from 'node:util';
import { crashTest } from './crash.ts';

const kills = Number(parseArgs({ options: { kills: { type: 'string', default: '200' } } }).values.kills);
if (!Number.isInteger(kills) || kills < 1) {
  console.error('npm run crash-test -- [--kills 200]');
  process.exit(2);
}
const found = await crashTest(kills, (done) => done % 20 === 0 && console.error(`${done} of ${kills} kills`));
console.log(
  `${kills} kills, nothing lost: ${found.checkIns} acknowledged check-ins, ${found.incidents} incidents ` +
    `(${found.passedOver} passed over in catching up), ${found.messages} messages, ${found.repeats} repeats under the same id`,
);
