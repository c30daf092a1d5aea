import { describe, expect, test } from 'vitest';
import { judge } from '../../lib/domain/verdict.ts';
import { line, playSeries } from './kit.ts';

const expression = { kind: 'expression', above: undefined };
const critical = { critical: { above: 50 } };

// biome-ignore format: one timeline to a line
const timelines = [
  ['a lasting breach opens once', {}, { a: '0XXX0' }, ['2 opened breach a', '5 recovered breach a']],
  ['a second episode is a second incident', {}, { a: 'X0X' }, ['1 opened breach a', '2 recovered breach a', '3 opened breach a']],
  ['series are judged apart', {}, { a: 'XX0', b: '0XX' }, ['1 opened breach a', '2 opened breach b', '3 recovered breach a']],
  ['fire_after needs that many in a row', { fire_after: 3 }, { a: 'XX0XXX' }, ['6 opened breach a']],
  ['M of N opens on scattered breaches', { fire_after: 3, within: 5 }, { a: 'X0X0X' }, ['5 opened breach a']],
  ['M of N forgets what has left the last N', { fire_after: 3, within: 5 }, { a: 'X00X0X0' }, []],
  ['recovery clears the count', { fire_after: 2, within: 5 }, { a: 'XX0X0X' }, ['2 opened breach a', '3 recovered breach a', '6 opened breach a']],
  ['recover_after needs that many in a row', { recover_after: 2 }, { a: 'X0X00' }, ['1 opened breach a', '5 recovered breach a']],
  ['windows without evidence neither count nor reset a breach count', { fire_after: 3 }, { a: 'X-X!?XN' }, ['6 opened breach a']],
  ['nor a recovery count', { recover_after: 3 }, { a: 'X0-0%N0' }, ['1 opened breach a', '7 recovered breach a']],
  ['short of clear_at an incident stays open', { clear_at: 5 }, { a: '~X~~0' }, ['2 opened breach a', '5 recovered breach a']],
  ['a value short of clear_at breaks a run of good ones', { clear_at: 5, recover_after: 2 }, { a: 'X0~00' }, ['1 opened breach a', '5 recovered breach a']],
  ['a value at clear_at clears', { clear_at: 7 }, { a: 'X~' }, ['1 opened breach a', '2 recovered breach a']],
  ['below, with clear_at above it', { above: undefined, below: 5, clear_at: 10 }, { a: '~0~X' }, ['2 opened breach a', '4 recovered breach a']],
  ['severity only rises', critical, { a: 'XCXC0X' }, ['1 opened breach a', '2 changed breach a critical', '5 recovered breach a', '6 opened breach a']],
  ['an incident can open as critical', critical, { a: 'C' }, ['1 opened breach a critical']],
  ['critical can be a longer breach', { critical: { fire_after: 3 } }, { a: 'XXX' }, ['1 opened breach a', '3 changed breach a critical']],
  ['a rule that never had a series has no data', {}, { a: '----' }, ['2 opened no_data']],
  ['NaN is no data', {}, { a: '0NN0' }, ['3 opened no_data', '4 recovered no_data']],
  ['one silent window is not yet news', {}, { a: '0-0-0', b: '00000' }, []],
  ['no_data_after sets how long silence lasts', { no_data_after: 3 }, { a: '0--0---' }, ['7 opened no_data']],
  ['series that vanish together are one incident', {}, { a: '0---0', b: '00--0', c: '0---0' }, ['4 opened no_data', '5 recovered no_data']],
  ['one that stays away when the rest return is its own', {}, { a: '0----', b: '0--00' }, ['3 opened no_data', '4 recovered no_data', '5 opened no_data a']],
  ['a vanished series leaves its breach open', {}, { a: 'X--X0', b: '00000' }, ['1 opened breach a', '3 opened no_data a', '4 recovered no_data a', '5 recovered breach a']],
  ['a series that comes late was not missing', {}, { a: '----0', b: '00000' }, []],
  ['a vanished series expires while others report', { forget_after: '4m' }, { a: 'X------', b: '0000000' }, ['1 opened breach a', '3 opened no_data a', '5 expired breach a', '5 expired no_data a']],
  ['nothing expires while the whole rule is silent', { forget_after: '3m' }, { a: 'X-------' }, ['1 opened breach a', '3 opened no_data']],
  ['a forgotten series that returns is known again', { forget_after: '3m', no_data_after: 1 }, { a: '0---0--', b: '00000-0' }, ['2 opened no_data a', '4 expired no_data a', '6 opened no_data', '7 recovered no_data', '7 opened no_data a']],
  ['an expected series never expires', { forget_after: '3m', expect: [{ site: 'a' }] }, { a: 'X-------', b: '00000000' }, ['1 opened breach a', '3 opened no_data a']],
  ['an expected series must report though it never has', { by: ['site'], expect: [{ site: 'a' }] }, { a: '---0', b: '0000' }, ['2 opened no_data a', '4 recovered no_data a']],
  ['expected series that vanish with the rest are one incident', { expect: [{ site: 'a' }, { site: 'b' }] }, { a: '0---', b: '0---' }, ['3 opened no_data']],
  ['expect with some labels stands for all that carry them', { forget_after: '3m', expect: [{ site: 'a' }] }, { 'a/1': '0-----0', 'a/2': '0-----0', 'b/1': '0000000' }, ['3 opened no_data a', '7 recovered no_data a']],
  ['one of those is forgotten while another reports', { forget_after: '3m', expect: [{ site: 'a' }] }, { 'a/1': '0----', 'a/2': '-0000' }, ['3 opened no_data a/1', '4 expired no_data a/1']],
  ['no_data: ignore neither alerts nor resolves', { no_data: 'ignore' }, { a: 'X----0' }, ['1 opened breach a', '6 recovered breach a']],
  ['no_data: ignore still forgets', { no_data: 'ignore', forget_after: '3m' }, { a: 'X----', b: '00000' }, ['1 opened breach a', '4 expired breach a']],
  ['no_data: healthy resolves', { no_data: 'healthy' }, { a: 'X----' }, ['1 opened breach a', '2 recovered breach a']],
  ['no_data: healthy resolves an expected series too', { no_data: 'healthy', recover_after: 4, expect: [{ site: 'a' }] }, { a: 'X----' }, ['1 opened breach a', '5 recovered breach a']],
  ['no_data: healthy does not cover errors', { no_data: 'healthy' }, { a: 'X!%-' }, ['1 opened breach a', '4 recovered breach a']],
  ['an expression breaches on any value, and is healthy when absent', expression, { a: '-0N--' }, ['2 opened breach a', '4 recovered breach a']],
  ['an expression is not healthy in a partial reply', expression, { a: '0%%-' }, ['1 opened breach a', '4 recovered breach a']],
  ['two failing ticks are not yet news', {}, { a: '0!!0??0' }, []],
  ['an outage leaves the breach alone, and is not silence', {}, { a: 'X!!!!X0' }, ['1 opened breach a', '4 opened provider_down', '6 recovered provider_down', '7 recovered breach a']],
  ['a refused query is a query error', {}, { a: '0???0' }, ['4 opened query_error', '5 recovered query_error']],
  ['replies that stay partial are a query error', {}, { a: '0%%%0' }, ['4 opened query_error', '5 recovered query_error']],
  ['errors of different kinds add up', {}, { a: '0!%?' }, ['4 opened query_error']],
  ['one timeout of a broken query is no outage', {}, { a: '???!??' }, ['3 opened query_error']],
  ['error_after sets how long errors last', { error_after: 1 }, { a: '0?0' }, ['2 opened query_error', '3 recovered query_error']],
  ['more than max_series is an error, not a cut', { max_series: 2 }, { a: 'X0000', b: '00000', c: '-000-' }, ['1 opened breach a', '4 opened query_error', '5 recovered query_error', '5 recovered breach a']],
  ['two series with the same by labels are an error', { by: ['site'] }, { 'a/1': 'XXX', 'a/2': '000' }, ['3 opened query_error']],
  ['a replaced pod is the same series', { by: ['site'] }, { 'a/1': 'XX--', 'a/2': '--X0' }, ['1 opened breach a', '4 recovered breach a']],
  ['a window is judged once it has settled', { settle: '90s' }, { a: 'XXX0' }, ['3 opened breach a']],
  ['only windows on the grid are judged', { window: '2m' }, { a: 'X0XX00' }, ['4 opened breach a', '6 recovered breach a']],
];

