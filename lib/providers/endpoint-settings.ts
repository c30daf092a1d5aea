import * as z from 'zod';
import { secretRef, urlOrSecret } from '../io/settings.ts';

/** YAML reads an unquoted ID, such as a Grafana Cloud user, as a number. */
export const textOrId = z.union([z.string(), z.int()]);

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[\t\x20-\x7e]*$/;

/** The settings of every source that is read over plain HTTP. */
export const endpointSettings = {
  url: urlOrSecret.describe('Where the source answers. Text or a secret'),
  bearer: secretRef.optional().describe('A secret sent as a bearer token'),
  basic: z
    .strictObject({
      username: z.union([...textOrId.options, secretRef]).describe('The user name. Text or a secret'),
      password: secretRef.describe('The password. A secret'),
    })
    .optional()
    .describe('Basic authentication'),
  headers: z
    .record(z.string(), z.union([...textOrId.options, secretRef]))
    .optional()
    .describe('More request headers, each text or a secret. Authorization must be a secret'),
};

export type EndpointSettings = z.infer<z.ZodObject<typeof endpointSettings>>;

/** The settings that each want the Authorization header. */
export function logins({ bearer, basic, headers = {} }: EndpointSettings): string[][] {
  const named = Object.keys(headers).filter((name) => name.toLowerCase() === 'authorization');
  return [...(bearer ? [['bearer']] : []), ...(basic ? [['basic']] : []), ...named.map((name) => ['headers', name])];
}

export function checkEndpoint(settings: EndpointSettings, context: z.RefinementCtx): void {
  const refuse = (path: string[], message: string): void => context.addIssue({ code: 'custom', path, message });
  const [first, second] = logins(settings);
  if (first && second) refuse(second, `cannot be used with ${first.join('.')}: both set the Authorization header`);
  for (const [name, value] of Object.entries(settings.headers ?? {})) {
    const path = ['headers', name];
    if (!HEADER_NAME.test(name)) refuse(path, 'is not a valid header name');
    if (typeof value === 'object') continue;
    if (/^(proxy-)?authorization$/i.test(name)) refuse(path, 'must be a secret: write { secret: some-name }');
    if (!HEADER_VALUE.test(String(value))) refuse(path, 'must be one line of ASCII text');
  }
}
