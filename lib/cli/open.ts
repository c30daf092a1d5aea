import { spawn } from 'node:child_process';
import type { Command } from 'commander';
import { formatDuration } from '../domain/time.ts';
import { PASS_LIFE } from '../runtime/links.ts';
import { actorOf, addReadOptions, type ReadOptions } from './options.ts';
import { print, printError, printJson } from './output.ts';
import { connect } from './target.ts';

interface Options extends ReadOptions {
  by?: string;
  print?: boolean;
}

const EXAMPLES = `
Prints a sign-in link and, in a terminal, opens it. A browser stays signed in for 30 days.

Examples:
  tocsin open
  tocsin open nightly-backup --aws
  tocsin open --print --by 'On call'    # a link to open on a phone`;

const OPENERS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ['open'],
  win32: ['rundll32', 'url.dll,FileProtocolHandler'],
};

export function define(command: Command): void {
  addReadOptions(command, EXAMPLES)
    .argument('[page]', "an incident's id or a job's name (default: the overview)")
    .option('--by <name>', "the name that the browser's actions are recorded under (default: your user name)")
    .option('--print', 'only print the link')
    .action(open);
}

async function open(page: string | undefined, options: Options): Promise<void> {
  const deployment = await connect(options);
  const next = page && `/${page.startsWith('inc_') ? 'incidents' : 'jobs'}/${encodeURIComponent(page)}`;
  const { by } = actorOf(options);
  const link = await deployment.call<{ url: string }>('POST', '/sign-in-links', { by, next });
  if (options.json) return printJson(link);

  print(link.url);
  printError(`For ${formatDuration(PASS_LIFE.link)}, whoever has this link can sign in as ${by}.`);
  if (options.print || !process.stdout.isTTY) return;
  const [program = 'xdg-open', ...args] = OPENERS[process.platform] ?? [];
  spawn(program, [...args, link.url], { stdio: 'ignore', detached: true })
    .on('error', () => printError('No browser could be started; open the link yourself.'))
    .unref();
}
