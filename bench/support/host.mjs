// Stands in for Lambda's runtime: imports one handler, and answers each message with what invoking it took.
// It is plain JavaScript so that Node's type stripper adds nothing to the time and memory of a bundle.
import { writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { pathToFileURL } from 'node:url';

const TIMEOUT = 60_000;

// The clock stands `still` for a while in each invocation, so that counts do not depend on the machine's speed.
let [virtual, still, began, logBytes] = [Date.now(), 0, performance.now(), 0];
Date.now = () => virtual + Math.max(0, Math.floor(performance.now() - began - still));
process.stdout.write = (text) => {
  logBytes += Buffer.byteLength(text);
  return true;
};

const { handler } = await import(pathToFileURL(process.argv[2]));
const imported = performance.now() - began;
const inspector = new Session();

const commands = {
  async invoke({ event, now, stillFor }) {
    [virtual, still, began, logBytes] = [now, stillFor, performance.now(), 0];
    const before = process.cpuUsage();
    const result = await handler(event, { getRemainingTimeInMillis: () => now + TIMEOUT - Date.now() });
    const { user, system } = process.cpuUsage(before);
    const peak = process.resourceUsage().maxRSS / 1024;
    return { result, cpu: (user + system) / 1000, wall: performance.now() - began, logBytes, peak };
  },
  heap() {
    globalThis.gc();
    return process.memoryUsage().heapUsed / 2 ** 20;
  },
  async startProfile() {
    inspector.connect();
    await inspector.post('Profiler.enable');
    await inspector.post('Profiler.start');
  },
  async stopProfile(file) {
    writeFileSync(file, JSON.stringify((await inspector.post('Profiler.stop')).profile));
    inspector.disconnect();
  },
};

process.on('message', async ({ command, input }) => {
  try {
    process.send({ output: await commands[command](input) });
  } catch (error) {
    process.send({ error: error.message });
  }
});
process.on('disconnect', () => process.exit());
process.send({ output: imported });
