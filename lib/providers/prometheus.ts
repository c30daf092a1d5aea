import * as z from 'zod';
import { LIMITS } from '../domain/limits.ts';
import { memoise } from '../domain/memoise.ts';
import { formatDuration, HOUR, iso, MINUTE, SECOND } from '../domain/time.ts';
import { grantsFor } from '../io/assume-role.ts';
import type { Grant } from '../io/aws.ts';
import { type Call, curlRecipe, type Endpoint, fetchJson, openEndpoint, withParameters } from './endpoint.ts';
import { readMatrix } from './prometheus-reply.ts';
import { liftSamples } from './prometheus-samples.ts';
import {
  FLAVORS,
  type FlavorName,
  flavorOf,
  type PrometheusSettings,
  prometheusSettings,
  regionIn,
} from './prometheus-settings.ts';
import {
  defineProvider,
  type Provider,
  type ProviderTools,
  type ReadRequest,
  type Series,
  type Source,
  type Windows,
} from './provider.ts';
import { countWindows, noSamples } from './reply.ts';
import { awsSigner } from './sigv4.ts';
import { shellCommand } from './text.ts';

/** Prometheus refuses a range with more points. */
const POINTS_PER_REQUEST = 11_000;
/** Some proxies let only GET through, and most refuse a long URL, so only a long query is posted. */
const LONGEST_GET = 4000;

function fillWindow(query: string, window: number): string {
  return query.replace(/\$window\b|\$\{window\}/g, formatDuration(window));
}

