import * as z from 'zod';
import { awsAccess, checkAwsAccess } from '../io/assume-role.ts';
import { httpUrl } from '../io/settings.ts';
import { checkEndpoint, endpointSettings, HEADER_VALUE, logins, textOrId } from './endpoint-settings.ts';

const FLAVOR_NAMES = ['prometheus', 'victoriametrics', 'thanos', 'mimir', 'grafana-cloud', 'amp', 'loki'] as const;
export type FlavorName = (typeof FLAVOR_NAMES)[number];

interface Flavor {
  /** Other names for it, in lower case and without separators. */
  aliases: string[];
  /** What it needs to be told so that it gives a complete, fresh reply or none. */
  parameters?: Record<string, string>;
  tenantHeader?: string;
}

export const FLAVORS: Record<FlavorName, Flavor> = {
  prometheus: { aliases: ['prom'], tenantHeader: 'x-scope-orgid' },
  victoriametrics: {
    aliases: ['vm', 'victoria'],
    // Within its latency offset it repeats an earlier value as if it were the newest. `settle` does that waiting.
    parameters: { nocache: '1', deny_partial_response: '1', latency_offset: '0.001' },
  },
  thanos: { aliases: [], parameters: { partial_response: 'false' }, tenantHeader: 'thanos-tenant' },
  mimir: { aliases: ['grafanamimir', 'cortex'], tenantHeader: 'x-scope-orgid' },
  'grafana-cloud': { aliases: ['grafanacloud', 'grafana'], tenantHeader: 'x-scope-orgid' },
  amp: { aliases: ['aps', 'aws', 'amazon', 'amazonmanagedprometheus'] },
  loki: { aliases: ['grafanaloki'], tenantHeader: 'x-scope-orgid' },
};

function usualName(given: unknown): unknown {
  const bare = typeof given === 'string' ? given.toLowerCase().replace(/[\s_-]/g, '') : '';
  return FLAVOR_NAMES.find((name) => name === bare || FLAVORS[name].aliases.includes(bare)) ?? given;
}

const fields = z.strictObject({
  ...endpointSettings,
  url: endpointSettings.url.describe("The server's base URL, up to /api/v1. Text or a secret"),
  flavor: z
    .preprocess(usualName, z.enum(FLAVOR_NAMES))
    .optional()
    .describe('The kind of server. Default: prometheus, or amp for the URL of an Amazon workspace'),
  tenant: textOrId.optional().describe('The tenant, sent as X-Scope-OrgID, or to Thanos as THANOS-TENANT'),
  ui_url: httpUrl.optional().describe("Where people open the server's own pages, for links. Default: url"),
  ...awsAccess,
  region: awsAccess.region.describe("For amp: the workspace's region. Default: the one in url, else Tocsin's own"),
  role_arn: awsAccess.role_arn.describe('For amp: a read-only role to assume in the watched account'),
});

export type PrometheusSettings = z.infer<typeof fields>;

const AMP_URL =
  /^https:\/\/(?:[\w-]+\.)*aps-workspaces(?:-fips)?\.([a-z\d-]+)\.(?:(?:vpce\.)?amazonaws\.com|api\.aws)\//i;

export function regionIn(url: PrometheusSettings['url']): string | undefined {
  return typeof url === 'string' ? AMP_URL.exec(url)?.[1]?.toLowerCase() : undefined;
}

export function flavorOf({ flavor, url, role_arn }: PrometheusSettings): FlavorName {
  return flavor ?? (role_arn || regionIn(url) ? 'amp' : 'prometheus');
}

function checkFlavor(settings: PrometheusSettings, context: z.RefinementCtx): void {
  const refuse = (path: string[], message: string): void => context.addIssue({ code: 'custom', path, message });
  const flavor = flavorOf(settings);
  if (settings.tenant !== undefined) {
    if (!FLAVORS[flavor]?.tenantHeader) refuse(['tenant'], `is not read by ${flavor}, where the tenant is part of url`);
    if (!HEADER_VALUE.test(String(settings.tenant))) refuse(['tenant'], 'must be one line of ASCII text');
  }
  if (flavor !== 'amp') {
    for (const key of ['region', 'role_arn'] as const) if (settings[key]) refuse([key], 'needs flavor: amp');
    return;
  }
  for (const path of logins(settings)) refuse(path, 'cannot be used with amp, whose requests are signed');
  const region = regionIn(settings.url);
  if (region && settings.region && region !== settings.region) refuse(['region'], `differs from ${region} in url`);
}

export const prometheusSettings = fields
  .superRefine(checkEndpoint)
  .superRefine(checkAwsAccess)
  .superRefine(checkFlavor);