test.each(timelines)('%s', async (_name, settings, series, expected) => {
  expect((await playSeries(settings, series)).map(line)).toEqual(expected);
});

test("an id derives from the subject and the opening window, and not from the rule's settings", async () => {
  const ids = async (settings) => (await playSeries(settings, { a: 'X0X', b: 'XXX' })).map(({ id }) => id);
  const first = await ids({});
  expect(new Set(first).size).toBe(3);
  expect(await ids({ version: 7, above: 15, severity: 'critical' })).toEqual(first);
});

test("a rule's own incidents take its severity, and an outage is critical", async () => {
  const severities = async (settings) =>
    (await playSeries(settings, { a: '--0???0!!!' })).filter(({ type }) => type === 'opened').map((t) => t.severity);
  expect(await severities({})).toEqual(['warning', 'warning', 'critical']);
  expect(await severities({ severity: 'critical' })).toEqual(['critical', 'critical', 'critical']);
});

describe('verdicts', () => {
  const failures = { kind: 'failures', minAttempts: 20, minFailures: 3, minRatio: 0.1, absentFailures: 'zero' };
  test.each([
    [20, 3, 'breach'],
    [30, 3, 'breach'],
    [31, 3, 'healthy'],
    [20, 2, 'healthy'],
    [19, 19, 'idle'],
    [19, 1, 'idle'],
    [19, 0, 'healthy'],
    [0, 0, 'idle'],
    [50, undefined, 'healthy'],
    [undefined, 5, 'no_data'],
    [Number.NaN, 5, 'no_data'],
  ])('%s attempts and %s failures are %s', (attempted, failed, verdict) => {
    expect(judge(failures, failed, attempted)).toBe(verdict);
  });

  test('attempts without a failure series can be no data', () => {
    expect(judge({ ...failures, absentFailures: 'no_data' }, undefined, 50)).toBe('no_data');
  });

  test.each([
    ['above', 10, 'healthy'],
    ['above', Infinity, 'breach'],
    ['above', -Infinity, 'healthy'],
    ['below', 10, 'healthy'],
    ['below', -Infinity, 'breach'],
    ['below', Number.NaN, 'no_data'],
  ])('%s 10, %s is %s', (direction, value, verdict) => {
    expect(judge({ kind: 'threshold', direction, limit: 10, clearAt: 10 }, value, undefined)).toBe(verdict);
  });
});

