import pMap from 'p-map';
import type { Batch, Fault } from '../domain/batch.ts';
import type { Feed, Rule, SecretRef } from '../domain/config.ts';
import { latestWindow } from '../domain/cursor.ts';
import { messageOf } from '../domain/errors.ts';
import { DAY, HOUR } from '../domain/time.ts';
import { request } from '../io/http.ts';
import { examineSecrets, type Finding } from '../runtime/findings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type Secrets, secretsOf } from '../runtime/secrets.ts';
import { readFeedPage } from './feed-page.ts';
import { READ_TIMEOUT, Reader } from './reader.ts';

/** What `tocsin doctor` tries as the observer. It records nothing. */

export interface Examination {
  findings: Finding[];
  /** The first rule that there was no time for. Ask again from there. */
  next?: number;
}

type Result = Pick<Finding, 'status' | 'message'>;

const WEEK = 7 * DAY;
/** The newest window alone may not have landed yet. */
const RECENT = 3;
const AT_ONCE = 8;

const ok = (message: string): Result => ({ status: 'ok', message });
const warning = (message: string): Result => ({ status: 'warning', message });
const failed = (message: string): Result => ({ status: 'failed', message });

/** No rule is begun after `budget`, and one that has begun takes up to two reads' time. */
export async function examineObserver(
  runtime: Runtime,
  from = 0,
  budget = Number.POSITIVE_INFINITY,
): Promise<Examination> {
  const { config, adapters, secrets, clock } = runtime;
  const deadline = clock.now() + budget;
  const tools = { readSecret: secrets.read, forgetSecrets: secrets.forget };
  const secretFindings = from === 0 ? await examineSecrets(secrets, secretsOf(config).observer) : [];
  const [others, rules] = await Promise.all([
    from === 0 ? examineOthers(runtime) : [],
    examineRules(runtime, new Reader(config, adapters, tools), from, deadline),
  ]);
  return { findings: [...secretFindings, ...rules.findings, ...others], next: rules.next };
}

async function examineOthers({ config, secrets }: Runtime): Promise<Finding[]> {
  const used = new Set(Object.values(config.rules).map(({ provider }) => provider));
  const unused = Object.keys(config.providers).filter((name) => !used.has(name));
  const { heartbeat } = config;
  const tried = async (kind: Finding['kind'], name: string, result: Result | Promise<Result>): Promise<Finding> => ({
    kind,
    name,
    ...(await result),
  });
  return Promise.all([
    ...unused.map((name) =>
      tried('provider', name, warning('no rule uses it, so it was not tried; add one, or remove it')),
    ),
    ...Object.values(config.feeds).map((feed) => tried('feed', feed.name, examineFeed(feed, secrets))),
    ...(heartbeat ? [tried('heartbeat', 'heartbeat', examineHeartbeat(heartbeat, secrets))] : []),
  ]);
}

async function examineRules(
  { config, clock }: Runtime,
  reader: Reader,
  from: number,
  deadline: number,
): Promise<Examination> {
  const all = Object.values(config.rules).flatMap((rule) => [rule, ...(rule.candidate ? [rule.candidate] : [])]);
  const providers = new Map<string, Result>();
  const refusals = new Map<string, number>();
  let next: number | undefined;
  const examine = async (rule: Rule, index: number): Promise<Finding[]> => {
    if (index > 0 && clock.now() >= deadline) next ??= from + index;
    const { provider } = rule;
    if (next !== undefined) return [];
    const name = config.rules[rule.name] === rule ? rule.name : `${rule.name} (candidate)`;
    // A provider that hangs is not waited for once a rule.
    if ((refusals.get(provider) ?? 0) >= AT_ONCE && providers.get(provider)?.status !== 'ok')
      return [{ kind: 'rule', name, ...warning(`not tried, since ${provider} kept failing; run doctor again`) }];
    const now = clock.now();
    const last = latestWindow(rule, now);
    const reply = await reader.read(rule, last - (RECENT - 1) * rule.every, last, now);
    if ('kind' in reply && reply.kind === 'unavailable') {
      refusals.set(provider, (refusals.get(provider) ?? 0) + 1);
      const fix = `check the address and credentials under providers.${provider}, and the network`;
      if (!providers.has(provider))
        providers.set(provider, failed(`${reply.message.replace(/; check .*/, '')}; ${fix}`));
      return [{ kind: 'rule', name, ...failed(`${reply.message}; try the query at ${provider} by hand`) }];
    }
    providers.set(provider, ok('answers'));
    return [{ kind: 'rule', name, ...(await judgeReply(reader, rule, reply, now)) }];
  };
  const rules = all.slice(from);
  const results = await pMap(rules, examine, { concurrency: AT_ONCE });
  const findings = [
    ...[...providers].map(([name, result]): Finding => ({ kind: 'provider', name, ...result })),
    // One cause is one line: a provider that never answered stands for its rules.
    ...rules.flatMap(({ provider }, index) => (providers.get(provider)?.status === 'ok' && results[index]) || []),
  ];
  return { findings, next };
}

