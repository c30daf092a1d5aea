import * as z from 'zod';
import type { SecretRef } from '../domain/config.ts';
import { messageOf } from '../domain/errors.ts';
import { httpUrl, textOrSecret, urlOrSecret } from '../io/settings.ts';
import type { ChannelTools } from './channel.ts';

/** Reading and checking the settings that say where a channel posts. */

type Setting = string | SecretRef;

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e]*$/;
const OWN_HEADERS =
  /^(webhook-(id|timestamp|signature)|idempotency-key|content-(type|length)|transfer-encoding|connection)$/i;

const headers = z.record(z.string(), textOrSecret).superRefine((given, context) => {
  for (const [name, value] of Object.entries(given)) {
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: [name], message });
    if (!HEADER_NAME.test(name)) refuse('is not a header name: use letters, digits and dashes');
    else if (OWN_HEADERS.test(name)) refuse('is a header that Tocsin sets itself: remove it');
    else if (typeof value === 'string' && !HEADER_VALUE.test(value.trim())) refuse('must be one line of ASCII text');
  }
});

/** The settings of a receiver that its owner runs. */
export const endpointShape = {
  url: urlOrSecret.describe('Where to post. Make it a secret if it holds a token'),
  headers: headers.optional().describe('More request headers, each as text or a secret'),
};
type Endpoint = z.infer<z.ZodObject<typeof endpointShape>>;

/** A secret saved from a file or by `echo` ends in a newline that is no part of it. */
export async function readSetting(setting: Setting, tools: ChannelTools): Promise<string> {
  return (await tools.readSecret(setting)).trim();
}

export async function readEndpoint(
  endpoint: Endpoint,
  tools: ChannelTools,
): Promise<{ url: string; headers: Record<string, string> }> {
  const entries = Object.entries(endpoint.headers ?? {}).map(async ([name, value]) => [
    name.toLowerCase(),
    await readSetting(value, tools),
  ]);
  const [url, pairs] = await Promise.all([readSetting(endpoint.url, tools), Promise.all(entries)]);
  return { url, headers: Object.fromEntries(pairs) };
}

/** What is wrong with one setting, in words that never quote its value. */
export async function diagnoseSetting(
  name: string,
  setting: Setting,
  expected: { what: string; test(value: string): boolean },
  tools: ChannelTools,
): Promise<string[]> {
  try {
    if (expected.test(await readSetting(setting, tools))) return [];
  } catch (error) {
    return [`${name}: ${messageOf(error)}`];
  }
  const holder = typeof setting === 'string' ? 'the value' : `the secret "${setting.secret}"`;
  return [`${name}: ${holder} has the wrong form; set it to ${expected.what}`];
}

function isHttpUrl(value: string): boolean {
  return httpUrl.safeParse(value).success;
}

export async function diagnoseEndpoint(endpoint: Endpoint, tools: ChannelTools): Promise<string[]> {
  const url = { what: 'an http:// or https:// URL with no user name or password in it', test: isHttpUrl };
  const header = { what: 'one line of ASCII text', test: (value: string) => HEADER_VALUE.test(value) };
  const problems = await Promise.all([
    diagnoseSetting('url', endpoint.url, url, tools),
    ...Object.entries(endpoint.headers ?? {}).map(([name, value]) =>
      diagnoseSetting(`headers.${name}`, value, header, tools),
    ),
  ]);
  return problems.flat();
}

/** Checks a chat service's URL. Other hosts pass, since a proxy or a compatible service may stand in for it. */
export function diagnoseChatUrl(
  url: SecretRef,
  service: { what: string; host: RegExp; form: RegExp },
  tools: ChannelTools,
): Promise<string[]> {
  const test = (value: string): boolean =>
    isHttpUrl(value) && (!service.host.test(new URL(value).hostname) || service.form.test(value));
  return diagnoseSetting('url', url, { what: service.what, test }, tools);
}
