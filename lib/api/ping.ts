import { hash } from 'node:crypto';
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { Job } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { memoise } from '../domain/memoise.ts';
import type { CheckIn } from '../domain/run.ts';
import { MINUTE, parseInstant } from '../domain/time.ts';
import { CheckIns } from '../ledger/jobs.ts';
import { isSame, pingIdOf } from '../runtime/keys.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** Check-ins, in the protocol of Healthchecks. */

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const HEADERS = {
  'ping-body-limit': String(LIMITS.logBytes),
  'access-control-allow-origin': '*',
  'cache-control': 'no-store',
};
const STRANGERS_KEPT = 50;

export function pingRoutes(runtime: Runtime): Hono {
  const jobs = Object.values(runtime.config.jobs);
  const checkIns = new CheckIns(runtime);
  // A present name wins over a former one, and an exact spelling over another letter case.
  const spellings = [
    (job: Job) => job.key,
    (job: Job) => job.renamedFrom,
    (job: Job) => job.name.toLowerCase(),
    (job: Job) => job.name,
  ];
  const byName = new Map(spellings.flatMap((spell) => jobs.map((job) => [spell(job), job] as const)));
  const imported = new Map(jobs.map((job) => [job.pingIdSha256, job]));
  const idsUnder = memoise(4, (key: string) => new Map(jobs.map((job) => [pingIdOf(key, job.key), job])));

  async function find(first: string, second: string): Promise<Job | undefined> {
    if (UUID.test(first)) {
      const id = first.toLowerCase();
      return imported.get(hash('sha256', id)) ?? runtime.keys.find('ping_key', (key) => idsUnder(key).get(id));
    }
    if (!second || !(await runtime.keys.find('ping_key', (key) => isSame(first, key)))) return undefined;
    const job = byName.get(second) ?? byName.get(second.toLowerCase());
    if (!job) await noteStranger(runtime, second.slice(0, LIMITS.nameLength));
    return job;
  }

  const tooLong = (c: Context): Response =>
    c.text(`a check-in's body can have at most ${LIMITS.checkInBytes} bytes`, 413);
  return new Hono().on(
    ['GET', 'POST', 'PUT'],
    '/*',
    bodyLimit({ maxSize: LIMITS.checkInBytes, onError: tooLong }),
    async (c) => {
      const [first = '', ...rest] = c.req.path.split('/').filter(Boolean).slice(1);
      const [name = '', action = '0', ...extra] = UUID.test(first) ? ['', ...rest] : rest;
      const job = extra.length === 0 ? await find(first, name) : undefined;
      if (!job || !/^(start|fail|log|\d+)$/.test(action)) return c.text('not found', 404);
      try {
        const checkIn = { ...kindOf(job, action, rest.at(-1) === action), ...detailsOf(c) };
        const bytes = c.req.method === 'GET' ? undefined : await c.req.arrayBuffer();
        // Streaming leaves out a character that the cut would split.
        await checkIns.record(
          job,
          checkIn,
          bytes && new TextDecoder().decode(bytes.slice(0, LIMITS.logBytes), { stream: true }),
        );
        return c.text('OK', 200, HEADERS);
      } catch (error) {
        if (error instanceof InputError) return c.text(error.message, 400);
        throw error;
      }
    },
  );
}

function kindOf(job: Job, action: string, given: boolean): Pick<CheckIn, 'kind' | 'exitStatus'> {
  if (action === 'start' || action === 'fail' || action === 'log') return { kind: action };
  if (!given) return { kind: 'success' };
  const exitStatus = Number(action);
  if (exitStatus > 255) throw new InputError('invalid url format');
  return { kind: job.okExitCodes.includes(exitStatus) ? 'success' : 'fail', exitStatus };
}

/** A parameter left empty, as by an unset shell variable, counts as absent. */
function detailsOf({ req }: Context): Omit<CheckIn, 'kind'> {
  const query = (name: string): string | undefined => req.query(name)?.trim() || undefined;
  const [rid, count, expectedAt] = ['rid', 'count', 'expected_at'].map(query);
  if (rid && !UUID.test(rid)) throw new InputError('invalid uuid format');
  if (count && !/^\d{1,15}$/.test(count)) throw new InputError('count must be a whole number, 0 or more');
  const traceId = /^[0-9a-f]{2}-([0-9a-f]{32})-/.exec(req.header('traceparent') ?? '')?.[1];
  return {
    rid: rid?.toLowerCase(),
    count: count ? Number(count) : undefined,
    // A + that was not escaped arrives as a space.
    expectedAt: expectedAt
      ? parseInstant(expectedAt.replace(/(:\d\d(?:\.\d+)?) (\d\d(:?\d\d)?)$/, '$1+$2'))
      : undefined,
    correlationId: query('correlation_id')?.slice(0, LIMITS.nameLength).toWellFormed() ?? traceId,
  };
}

/** So that `status` can show a job that checks in under a name which the configuration lacks. */
async function noteStranger({ store, clock }: Runtime, name: string): Promise<void> {
  const now = clock.now();
  await store.notes.update('strangers', (note) => {
    const others = Object.entries(note?.jobs ?? {});
    if (others.some(([other, at]) => other === name && at > now - MINUTE)) return undefined;
    const kept = others.filter(([other]) => other !== name).sort((a, b) => a[1] - b[1]);
    return { ...note, jobs: Object.fromEntries([...kept, [name, now]].slice(-STRANGERS_KEPT)) };
  });
}
