import { setTimeout as sleep } from 'node:timers/promises';

const FIRST_BACKOFF_MS = 250;

const HINTS: Record<number, string> = {
  400: '; check the expected time and the correlation id',
  404: "; check the job's name and the key",
};

export interface Ping {
  url: URL;
  headers: Record<string, string>;
  body: string;
}

export interface Patience {
  retries: number;
  attemptMs: number;
  signal: AbortSignal;
}

/** Sends a check-in until it is taken or refused. Errors never quote the URL, which is a secret. */
export async function post(ping: Ping, { retries, attemptMs, signal }: Patience): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    const answer = await postOnce(ping, attemptMs, signal);
    const reached = typeof answer === 'number';
    if (reached && answer >= 200 && answer < 300) return;
    const mayPass = !reached || answer === 408 || answer === 429 || answer >= 500;
    if (!mayPass || !(attempt < retries)) {
      throw new Error(
        reached ? `Tocsin answered ${answer}${HINTS[answer] ?? ''}` : `Tocsin was not reached (${answer})`,
      );
    }
    await sleep(FIRST_BACKOFF_MS * 2 ** attempt, undefined, { signal });
  }
}

/** The reply's status, or the code of the network's error. */
function postOnce({ url, headers, body }: Ping, attemptMs: number, signal: AbortSignal): Promise<number | string> {
  // Importing node:http would also load fetch, which takes longer than a check-in does.
  const transport =
    url.protocol === 'https:' ? process.getBuiltinModule('node:https') : process.getBuiltinModule('node:http');
  return new Promise((resolve) => {
    const request = transport.request(url, { method: 'POST', headers, signal, agent: false });
    const timer = setTimeout(() => settle('timed out'), attemptMs);
    function settle(answer: number | string): void {
      clearTimeout(timer);
      request.destroy();
      resolve(answer);
    }
    request.on('response', (response) => settle(response.statusCode ?? 'no status'));
    request.on('error', (error: NodeJS.ErrnoException) => settle(error.code ?? 'network error'));
    request.end(body);
  });
}