function faultOf(reply: Batch | Fault): Fault | undefined {
  return 'kind' in reply ? reply : [...reply.faults.values()][0];
}

function countWith({ series }: Batch, column: 'values' | 'attempts'): number {
  return [...series.values()].filter((each) => each[column].some((value) => value !== undefined)).length;
}

async function judgeReply(reader: Reader, rule: Rule, reply: Batch | Fault, now: number): Promise<Result> {
  const fault = faultOf(reply);
  const fix =
    fault?.kind === 'partial'
      ? `check the health of ${rule.provider}`
      : `correct rules.${rule.name}, or what ${rule.provider} returns`;
  if (fault || 'kind' in reply) return failed(`${fault?.message}; ${fix}`);

  const { condition } = rule;
  const series = countWith(reply, condition.kind === 'failures' ? 'attempts' : 'values');
  if (series === 0) {
    if (condition.kind === 'expression' || rule.noData !== 'alert')
      return ok('the query runs, and returns no series now');
    return warning(
      `no series in the last ${RECENT} windows, which will open a no_data incident; check the metric's name and labels`,
    );
  }
  const fine = ok(`returns ${series} series`);
  if (condition.kind !== 'failures' || !rule.queries.failed?.length || countWith(reply, 'values') > 0) return fine;

  const week = await failuresOverWeek(reader, rule, now);
  const unread = faultOf(week);
  if (unread || 'kind' in week)
    return warning(`"failed" has no series now, and its last week cannot be read (${unread?.message}); try it by hand`);
  if (countWith(week, 'values') > 0) return fine;
  const effect = condition.absentFailures === 'zero' ? 'this rule can never fire' : 'this rule never has data';
  return warning(`"failed" has returned no series for a week. If it is misspelt, ${effect}; check its name and labels`);
}

/** In windows of an hour or more, so that the week is a small reply whatever the rule's own window. */
function failuresOverWeek(reader: Reader, rule: Rule, now: number): Promise<Batch | Fault> {
  const step = Math.max(HOUR, rule.window);
  const queries = { value: rule.queries.failed };
  const probe: Rule = { ...rule, queries, condition: { kind: 'expression' }, window: step, every: step };
  const last = latestWindow(rule, now);
  return reader.read(probe, last - Math.floor(WEEK / step) * step, last, now);
}

async function examineFeed(feed: Feed, secrets: Secrets): Promise<Result> {
  const { error } = await readFeedPage(feed, secrets, {}, READ_TIMEOUT);
  return error
    ? failed(`${error}; check feeds.${feed.name}.url, its bearer, and what it returns`)
    : ok('answers with a list of incidents');
}

async function examineHeartbeat(heartbeat: string | SecretRef, secrets: Secrets): Promise<Result> {
  const fix = "check the URL at the dead man's switch, and the network";
  try {
    const url = (await secrets.read(heartbeat)).trim();
    const signal = AbortSignal.timeout(READ_TIMEOUT);
    const { status } = await request({ url, method: 'GET', signal, maxBytes: 1024, bodyOptional: true });
    return status < 300 ? ok('answers; this counted as one beat') : failed(`HTTP ${status}; ${fix}`);
  } catch (error) {
    return failed(`${messageOf(error)}; ${fix}`);
  }
}
