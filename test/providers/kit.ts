import { onTestFinished, vi } from 'vitest';
import { PROVIDERS } from '../../lib/providers/index.ts';
import { listen } from '../support/server.ts';

export const MINUTE = 60_000;
export const T0 = Date.parse('2025-03-01T10:00:00Z');
export const at = (minutes) => T0 + minutes * MINUTE;
export const iso = (minutes) => new Date(at(minutes)).toISOString();

export const provider = (type) => PROVIDERS.find((each) => each.type === type);

/** A source, checked and connected as in a deployment. `read` asks for the windows that end at minutes 1 to 3. */
export function connect(type, settings, secrets = {}) {
  const { schema, query: querySchema, connect } = provider(type);
  const tools = {
    forgotten: 0,
    async readSecret({ secret }) {
      if (!(secret in secrets)) throw new Error(`the secret ${secret} is not set`);
      return secrets[secret];
    },
    forgetSecrets: () => tools.forgotten++,
  };
  const source = connect(JSON.parse(JSON.stringify(schema.parse(settings))), tools);
  const usual = { first: at(1), last: at(3), step: MINUTE, window: MINUTE, field: 'value', now: at(4) };
  return {
    tools,
    read: ({ query, ...request } = {}) =>
      source.read({ ...usual, signal: AbortSignal.timeout(60_000), query: querySchema?.parse(query), ...request }),
    explain: (query) => source.explain(querySchema?.parse(query), { last: at(5), window: 5 * MINUTE }),
  };
}

/** A loopback server for one test. AWS clients are pointed at it too. */
export async function serve(handle) {
  const server = await listen(handle);
  vi.stubEnv('AWS_ENDPOINT_URL', server.url);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await server.close();
  });
  return server;
}

export function json(response, body, status = 200) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** The error of a read that must fail. */
export function failure(reading) {
  return reading.then(
    (reply) => Promise.reject(new Error(`the read succeeded: ${JSON.stringify(reply)}`)),
    (error) => (error.name === 'ProviderError' ? error : Promise.reject(error)),
  );
}

export function issues(schema, input) {
  return schema.safeParse(input).error?.issues.map(({ path, message }) => `${path.join('.')}: ${message}`) ?? [];
}

export const parametersOf = (request) =>
  Object.fromEntries(new URLSearchParams(request.method === 'POST' ? request.body : request.url.split('?')[1]));

export const matrix = (result, more = {}) => ({ status: 'success', data: { resultType: 'matrix', result }, ...more });

export function assumedRole(response, id, expiration) {
  response.writeHead(200, { 'content-type': 'text/xml' }).end(`<AssumeRoleResponse><AssumeRoleResult><Credentials>
    <AccessKeyId>${id}</AccessKeyId><SecretAccessKey>key-of-${id}</SecretAccessKey>
    <SessionToken>token-of-${id}</SessionToken><Expiration>${new Date(expiration).toISOString()}</Expiration>
    </Credentials></AssumeRoleResult></AssumeRoleResponse>`);
}