// The last column is Tocsin's. It differs where CloudWatch alarms on fewer than M breaches.
describe("CloudWatch's table for missing data", () => {
  test.each([
    [3, '0-X-X', { ignore: false, notBreaching: false, missing: false }, false],
    [3, '0----', { ignore: false, notBreaching: false, missing: false }, false],
    [3, '-----', { ignore: false, notBreaching: false, missing: false }, false],
    [3, '0XX-X', { ignore: true, notBreaching: true, missing: true }, true],
    [3, '--X--', { ignore: false, notBreaching: false, missing: true }, false],
    [2, '0-X-X', { ignore: true, notBreaching: true, missing: true }, true],
    [2, '00X0X', { ignore: true, notBreaching: true, missing: true }, true],
    [2, '0-X--', { ignore: false, notBreaching: false, missing: false }, false],
    [2, '----0', { ignore: false, notBreaching: false, missing: false }, false],
    [2, '---X-', { ignore: false, notBreaching: false, missing: true }, false],
  ])('%s of 3 over %s', async (fire_after, a, cloudwatch, alert) => {
    const opens = async (no_data) =>
      (await playSeries({ fire_after, within: 3, no_data }, { a })).some(({ reason }) => reason === 'breach');
    expect(await opens('ignore')).toBe(cloudwatch.ignore);
    expect(await opens('alert')).toBe(alert);
    // A silent window is a healthy one here, while CloudWatch first looks further back for real points.
    expect(await opens('healthy')).toBe(cloudwatch.notBreaching && a !== '0XX-X');
  });
});
