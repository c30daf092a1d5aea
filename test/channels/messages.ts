import { payloadSchema } from '../../lib/domain/payload.ts';

export const NOW = Date.now();

/** An opening, with `incident`, `evidence`, `type` and the other fields of `data` laid over it. */
export function message({ incident = {}, evidence = {}, type = 'incident.opened', ...data } = {}) {
  const { id = 'inc_4k9x2m', version = 1 } = incident;
  return payloadSchema.parse({
    type,
    timestamp: '2027-03-01T10:36:00.000Z',
    data: {
      schema: 1,
      message_id: `${id}:${type.split('.')[1]}:${version}`,
      deployment: 'prod',
      late: false,
      ...data,
      incident: {
        id,
        rule: 'delivery-failures',
        job: null,
        labels: { region: 'eu' },
        state: 'open',
        reason: 'breach',
        severity: 'warning',
        version,
        observations: 1,
        first_seen: '2027-03-01T10:35:00.000Z',
        last_seen: '2027-03-01T10:35:00.000Z',
        updated_at: '2027-03-01T10:36:00.000Z',
        mode: 'live',
        resolved_at: null,
        resolution: null,
        resolved_by: null,
        acked_at: null,
        acked_by: null,
        recover_after: 1,
        rule_version: '1',
        rule_hash: '9c1f03',
        summary: '9 of 120 deliveries failed in eu.',
        url: `https://tocsin.example.com/incidents/${id}`,
        runbook: 'https://wiki.example.com/deliveries',
        link: 'https://logs.example.com/eu',
        ...incident,
      },
      evidence: {
        window_start: '2027-03-01T10:30:00.000Z',
        window_end: '2027-03-01T10:35:00.000Z',
        attempted: 120,
        failed: 9,
        counts: 'final-outcomes',
        query: 'sum by (region) (increase(deliveries_total{outcome="failed"}[5m]))',
        link: 'https://prom.example.com/graph',
        ...evidence,
      },
    },
  });
}

export function ending(resolution, incident = {}) {
  const end = { state: 'resolved', version: 2, resolved_at: '2027-03-01T10:41:00.000Z', summary: 'It is closed.' };
  return message({ type: 'incident.resolved', incident: { ...end, resolution, ...incident } });
}

/** `text` in every place where a user's or another system's text can reach a message. */
export function filledWith(text, incident = {}) {
  return message({
    incident: { summary: text, labels: { host: text, [text]: 'x' }, acked_by: text, ...incident },
    evidence: { value: 950.5, query: text, recipe: text, error: text, run: text, correlation_id: text, rules: [text] },
  });
}

export function storm(size, incident = () => ({})) {
  return Array.from({ length: size }, (_, n) =>
    message({ incident: { id: `inc_${n}`, labels: { host: `host${n}` }, ...incident(n) } }),
  );
}
