import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { floorTo, iso, MINUTE, SECOND } from '../domain/time.ts';
import { request } from '../io/http.ts';

export const WINDOW = 2 * SECOND;
const PER_SECOND = 10;
const KEPT = 10 * MINUTE;

/** Serves `app` on a free loopback port, for as long as something else keeps the process alive. */
export async function host(app: Hono): Promise<string> {
  const server = createServer(getRequestListener(app.fetch)).listen(0, '127.0.0.1').unref();
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A service to watch. It hands text messages to a carrier, and publishes how that went in each closed window. */
export class DeliveryService {
  carrierIsDown = false;
  private readonly windows = new Map<number, { attempted: number; failed: number }>();

  readonly routes = new Hono()
    .post('/carrier', (c) => c.body(null, this.carrierIsDown ? 503 : 202))
    .get('/windows', (c) => {
      const [start, end] = [Date.parse(c.req.query('start') ?? ''), Date.parse(c.req.query('end') ?? '')];
      const closed = [...this.windows].filter(([at]) => at >= start && at <= Math.min(end, Date.now()));
      return c.json(closed.map(([at, counts]) => ({ window_end: iso(at), labels: { channel: 'sms' }, ...counts })));
    });

  /** Delivers through the carrier under `base` until `signal` aborts. */
  run(base: string, signal: AbortSignal): void {
    const timer = setInterval(() => void this.deliver(`${base}/carrier`), SECOND / PER_SECOND);
    signal.addEventListener('abort', () => clearInterval(timer));
  }

  private async deliver(url: string): Promise<void> {
    const call = { url, method: 'POST', body: 'Your parcel is on its way', maxBytes: 1024 } as const;
    const reply = await request({ ...call, signal: AbortSignal.timeout(5 * SECOND) }).catch(() => undefined);
    const end = floorTo(Date.now(), WINDOW) + WINDOW;
    const { attempted = 0, failed = 0 } = this.windows.get(end) ?? {};
    this.windows.set(end, { attempted: attempted + 1, failed: failed + (reply?.status === 202 ? 0 : 1) });
    this.windows.delete(end - KEPT);
  }
}
