import { freePort } from './server.ts';
import { startTool } from './tools.ts';

/** Moto on loopback. Point clients at it with `vi.stubEnv('AWS_ENDPOINT_URL', moto.url)`. */
export async function startMoto() {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  return { url, ...(await startTool('moto_server', ['-H', '127.0.0.1', '-p', String(port)], `${url}/moto-api/`)) };
}
