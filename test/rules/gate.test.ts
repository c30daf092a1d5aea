import { expect, test } from 'vitest';
import { differences } from '../../lib/replay/gate.ts';
import { project } from '../support/cli.ts';
import { MINUTE, T0 } from '../support/world.ts';
import { lag, line, playSeries } from './kit.ts';

const at = (minute) => new Date(T0 + minute * MINUTE).toISOString();
const minutes = (from, to, step = 1) => Array.from({ length: (to - from) / step + 1 }, (_, n) => from + n * step);

function play(rules, until, timeline, expected = undefined) {
  const tocsin = project();
  const config = { name: 'test', mode: 'shadow', providers: { app: { type: 'http', url: 'http://app.test' } }, rules };
  tocsin.write('fixture.yaml', { config, start: at(0), until: at(until), timeline, expect: expected });
  return tocsin.run(['test', 'fixture.yaml', '--json']);
}

test('a fixture that fails exits with 1, says what differs, and still prints the transitions', async () => {
  const timeline = [{ at: at(1), rule: 'lag', value: 20 }];
  const { status, stdout, stderr } = await play({ lag }, 1, timeline, [{ type: 'resolved' }]);
  expect(status).toBe(1);
  expect(stderr).toMatch(/did not happen: resolved[\s\S]*not expected: 2027-03-01T10:01:00Z opened lag/);
  expect(JSON.parse(stdout)).toMatchObject([{ at: at(1), type: 'opened', rule: 'lag', labels: {}, resolution: null }]);
});

test.each([
  ['the slower rule fails too', [5, 10], ['3 opened provider_down']],
  ['the slower rule is fine', [], ['3 opened query_error']],
])('timeouts are judged by whether %s', async (_name, failing, expected) => {
  const timeline = [
    ...minutes(1, 10).map((minute) => ({ at: at(minute), rule: 'lag', error: 'timeout' })),
    ...minutes(0, 10, 5).map((minute) => ({
      at: at(minute),
      rule: 'slow',
      ...(failing.includes(minute) ? { error: 'timeout' } : { value: 0 }),
    })),
  ];
  const { stdout } = await play({ lag, slow: { ...lag, window: '5m' } }, 10, timeline);
  expect(JSON.parse(stdout).map(line)).toEqual(expected);
});

test.each([
  ['in order', ['opened a', 'opened b', 'resolved a'], 0],
  ['in another order at one moment', ['opened b', 'opened a', 'resolved a'], 0],
  ['out of order', ['opened a', 'resolved a', 'opened b'], 2],
  ['with one left out', ['opened a', 'opened b'], 1],
  ['with one too many', ['opened a', 'opened b', 'resolved a', 'resolved b'], 1],
])('expectations %s', async (_name, entries, problems) => {
  const expected = entries.map((entry) => entry.split(' ')).map(([type, site]) => ({ type, labels: { site } }));
  expect(differences(expected, await playSeries({}, { a: 'X0', b: 'XX' }))).toHaveLength(problems);
});
