import { afterEach, expect, test, vi } from 'vitest';
import { paint, printJson, printTable } from '../../lib/cli/output.ts';

const { isTTY } = process.stdout;
afterEach(() => {
  process.stdout.isTTY = isTTY;
  vi.unstubAllEnvs();
});

function printed(write) {
  const spy = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  write();
  const text = spy.mock.calls.map(([chunk]) => chunk).join('');
  spy.mockRestore();
  return text;
}

test('a table lines up around wide characters, accents and line breaks', () => {
  const rows = [
    ['日本', 1],
    ['e\u0301', 2],
    ['a\nb', 3],
  ];
  expect(printed(() => printTable(['ID', 'N'], rows))).toBe('ID    N\n日本  1\ne\u0301     2\na b   3\n');
});

test('JSON has no live control character, and reads back the same', () => {
  const value = { log: '\u001b[2J\u009b\u202e\u007f\r\n' };
  const text = printed(() => printJson(value));
  expect([text, JSON.parse(text)]).toEqual([expect.stringMatching(/^[ -~\n]+$/), value]);
});

test('colour is only for a terminal', () => {
  vi.stubEnv('FORCE_COLOR', '1');
  const isColoured = (terminal, refusal) => {
    process.stdout.isTTY = terminal;
    vi.stubEnv('NO_COLOR', refusal);
    return paint('red', 'open').painted !== 'open';
  };
  expect([isColoured(true, undefined), isColoured(false, undefined), isColoured(true, '1')]).toEqual([
    true,
    false,
    false,
  ]);
});
