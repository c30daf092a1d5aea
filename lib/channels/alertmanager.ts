import * as z from 'zod';
import type { Labels } from '../domain/config.ts';
import { digest } from '../domain/hash.ts';
import type { Payload } from '../domain/payload.ts';
import { defineChannel } from './channel.ts';
import { diagnoseEndpoint, endpointShape, readEndpoint } from './endpoint.ts';
import { post } from './post.ts';
import { safeUrl } from './text.ts';
import { nameOf, noticeOf, overviewUrl } from './wording.ts';

const STILL_FIRING = '0001-01-01T00:00:00Z';

/**
 * Receivers route on `severity`, and some know an alert only by its labels. To those, an incident that rose to
 * critical is two alerts, so its end must close both. Everything else that can change is an annotation.
 */
function labelSets({ type, data: { incident, deployment } }: Payload): { common: Labels; each: Labels[] } {
  const common = {
    ...incident.labels,
    alertname: nameOf(incident),
    tocsin_deployment: deployment,
    tocsin_incident: incident.id,
  };
  const current = { severity: incident.severity, ...common };
  // An incident that never changed ends at version 2.
  const mayHaveRisen = incident.severity === 'critical' && incident.version > 2 && !('severity' in incident.labels);
  if (type === 'incident.resolved' && mayHaveRisen)
    return { common, each: [current, { ...common, severity: 'warning' }] };
  return { common: current, each: [current] };
}

function annotationsOf(message: Payload): Labels {
  const { incident } = message.data;
  const { headline, summary, notes, facts, links } = noticeOf(message);
  return {
    summary: headline,
    description: [summary, ...notes, ...facts.map(({ name, value }) => `${name}: ${value}`)].join('\n'),
    reason: incident.reason,
    ...(incident.resolution && { resolution: incident.resolution }),
    ...Object.fromEntries(links.map(({ name, url }) => [`${name.toLowerCase()}_url`, url])),
  };
}

function bodyOf(message: Payload, receiver: string): object {
  const { incident, evidence } = message.data;
  const status = message.type === 'incident.resolved' ? 'resolved' : 'firing';
  const { common, each } = labelSets(message);
  const annotations = annotationsOf(message);
  return {
    version: '4',
    groupKey: `{}:{tocsin_incident="${incident.id}"}`,
    truncatedAlerts: 0,
    status,
    receiver,
    groupLabels: { alertname: nameOf(incident), tocsin_incident: incident.id },
    commonLabels: common,
    commonAnnotations: annotations,
    externalURL: overviewUrl(incident) ?? '',
    alerts: each.map((labels) => ({
      status,
      labels,
      annotations,
      startsAt: incident.first_seen,
      endsAt: status === 'resolved' ? (incident.resolved_at ?? message.timestamp) : STILL_FIRING,
      generatorURL: safeUrl(evidence.link) ?? safeUrl(incident.url) ?? '',
      fingerprint: digest(incident.id, 16),
    })),
  };
}

/** Posts what Alertmanager's own webhook would, so that receivers written for it work. */
export const alertmanager = defineChannel({
  type: 'alertmanager',
  schema: z.strictObject(endpointShape),

  async send(message, settings, tools) {
    const { url, headers } = await readEndpoint(settings, tools);
    const body = JSON.stringify(bodyOf(message, tools.destination));
    return post({ url, body, headers: { ...headers, 'idempotency-key': message.data.message_id } }, tools);
  },

  diagnose: diagnoseEndpoint,
});
