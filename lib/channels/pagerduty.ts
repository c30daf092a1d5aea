import * as z from 'zod';
import type { Payload } from '../domain/payload.ts';
import { MINUTE } from '../domain/time.ts';
import type { HttpReply } from '../io/http.ts';
import { httpUrl, secretRef } from '../io/settings.ts';
import { defineChannel } from './channel.ts';
import { diagnoseSetting, readSetting } from './endpoint.ts';
import { post, type Reading } from './post.ts';
import { BYTES, fit } from './text.ts';
import { nameOf, noticeOf } from './wording.ts';

const EVENTS_URL = 'https://events.pagerduty.com/v2/enqueue';
const URL_LIMIT = 8000;

const ROUTING_KEY = {
  what: 'the 32-character key of an Events API v2 integration',
  test: (key: string): boolean => /^\S{32}$/.test(key),
};

function eventOf(message: Payload): object {
  const { incident, deployment } = message.data;
  const { headline, summary, notes, facts, links } = noticeOf(message);
  const details = [{ name: 'Summary', value: [...notes, summary].join(' ') }, ...facts];
  return {
    event_action: message.type === 'incident.resolved' ? 'resolve' : 'trigger',
    dedup_key: incident.id,
    payload: {
      summary: fit(`${fit(headline, 300, BYTES)} - ${summary}`, 1024, BYTES),
      source: fit(deployment, 255, BYTES),
      severity: incident.severity === 'warning' ? 'warning' : 'critical',
      timestamp: message.timestamp,
      component: fit(nameOf(incident), 255, BYTES),
      class: fit(incident.reason, 255, BYTES),
      custom_details: Object.fromEntries(details.map(({ name, value }) => [name, fit(value, 4000, BYTES)])),
    },
    client: 'Tocsin',
    links: links.filter(({ url }) => url.length <= URL_LIMIT).map(({ name, url }) => ({ href: url, text: name })),
  };
}

/** A wrong key is a 400 too, but that can be mended, and the event is then still wanted. */
function read({ status, text }: HttpReply): Reading {
  if (status !== 400) return {};
  return /routing.key/i.test(text) ? { code: 'invalid routing key' } : { code: 'invalid event', badMessage: true };
}

export const pagerduty = defineChannel({
  type: 'pagerduty',
  schema: z.strictObject({
    routing_key: secretRef.describe('The key of an Events API v2 integration'),
    url: httpUrl
      .optional()
      .describe(`By default ${EVENTS_URL}; for an EU account, https://events.eu.pagerduty.com/v2/enqueue`),
  }),
  interval: MINUTE / 120,

  async send(message, { routing_key, url = EVENTS_URL }, tools) {
    const body = JSON.stringify({ routing_key: await readSetting(routing_key, tools), ...eventOf(message) });
    return post({ url, body, read }, tools);
  },

  diagnose: ({ routing_key }, tools) => diagnoseSetting('routing_key', routing_key, ROUTING_KEY, tools),
});
