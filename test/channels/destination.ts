import { onTestFinished, vi } from 'vitest';
import { CHANNELS } from '../../lib/channels/index.ts';
import { listen } from '../support/server.ts';
import { CANARY, CONTRACTS, ROUTING_KEY, signingKey } from './contracts.ts';
import { NOW } from './messages.ts';

export const channelOf = (type) => CHANNELS.find((channel) => channel.type === type);

export function toolsWith(secrets = {}, more = {}) {
  return {
    destination: 'ops',
    now: NOW,
    signal: AbortSignal.timeout(60_000),
    signingKeys: async () => [signingKey(1)],
    async readSecret(value) {
      if (typeof value === 'string') return value;
      if (!(value.secret in secrets)) throw new Error(`the secret "${value.secret}" is not set`);
      return secrets[value.secret];
    },
    ...more,
  };
}

/** A channel aimed at a loopback server for one test. `answer` is a reply, or a handler; by default, success. */
export async function destination(type, answer = CONTRACTS[type].success, extra = {}) {
  const server = await listen((request, response) => {
    const reply = typeof answer === 'function' ? answer(request, response) : answer;
    if (Array.isArray(reply)) response.writeHead(reply[0], reply[2]).end(reply[1]);
  });
  vi.stubEnv('AWS_ENDPOINT_URL', server.url);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await server.close();
  });
  const channel = channelOf(type);
  const url = `${server.url}/hooks/${CANARY}`;
  const settings = channel.schema.parse({ ...CONTRACTS[type].settings(url), ...extra });
  // As `echo` would save them.
  const secrets = { url: `${url}\n`, 'routing-key': `${ROUTING_KEY}\r\n` };
  const tools = (more) => toolsWith(secrets, more);
  const send = (message, more) => channel.send(message, settings, tools(more));
  return {
    server,
    secrets,
    send,
    diagnose: () => channel.diagnose(settings, tools()),
    lastBody: () => JSON.parse(server.requests.at(-1).body),
    /** Sends a message, or a list as a digest, holds the request to the contract and returns what a reader sees. */
    async show(sent) {
      const outcome = await (Array.isArray(sent) ? channel.sendDigest(sent, settings, tools()) : send(sent));
      if (outcome.result !== 'delivered') throw new Error(outcome.error);
      return CONTRACTS[type].accept(server.requests.at(-1));
    },
  };
}
