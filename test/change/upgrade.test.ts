import { expect, onTestFinished, test } from 'vitest';
import { project } from '../support/cli.ts';
import { listen } from '../support/server.ts';
import { eventually } from '../support/tools.ts';

test('the upgrade guide: shadow, compare, promote and roll back during an incident, with no second page', async () => {
  let recoveredAt = Number.POSITIVE_INFINITY;
  const source = await listen((request, response) => {
    const query = new URL(request.url, 'http://source').searchParams;
    const samples = [];
    for (let end = Date.parse(query.get('start')); end <= Date.parse(query.get('end')); end += 1000) {
      samples.push({ window_end: new Date(end).toISOString(), value: end < recoveredAt ? 50 : 1 });
    }
    response.end(JSON.stringify(samples));
  });
  const receiver = await listen((_, response) => response.end('ok'));
  onTestFinished(() => Promise.all([source.close(), receiver.close()]));
  const told = () => receiver.requests.map(({ body }) => JSON.parse(body).data.message_id);

  const fileOf = (version) => ({
    name: 'prod',
    mode: 'live',
    notify: ['ops'],
    providers: { app: { type: 'http', url: source.url } },
    destinations: { ops: { type: 'webhook', url: receiver.url } },
    rules: { lag: { kind: 'threshold', provider: 'app', window: '1s', version, above: 10 + version } },
  });
  const tocsin = project(fileOf(1));
  const serve = (...args) => tocsin.serve('--tick', '1s', ...args);
  const judgedBy = (version) =>
    eventually(async () => (await tocsin.json('incidents')).incidents[0].rule_version === version);
  let live = await serve();
  await eventually(() => told().length > 0);

  tocsin.write('release.yaml', fileOf(2));
  tocsin.write('next.yaml', 'extends: release.yaml\nname: prod-next\nmode: shadow\njobs: null\nheartbeat: null\n');
  const shadow = await serve('-c', 'next.yaml', '--data', '.tocsin-next');
  await eventually(async () => (await tocsin.run(['compare', '--against', '.tocsin-next', '--strict'])).status === 0);
  expect((await tocsin.json('compare', '--against', '.tocsin-next')).rules).toMatchObject([
    { incidents: { this: 1, other: 1 } },
  ]);
  await shadow.kill();

  const plan = await tocsin.json('plan', '-c', 'release.yaml', '--strict');
  expect(plan.incidents).toMatchObject([{ effect: 'rejudged', messages: [] }]);
  await live.kill();
  live = await serve('-c', 'release.yaml');
  await judgedBy('2');

  await live.kill();
  await serve();
  await judgedBy('1');
  recoveredAt = Date.now();
  await eventually(() => told().length > 1);
  expect(told()).toEqual([`${plan.incidents[0].id}:opened:1`, `${plan.incidents[0].id}:resolved:2`]);
}, 240_000);
