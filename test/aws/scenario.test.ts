import { expect, onTestFinished, test, vi } from 'vitest';
import { project } from '../support/cli.ts';
import { listen } from '../support/server.ts';
import { newTable } from '../support/world.ts';
import { configFor, runScenario } from './scenario.ts';

async function startWitness() {
  const { endpoint, name } = await newTable();
  for (const [key, value] of Object.entries({ AWS_ENDPOINT_URL: endpoint, TABLE: name, TOKEN: 'token' })) {
    vi.stubEnv(key, value);
  }
  const { handler } = await import('./witness/index.mjs');
  const server = await listen(async ({ url, headers, body }, response) => {
    const [rawPath, rawQueryString] = url.split('?');
    const reply = await handler({ rawPath, rawQueryString, headers, body });
    response.writeHead(reply.statusCode, reply.headers).end(reply.body);
  });
  onTestFinished(server.close);
  return `${server.url}/token`;
}

test("the live check's scenario passes against serve", { timeout: 180_000 }, async () => {
  const witness = await startWitness();
  const { serve, run } = project(configFor('live', witness, 1), { TOCSIN_SECRET_OPS_URL: `${witness}/hook` });
  const { url } = await serve();
  const tocsin = async (...args) => {
    const { status, stdout, stderr } = await run(args);
    expect(status, stderr).toBe(0);
    return stdout;
  };
  await runScenario({ tocsin, url, witness, beat: 1 });
});
