import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { SECOND } from '../domain/time.ts';
import { secretRef } from '../io/settings.ts';
import { defineChannel } from './channel.ts';
import { diagnoseEndpoint, diagnoseSetting, endpointShape, readEndpoint, readSetting } from './endpoint.ts';
import { post } from './post.ts';

const PREFIX = /^whsec_/;
const SIGNING_KEY = {
  what: 'whsec_ followed by the output of `openssl rand -base64 32`',
  // Node skips what is not base64, so a passphrase would sign with a key that no receiver has.
  test: (key: string): boolean => /^[A-Za-z0-9+/]{2,}={0,2}$/.test(key.replace(PREFIX, '')),
};

function sign(key: string, content: string): string {
  const bytes = Buffer.from(key.replace(PREFIX, ''), 'base64');
  return `v1,${createHmac('sha256', bytes).update(content).digest('base64')}`;
}

/** Standard Webhooks 1.0. */
export const webhook = defineChannel({
  type: 'webhook',
  schema: z.strictObject({
    ...endpointShape,
    signing_key: secretRef.optional().describe('A `whsec_` key of your own, in place of the generated one'),
  }),
  signed: true,

  async send(message, settings, tools) {
    const { url, headers } = await readEndpoint(settings, tools);
    const keys = settings.signing_key ? [await readSetting(settings.signing_key, tools)] : await tools.signingKeys();
    if (keys.length === 0 || !keys.every(SIGNING_KEY.test)) {
      return { result: 'retry', error: `the signing key must be ${SIGNING_KEY.what}` };
    }
    const id = message.data.message_id;
    const timestamp = String(Math.floor(tools.now / SECOND));
    const body = JSON.stringify(message);
    const signing = {
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': keys.map((key) => sign(key, `${id}.${timestamp}.${body}`)).join(' '),
      'idempotency-key': id,
    };
    return post({ url, body, headers: { ...headers, ...signing } }, tools);
  },

  async diagnose(settings, tools) {
    const key = settings.signing_key;
    const keyProblems = key ? await diagnoseSetting('signing_key', key, SIGNING_KEY, tools) : [];
    return [...(await diagnoseEndpoint(settings, tools)), ...keyProblems];
  },
});
