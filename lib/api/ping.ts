import { hash } from 'node:crypto';
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { Job } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { memoise } from '../domain/memoise.ts';
import { named, ownersOf } from '../domain/policy.ts';
import type { CheckIn } from '../domain/run.ts';
import { MINUTE, parseInstant } from '../domain/time.ts';
import { CheckIns } from '../ledger/jobs.ts';
import { isSame, pingIdOf } from '../runtime/keys.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** Check-ins, in the protocol of Healthchecks. */

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const ACTION = /^(start|fail|log|\d+)$/;
const HEADERS = {
  'ping-body-limit': String(LIMITS.logBytes),
  'access-control-allow-origin': '*',
  'cache-control': 'no-store',
};
const STRANGERS_KEPT = 50;

export function pingRoutes(runtime: Runtime): Hono {
  const jobs = Object.values(runtime.config.jobs);
  const checkIns = new CheckIns(runtime);
  // A present name wins over a former one. Healthchecks clients may know a name only in lower case.
  const spellings = [
    (job: Job) => job.key,
    (job: Job) => job.renamedFrom,
    (job: Job) => job.name.toLowerCase(),
    (job: Job) => job.name,
  ];
  const byName = new Map(spellings.flatMap((spell) => jobs.map((job) => [spell(job), job] as const)));
  const imported = new Map(jobs.map((job) => [job.pingIdSha256, job]));
  const idsUnder = memoise(4, (key: string) => new Map(jobs.map((job) => [pingIdOf(key, job.key), job])));

  async function byUuid(id: string): Promise<Job | undefined> {
    return imported.get(hash('sha256', id)) ?? runtime.keys.find('ping_key', (key) => idsUnder(key).get(id));
  }

  async function bySlug(given: string, slug: string | undefined): Promise<Job | undefined> {
    if (!slug || !(await runtime.keys.find('ping_key', (key) => isSame(given, key)))) return undefined;
    const job = byName.get(slug) ?? (await byFormerName(runtime, slug));
    if (job) return job;
    await noteStranger(runtime, slug.slice(0, LIMITS.nameLength).toWellFormed());
    if (slug !== slug.toLowerCase()) throw new InputError('invalid url format');
    return undefined;
  }

  async function take(c: Context): Promise<Response> {
    const [secret = '', ...rest] = c.req.path.split('/').filter(Boolean).slice(1);
    const isUuid = UUID.test(secret);
    const [action, ...extra] = isUuid ? rest : rest.slice(1);
    if (extra.length > 0 || !ACTION.test(action ?? '0')) return c.text('not found', 404);
    const job = await (isUuid ? byUuid(secret.toLowerCase()) : bySlug(secret, rest[0]));
    if (!job) return c.text('not found', 404);
    await checkIns.record(job, { ...kindOf(job, action), ...detailsOf(c) }, await logOf(c, secret));
    return c.text('OK', 200, HEADERS);
  }

  const limit = bodyLimit({
    maxSize: LIMITS.checkInBytes,
    onError: (c) => c.text(`a check-in's body can have at most ${LIMITS.checkInBytes} bytes`, 413),
  });
  const answer = (c: Context): Promise<Response> =>
    take(c).catch((error: unknown) =>
      error instanceof InputError ? c.text(error.message, 400) : Promise.reject(error),
    );
  return new Hono().get('/*', answer).on(['POST', 'PUT'], '/*', limit, answer);
}

/** A name that the configuration no longer mentions, after `renamed_from` was dropped or the rename rolled back. */
async function byFormerName({ store, config }: Runtime, name: string): Promise<Job | undefined> {
  const key = named((await store.notes.get('names'))?.jobs ?? {}, name);
  return key === undefined ? undefined : ownersOf(config).jobs.get(key);
}

function kindOf(job: Job, action: string | undefined): Pick<CheckIn, 'kind' | 'exitStatus'> {
  if (action === undefined) return { kind: 'success' };
  if (action === 'start' || action === 'fail' || action === 'log') return { kind: action };
  const exitStatus = Number(action);
  if (exitStatus > 255) throw new InputError('invalid url format');
  return { kind: job.okExitCodes.includes(exitStatus) ? 'success' : 'fail', exitStatus };
}

/** The start of the body. A job that prints its own URL must not hand that to everyone who can read its log. */
async function logOf({ req }: Context, secret: string): Promise<string | undefined> {
  if (req.method === 'GET' || req.method === 'HEAD') return undefined;
  const start = Buffer.from(await req.arrayBuffer()).toString('utf8', 0, 2 * LIMITS.logBytes);
  const bytes = Buffer.from(start.replaceAll(secret, '[key]')).subarray(0, LIMITS.logBytes);
  // Streaming leaves out a character that the cut would split.
  return new TextDecoder().decode(bytes, { stream: true });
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
