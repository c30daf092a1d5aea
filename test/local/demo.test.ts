import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, project } from '../support/cli.ts';
import { eventually } from '../support/tools.ts';

test('the demo shows an outage and two bad jobs, says how to look further, and leaves nothing behind', async () => {
  const folder = project();
  const child = spawn(process.execPath, [BIN, 'demo'], {
    cwd: folder.cwd,
    env: { ...process.env, TMPDIR: folder.cwd },
  });
  onTestFinished(() => child.kill('SIGKILL'));
  let output = '';
  child.stdout.on('data', (chunk) => {
    output += chunk;
  });
  await eventually(() => output.includes('Ctrl-C'));

  const verified = [...output.matchAll(/webhook verified .*incident\.(\w+) for (\S+)/g)].map(
    ([, type, about]) => `${type} ${about}`,
  );
  expect(verified.filter((each) => each.includes('delivery'))).toEqual([
    'opened delivery-failures',
    'resolved delivery-failures',
  ]);
  expect(verified).toEqual(expect.arrayContaining(['opened nightly-backup', 'opened catalog-import']));
  const [, data] = /--data (\S+)/.exec(output);
  const { incidents } = await folder.json('incidents', '--data', data);
  expect(incidents.map(({ reason }) => reason).sort()).toEqual(['empty', 'missing']);

  child.kill('SIGINT');
  expect([(await once(child, 'exit'))[0], existsSync(data)]).toEqual([0, false]);
});
