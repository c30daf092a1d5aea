import { project, run } from '../support/cli.ts';
import { median, repeat, result, time } from '../support/figures.ts';
import { startHandler } from '../support/handler.ts';
import { startReceiver } from '../support/remotes.ts';
import { configOf, jobName, jobs } from '../support/workload.ts';

export async function cold({ handlers, runs }) {
  const imports = [];
  for (const name of ['observer', 'sender', 'api']) {
    const times = await repeat(2 * runs - 1, async () => {
      const handler = await startHandler(handlers(name));
      await handler.stop();
      return handler.importMs;
    });
    imports.push([name, median(times)]);
  }
  return result('Cold import of each handler', {
    tocsin: imports.map(([name, ms]) => `${name} ${time(ms)}`).join(', '),
    target: 'under 150 ms',
    met: imports.every(([, ms]) => ms < 150),
  });
}

export async function overhead(bench) {
  const { scope, runs } = bench;
  const receiver = await scope.own(startReceiver());
  const folder = project(bench, configOf({ receiver, jobs: jobs(1) }));
  const { url, ping } = await folder.serve();
  const beyondNode = async (args) => {
    const differences = await repeat(3 * runs, async () => {
      const [bare, ran] = [await run(scope, process.execPath, ['-e', '']), await folder.run(args)];
      // `exec` only warns when it cannot check in.
      if (ran.stderr) throw new Error(ran.stderr);
      return ran.ms - bare.ms;
    });
    return median(differences);
  };
  const help = await beyondNode(['--help']);
  const byUrl = await beyondNode(['exec', `${url}${ping}/${jobName(0)}`, '--', 'true']);
  const byName = await beyondNode(['exec', jobName(0), '--', 'true']);
  return result("`tocsin --help` and `exec`, beyond Node's own start", {
    tocsin: `\`--help\` ${time(help)}; \`exec\` ${time(byUrl)} given a URL, ${time(byName)} given a job's name`,
    target: 'under 100 ms',
    met: Math.max(help, byUrl, byName) < 100,
  });
}
