import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listFixtures, loadFixture } from '../../lib/config/fixture.ts';
import { differences } from '../../lib/replay/gate.ts';
import { play } from '../../lib/replay/play.ts';
import { newTable } from '../support/world.ts';

for (const file of await listFixtures([join(import.meta.dirname, '../../fixtures')])) {
  test(`${file.split('/').at(-1)} passes, and gives the same transitions on a real table`, async () => {
    const fixture = await loadFixture(file);
    const played = await play(fixture);
    expect(differences(fixture.expect, played)).toEqual([]);
    expect(await play(fixture, await newTable())).toEqual(played);
  });
}
