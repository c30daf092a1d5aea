import type { Command } from 'commander';
import { type Demo, startDemo } from '../local/demo.ts';
import { scratchFolder } from '../local/scratch.ts';
import type { Log } from '../runtime/runtime.ts';
import { logLine, parsePort, printTimed, printTransitions, stopOnSignal } from './foreground.ts';
import { paint, print, printHeading, printTable } from './output.ts';

interface Options {
  port: string;
  data?: string;
}

const EXAMPLES = `
It needs no configuration, and calls nothing outside this machine.

Examples:
  tocsin demo
  tocsin demo --port 7474 --data demo-data`;

export function define(command: Command): void {
  command
    .option('--port <number>', 'the port of the API and pages; 0 takes a free one', '0')
    .option('--data <dir>', 'a data folder to keep (default: a temporary one)')
    .addHelpText('after', EXAMPLES)
    .action(async (options: Options) => {
      const port = parsePort(options.port);
      const data = options.data ?? scratchFolder('demo');
      // The receiver tells of each delivery itself.
      const log: Log = (level, ...rest) => level !== 'info' && logLine(level, ...rest);
      const starting = startDemo({
        data,
        port,
        log,
        onCommit: printTransitions,
        narrate: (who, what) => printTimed(paint('cyan', who), what),
      });
      stopOnSignal(starting);
      const demo = await starting;
      print(`Tocsin is serving the demo at ${demo.url}, watching a sample delivery service and two jobs.\n`);
      await demo.play();
      printNextSteps(demo, data);
    });
}

function printNextSteps({ url, token, outageUrl }: Demo, data: string): void {
  const tocsin = process.env.npm_lifecycle_event === 'start' ? 'npm run -s tocsin --' : 'tocsin';
  printHeading('One outage, one page, one all-clear. The two jobs are still in trouble, and will not page again.');
  printTable(
    [],
    [
      ['The pages', url],
      ['Sign in', `with any name and the token ${token}`],
      ['From a terminal', `${tocsin} status --data ${data}`],
      ['Another outage', `curl -X POST ${outageUrl}`],
      ['Stop', 'Ctrl-C'],
    ],
  );
  print();
}
