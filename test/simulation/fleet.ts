import { openRuntime } from '../../lib/runtime/runtime.ts';
import { MINUTE, SECOND, type Timeline } from './timeline.ts';

/** Two clocks differ by at most twice this. */
export const SKEW = 1500;
export const TIME_LIMIT = MINUTE;
/** The longest that a stalled call takes to arrive, or its reply to return. */
export const STALL = 4 * SECOND;

/** One execution environment. Once dead, it hears nothing more, and so does nothing more. */
export class Process {
  dead = false;
  busy = 0;
  parts;
  readonly name: string;
  readonly release;
  readonly clock;
  private readonly timeline: Timeline;
  /** The longest that an ordinary call takes, and that a write does. */
  private readonly latency: { call: number; write: number };

  constructor(timeline: Timeline, name: string, release, latency) {
    const skew = timeline.fault('clock skew', 0.4) ? timeline.random.between(-SKEW, SKEW) : 0;
    const sleep = (duration: number, signal: AbortSignal) =>
      new Promise<void>((resolve) => {
        if (signal?.aborted) return resolve();
        const event = timeline.after(duration, () => this.dead || resolve());
        signal?.addEventListener('abort', () => resolve(timeline.cancel(event)), { once: true });
      });
    Object.assign(this, { timeline, name, release, latency, clock: { now: () => timeline.now + skew, sleep } });
  }

  /** Runs `work` a little later and answers later still. If `work` returns an error, the call fails with it. */
  call(label: string, work, kind = undefined) {
    const { timeline } = this;
    const longest = kind === 'write' ? this.latency.write : this.latency.call;
    const delay = () => timeline.random.between(1, timeline.fault('stalled call', 0.004) ? STALL : longest / 2);
    const crashes = (when: string) => kind && !this.dead && timeline.fault(`crash ${when} a ${kind}`, 0.012);
    return new Promise((resolve, reject) => {
      this.dead ||= crashes('before');
      if (this.dead) return;
      timeline.after(delay(), async () => {
        timeline.note(`${this.name} ${label}`);
        const result = await work();
        this.dead ||= crashes('after');
        timeline.after(delay(), () => this.dead || (result instanceof Error ? reject(result) : resolve(result)));
      });
    });
  }
}

/** The environments of one function. As on Lambda, an idle one is used again, with whatever it remembers. */
export class Fleet {
  release;
  private processes: Process[] = [];
  private started = 0;
  private readonly options;

  /** `platformOf(process)` is what a runtime is opened on, and `build(runtime)` makes the handler's parts. */
  constructor(options) {
    this.options = options;
    this.release = options.release;
  }

  /** `ended` is given what `work` returned, or nothing if it failed, crashed or ran out of time. */
  invoke(label: string, work, ended = undefined): void {
    const { timeline, name, shared, latency, platformOf, build } = this.options;
    this.processes = this.processes.filter(({ dead, release }) => !dead && release === this.release);
    let process = this.processes.find(({ busy }) => shared || busy === 0);
    if (!process || timeline.fault('cold start', 0.1)) {
      process = new Process(timeline, `${name}${++this.started}`, this.release, latency);
      this.processes.unshift(process);
    }
    timeline.note(`${process.name} begins ${label}`);
    const calm = !timeline.stormy;
    const limit = timeline.after(this.options.limit ?? TIME_LIMIT, () => {
      timeline.check(9, process.dead || !calm, `${process.name} was still at ${label} when its time ran out`);
      process.dead = true;
      ended?.();
    });
    const end = (result) => {
      if (process.dead) return;
      timeline.cancel(limit);
      process.busy--;
      ended?.(result);
    };
    process.busy++;
    process.parts ??= openRuntime(platformOf(process)).then(build);
    process.parts.catch(() => {
      process.parts = undefined;
    });
    process.parts.then(work).then(end, (error) => {
      timeline.note(`${process.name} failed: ${error.message}`);
      end(undefined);
    });
  }
}