/** People paste the address of the query endpoint as often as the base URL. */
function basePath(url: URL): string {
  return url.pathname.replace(/((\/loki)?\/api\/v1(\/(query|query_range|remote_write))?)?\/*$/, '');
}

function rangePath(flavor: FlavorName): string {
  return flavor === 'loki' ? '/loki/api/v1/query_range' : '/api/v1/query_range';
}

function rangeParameters(flavor: FlavorName, first: number, last: number, step: number): Record<string, string> {
  // Loki would take a long number for nanoseconds.
  const time = (instant: number): string => (flavor === 'loki' ? iso(instant) : String(instant / SECOND));
  return { start: time(first), end: time(last), step: String(step / SECOND), ...FLAVORS[flavor].parameters };
}

// Each tick asks the same queries as the last, and most of them for the same range.
const encodedQuery = memoise(4 * LIMITS.rules, (query: string, window: number) =>
  new URLSearchParams({ query: fillWindow(query, window) }).toString(),
);
const encodedRange = memoise(100, (...range: Parameters<typeof rangeParameters>) =>
  new URLSearchParams(rangeParameters(...range)).toString(),
);

function rangeCall(flavor: FlavorName, { url, headers }: Endpoint, request: ReadRequest<string>): Call {
  const { query = '', window, signal } = request;
  const { first, last, step } = request;
  const form = `${encodedQuery(query, window)}&${encodedRange(flavor, first, last, step)}`;
  const path = basePath(url) + rangePath(flavor);
  if (flavor !== 'amp' && form.length <= LONGEST_GET) {
    return { method: 'GET', url: withParameters(url, form, path), headers, signal };
  }
  const posting = { ...headers, 'content-type': 'application/x-www-form-urlencoded' };
  return { method: 'POST', url: url.origin + path + url.search, headers: posting, body: form, signal };
}

async function readInPages(
  request: ReadRequest<string>,
  readPage: (page: ReadRequest<string>) => Promise<Series[]>,
): Promise<Series[]> {
  const count = countWindows(request);
  if (count <= POINTS_PER_REQUEST) return readPage(request);
  const joined = new Map<string, Series>();
  for (let offset = 0; offset < count; offset += POINTS_PER_REQUEST) {
    const first = request.first + offset * request.step;
    const last = Math.min(request.last, first + (POINTS_PER_REQUEST - 1) * request.step);
    for (const { labels, values } of await readPage({ ...request, first, last })) {
      const key = JSON.stringify(Object.entries(labels).sort());
      const series = joined.get(key) ?? { labels, values: noSamples(request) };
      series.values.splice(offset, values.length, ...values);
      joined.set(key, series);
    }
  }
  return [...joined.values()];
}

function connect(settings: PrometheusSettings, tools: ProviderTools): Source<string> {
  const flavor = flavorOf(settings);
  const { tenantHeader } = FLAVORS[flavor];
  const region = settings.region ?? regionIn(settings.url);
  const signer = flavor === 'amp' ? awsSigner('aps', { ...settings, region }) : undefined;

  function onRefused(): void {
    tools.forgetSecrets();
    signer?.forget();
  }

  async function readPage(request: ReadRequest<string>): Promise<Series[]> {
    const endpoint = await openEndpoint(settings, tools, request.signal);
    if (tenantHeader && settings.tenant !== undefined) endpoint.headers[tenantHeader] = String(settings.tenant);
    const call = rangeCall(flavor, endpoint, request);
    if (signer) {
      call.headers = await signer.sign(call);
      endpoint.secrets.push(call.headers.authorization ?? '', call.headers['x-amz-security-token'] ?? '');
    }
    const lists: number[][] = [];
    const body = await fetchJson(call, endpoint.secrets, onRefused, (text) => liftSamples(text, lists));
    return readMatrix(body, lists, request, endpoint.secrets);
  }

  return {
    read: async (request) => ({ series: await readInPages(request, readPage) }),
    explain(template = '', { last, window }) {
      const query = fillWindow(template, window);
      const link = graphLink(settings, query, last, window);
      if (link) return { query, link };
      return { query, recipe: recipe(settings, query, { first: last, last, step: window, window }) };
    },
  };
}

/** Mimir, Grafana Cloud, Loki and Amazon have no page of their own to link to. */
function graphLink(settings: PrometheusSettings, query: string, last: number, window: number): string | undefined {
  const flavor = flavorOf(settings);
  const hasPage = flavor === 'prometheus' || flavor === 'thanos' || flavor === 'victoriametrics';
  const address = settings.ui_url ?? (hasPage ? settings.url : undefined);
  if (typeof address !== 'string') return undefined;
  const url = new URL(address);
  const base = url.origin + basePath(url).replace(/\/(graph|query|vmui)$/, '');
  const end = iso(last).slice(0, 19);
  const range = formatDuration(Math.max(HOUR, 6 * window));
  const panel = `g0.expr=${encodeURIComponent(query.toWellFormed())}&g0.range_input=${range}`;
  return flavor === 'victoriametrics'
    ? `${base}/vmui/#/?${panel}&g0.end_input=${end}&g0.relative_time=none`
    : `${base}/graph?${panel}&g0.end_input=${end.replace('T', '%20')}&g0.tab=0`;
}

function recipe(settings: PrometheusSettings, query: string, windows: Windows): string {
  const flavor = flavorOf(settings);
  const url = typeof settings.url === 'string' ? new URL(settings.url) : undefined;
  const address = url && url.origin + basePath(url) + rangePath(flavor) + url.search;
  const curl = curlRecipe(
    address,
    { query, ...rangeParameters(flavor, windows.first, windows.last, windows.step) },
    rangePath(flavor),
  );
  const { tenantHeader } = FLAVORS[flavor];
  if (settings.tenant !== undefined) return `${curl} ${shellCommand(['-H', `${tenantHeader}: ${settings.tenant}`])}`;
  if (flavor !== 'amp') return curl;
  const region = settings.region ?? regionIn(settings.url) ?? '$AWS_REGION';
  const login = '--user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" -H "x-amz-security-token: $AWS_SESSION_TOKEN"';
  return `${curl.replace('curl -G', 'curl')} --aws-sigv4 "aws:amz:${region}:aps" ${login}`;
}

function grants(settings: PrometheusSettings): Grant[] {
  if (flavorOf(settings) !== 'amp') return [];
  const region = settings.region ?? regionIn(settings.url) ?? `\${region}`;
  const workspace = (typeof settings.url === 'string' && /\/workspaces\/([\w-]+)/.exec(settings.url)?.[1]) || '*';
  const resource = `arn:\${partition}:aps:${region}:\${account}:workspace/${workspace}`;
  return grantsFor(settings, { actions: ['aps:QueryMetrics'], resources: [resource] });
}

export const prometheus: Provider = defineProvider({
  type: 'prometheus',
  schema: prometheusSettings,
  query: z
    .string()
    .trim()
    .min(1, 'must not be empty')
    .describe("PromQL, or LogQL for Loki. $window is the rule's window"),
  settle: MINUTE,
  // Prometheus runs 20 queries at once and queues the rest. This leaves room for people's dashboards.
  concurrency: 16,
  grants,
  connect,
});
