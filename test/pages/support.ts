import { startWorld } from '../support/world.ts';

export const ORIGIN = 'http://tocsin.test';
export const LAG = { kind: 'threshold', provider: 'app', window: '1m', above: 10 };

/** Posts a form as one of the site's own pages would. */
export function post(world, path, fields = {}, headers = {}) {
  const body = new URLSearchParams(fields);
  return world.app.request(`${ORIGIN}${path}`, { method: 'POST', body, headers: { origin: ORIGIN, ...headers } });
}

export const cookieOf = (reply) => reply.headers.get('set-cookie')?.split(';')[0];

/** Signs in, and returns `get(path)` for a page's HTML and `post(path, fields)`. */
export async function signIn(world, name = 'on-call') {
  const cookie = cookieOf(await post(world, '/sign-in', { name, token: await world.key('api_token') }));
  const request = (path) => world.app.request(`${ORIGIN}${path}`, { headers: { cookie } });
  return {
    cookie,
    request,
    post: (path, fields = {}) => post(world, path, fields, { cookie }),
    async get(path) {
      const reply = await request(path);
      if (reply.status !== 200) throw new Error(`${path} answered ${reply.status}: ${textOf(await reply.text())}`);
      return reply.text();
    },
  };
}

/** Roughly what a reader sees. */
export const textOf = (page) =>
  page
    .replace(/<(style|script)>[\s\S]*?<\/\1>|<[^>]*>/g, ' ')
    .replace(/\s+/g, ' ')
    .replace(/ ([.,])/g, '$1');

/** The signed link in the first webhook about a rule or job. */
export function linkTo(world, name) {
  const { incident } = world.accepted
    .map(({ data }) => data)
    .find(({ incident }) => [incident.rule, incident.job].includes(name));
  const { pathname, search } = new URL(incident.url);
  return { id: incident.id, url: incident.url, path: pathname + search };
}

/**
 * A bad night, at its 40th minute: a rule in breach whose data has a gap, a job that failed with a log, an incident
 * that recovered, a message that `pager` refused, which is a third open incident, and one waiting for `chat`.
 */
export async function startNight(more = {}) {
  const world = await startWorld(({ receiver, source }) => ({
    name: 'prod',
    ...more,
    providers: {
      app: { type: 'http', url: `${source.url}/latency` },
      mail: { type: 'http', url: `${source.url}/mail` },
    },
    destinations: {
      pager: { type: 'webhook', url: `${receiver.url}/pager` },
      chat: { type: 'webhook', url: `${receiver.url}/chat` },
    },
    rules: {
      'checkout-latency': {
        ...LAG,
        above: 2.5,
        clear_at: 2,
        fire_after: 3,
        no_data_after: 6,
        critical: { above: 5 },
        labels: { team: 'payments' },
        summary: 'Checkout is slow in {{ labels.region }}: p95 is {{ value }} s',
        runbook: 'https://wiki.example.com/runbooks/checkout',
        link: 'https://logs.example.com/?region={{ labels.region }}',
      },
      'delivery-failures': {
        kind: 'failures',
        provider: 'mail',
        window: '1m',
        counts: 'final-outcomes',
        min_attempts: 20,
        min_failures: 3,
        min_ratio: 0.05,
      },
    },
    jobs: {
      'catalog-import': { schedule: '*/5 * * * *', grace: '2m', min_results: 1, notify: ['ops', 'pager', 'chat'] },
      'nightly-backup': { schedule: '0 2 * * *', timezone: 'Europe/Berlin' },
      ...more.jobs,
    },
  }));

  const latency = (minute) => (minute < 17 ? 1.2 : Math.min(5.4, 0.16 * minute - 0.3)) + ((minute * 7) % 5) / 12;
  const samples = {
    '/latency': (minute) =>
      (minute < 24 || minute > 27) && { labels: { region: 'eu' }, value: +latency(minute).toFixed(2) },
    '/mail': (minute) => ({ attempted: 120, failed: minute > 8 && minute < 14 ? minute : minute % 2 }),
  };
  world.provider = (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://source');
    const windows = [];
    for (let end = Date.parse(searchParams.get('start')); end <= Date.parse(searchParams.get('end')); end += 60_000) {
      const sample = samples[pathname](new Date(end).getUTCMinutes());
      if (sample) windows.push({ window_end: new Date(end).toISOString(), ...sample });
    }
    response.end(JSON.stringify(windows));
  };
  world.respond = ({ url }, response) => {
    response.statusCode = { '/pager': 410, '/chat': 503 }[url] ?? 200;
    response.end();
  };

  for (const minute of [0, 5, 10, 15, 19, 20, 25, 30, 32, 35, 36, 38, 40]) {
    await world.run(minute);
    if (minute % 5 !== 0 || minute === 0 || minute === 40) continue;
    await world.at(minute + 0.05).ping('catalog-import/start');
    const [path, body] =
      minute === 35
        ? ['3', 'fetching 12 feeds\nwriting /var/catalog/next.db\nerror: no space left on device']
        : [`0?count=${1200 + ((minute * 37) % 90)}`, 'imported the catalog'];
    await world.at(minute + 0.4 + (minute % 3) / 10).ping(`catalog-import/${path}`, { method: 'POST', body });
  }
  return world;
}
