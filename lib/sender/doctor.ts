import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import type { Outcome } from '../channels/channel.ts';
import type { IncidentView, Payload } from '../domain/payload.ts';
import { named } from '../domain/policy.ts';
import { iso, SECOND } from '../domain/time.ts';
import { examineSecrets, type Finding } from '../runtime/findings.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { secretsOf } from '../runtime/secrets.ts';
import { ATTEMPT_TIMEOUT, attempt, channelOf, toolsFor } from './attempt.ts';

/** What `tocsin doctor` and `tocsin send-test` do as the sender. Neither touches the outbox. */

export interface TestRequest {
  destination: string;
  by: string;
  note?: string;
  /** Sends even while the kill switch is off. */
  force?: boolean;
}

export type TestResult =
  { refused: string } | { attempts: (Outcome & { type: Payload['type']; message_id: string })[] };

/** Three more attempts and the waits between them still fit in one invocation. */
const CLOSING = { tries: 3, longestWait: 5 * SECOND };

export async function examineSender(runtime: Runtime): Promise<{ findings: Finding[] }> {
  const { config, secrets } = runtime;
  const secretFindings = await examineSecrets(secrets, secretsOf(config).sender);
  const examine = async ([name, { settings }]: [string, { settings: unknown }]): Promise<Finding[]> => {
    const tools = toolsFor(runtime, name, AbortSignal.timeout(ATTEMPT_TIMEOUT));
    const diagnose = async (): Promise<string[]> => (await channelOf(runtime, name)?.diagnose?.(settings, tools)) ?? [];
    // A plugin's own error may quote a secret.
    const problems = await diagnose().catch((error) => [`the channel failed (${error?.name}); check its settings`]);
    if (problems.length > 0)
      return problems.map((message) => ({ kind: 'destination', name, status: 'failed', message }));
    return [{ kind: 'destination', name, status: 'ok', message: `looks right; "tocsin send-test ${name}" proves it` }];
  };
  const findings = await pMap(Object.entries(config.destinations), examine, { concurrency: 50 });
  return { findings: [...secretFindings, ...findings.flat()] };
}

/** Opens a made-up incident at the destination and closes it again, so that nothing is left open there. */
export async function sendTest(runtime: Runtime, request: TestRequest): Promise<TestResult> {
  const { config, clock, killSwitch, log } = runtime;
  const { destination, by, force } = request;
  if (!named(config.destinations, destination)) {
    const names = Object.keys(config.destinations).join(', ');
    return {
      refused: `there is no destination "${destination}"; ${names ? `choose from ${names}` : 'add it under "destinations"'}`,
    };
  }
  if (!force && (await killSwitch.read()).paused)
    return { refused: 'notifications are paused; add --force to send the test all the same, or run "tocsin resume"' };

  log('info', 'sending a test', { destination, by });
  const send = async (payload: Payload): Promise<Extract<TestResult, { attempts: unknown }>['attempts'][number]> => ({
    type: payload.type,
    message_id: payload.data.message_id,
    ...(await attempt(runtime, destination, [payload])),
  });
  const [opened, resolved] = testMessages(runtime, request);
  const first = await send(opened);
  const attempts = [first];
  // After a timeout or a 5xx it may have arrived all the same.
  const turnedAway = first.result !== 'delivered' && first.status !== undefined && first.status < 500;
  const tries = turnedAway ? 0 : first.result === 'delivered' ? CLOSING.tries : 1;
  let wait = channelOf(runtime, destination)?.interval ?? 0;
  while (attempts.length <= tries) {
    await clock.sleep(Math.min(wait, CLOSING.longestWait));
    const outcome = await send(resolved);
    attempts.push(outcome);
    if (outcome.result !== 'retry') break;
    wait = outcome.retryAfter ?? SECOND;
  }
  return { attempts };
}

function testMessages({ config, clock, url }: Runtime, { by, note }: TestRequest): [Payload, Payload] {
  const now = iso(clock.now());
  const open: IncidentView = {
    id: `inc_test${randomBytes(6).toString('hex')}`,
    rule: 'tocsin-test',
    job: null,
    labels: {},
    state: 'open',
    reason: 'breach',
    severity: 'warning',
    version: 1,
    observations: 1,
    first_seen: now,
    last_seen: now,
    updated_at: now,
    mode: 'live',
    resolved_at: null,
    resolution: null,
    resolved_by: null,
    acked_at: null,
    acked_by: null,
    recover_after: 1,
    rule_version: '1',
    rule_hash: '000000',
    summary: `A test sent by ${by}${note ? `: ${note}` : ''}`,
    url: `${url}/`,
    runbook: null,
    link: null,
  };
  const closed: IncidentView = {
    ...open,
    state: 'resolved',
    version: 2,
    resolved_at: now,
    resolution: 'manual',
    resolved_by: by,
  };
  const payload = (type: 'opened' | 'resolved', incident: IncidentView): Payload => ({
    type: `incident.${type}`,
    timestamp: now,
    data: {
      schema: 1,
      message_id: `${incident.id}:${type}:${incident.version}`,
      deployment: config.name,
      late: false,
      test: true,
      incident,
      evidence: {},
    },
  });
  return [payload('opened', open), payload('resolved', closed)];
}
