import type { Command } from 'commander';
import type { Status } from '../api/status.ts';
import type { MuteView } from '../api/views.ts';
import { loadConfig } from '../config/load.ts';
import type { Mute } from '../domain/mute.ts';
import { type Present, planOf } from '../replay/plan.ts';
import { connect } from './deployment.ts';
import { addReadOptions, type ReadOptions } from './options.ts';
import { print, printJson } from './output.ts';
import { type Api, readDecisions, readDeployed } from './plan-deployed.ts';
import { wordsOf } from './plan-words.ts';

const EXAMPLES = `
It changes nothing, and the read token is enough. The words are Markdown, for a pull request.

Examples:
  tocsin plan
  tocsin plan --aws --strict > plan.md
  tocsin plan -c staging.yaml --aws --json`;

export function define(command: Command): void {
  addReadOptions(command, EXAMPLES)
    .option('--strict', 'exit with 1 if there is anything to check before deploying')
    .action(async (options: ReadOptions & { strict?: boolean }) => {
      const config = await loadConfig(options.config);
      const plan = await planOf(config, await readPresent(await connect(options)));
      if (options.json) printJson(plan);
      else print(wordsOf(plan));
      if (options.strict && plan.warnings.length > 0) process.exitCode = 1;
    });
}

export async function readPresent(api: Api): Promise<Present> {
  const deployed = await readDeployed(api);
  const [stories, { paused, mutes, destinations }] = await Promise.all([
    readDecisions(api, ['open', 'candidate'], deployed.now),
    api.call<Status>('GET', '/status', { limit: 1 }),
  ]);
  const waiting = Object.fromEntries(destinations.map((each) => [each.name, each.waiting]));
  return { deployed, open: stories.filter(({ state }) => state === 'open'), mutes: mutes.map(muteOf), paused, waiting };
}

function muteOf({ rules, jobs, labels, from, until, ...mute }: MuteView): Mute {
  const match = { rules: rules ?? undefined, jobs: jobs ?? undefined, labels };
  return { ...mute, match, from: Date.parse(from), until: Date.parse(until) };
}
