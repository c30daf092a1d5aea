import type { Command } from 'commander';
import { loadConfig } from '../config/load.ts';
import { InputError, messageOf } from '../domain/errors.ts';
import { formatDuration, parseDuration } from '../domain/time.ts';
import { DEFAULT_FOLDER } from '../local/folder.ts';
import { serve } from '../local/serve.ts';
import { secretsOf } from '../runtime/secrets.ts';
import { logLine, parsePort, printTransitions, stopOnSignal } from './foreground.ts';
import { print } from './output.ts';

interface Options {
  config: string;
  port: string;
  host: string;
  data: string;
  tick: string;
  endpoint?: string;
}

const EXAMPLES = `
Secrets come from TOCSIN_SECRET_<NAME>, or from "tocsin secret set". Restart it to take up an edited configuration.

Examples:
  tocsin serve
  tocsin serve -c staging.yaml --port 8080 --data /var/lib/tocsin`;

export function define(command: Command): void {
  command
    .option('--port <number>', 'the port of the API and pages; 0 takes a free one', '7474')
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--data <dir>', 'the folder for the table, the keys and the kill switch', DEFAULT_FOLDER)
    .option('--tick <duration>', 'the time between ticks', '1s')
    .option('--endpoint <url>', 'a local DynamoDB server to use in place of the embedded engine')
    .addHelpText('after', EXAMPLES)
    .action(async (options: Options) => {
      const [port, tick] = [parsePort(options.port), parseDuration(options.tick)];
      if (tick < 50) throw new InputError('--tick must be at least 50ms');
      const config = await loadConfig(options.config);
      const starting = serve({ ...options, config, port, tick, log: logLine, onCommit: printTransitions });
      stopOnSignal(starting);
      const served = await starting;
      print(`Tocsin is serving ${config.name} at ${served.url}, with a tick every ${formatDuration(tick)}.`);
      if (config.mode === 'shadow') print('It is in shadow mode: incidents are recorded and nobody is notified.');
      const { secrets, killSwitch } = served.runtime;
      if ((await killSwitch.read()).paused) logLine('warn', 'notifications are paused; "tocsin resume" sends them');
      // It serves all the same: what needs no secret is still watched, and "secret set" needs no restart.
      for (const name of new Set(Object.values(secretsOf(config)).flat()))
        await secrets.check(name).catch((error) => logLine('warn', messageOf(error)));
    });
}
