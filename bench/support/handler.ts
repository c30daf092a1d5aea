import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

/** One Lambda handler in a process of its own. As on Lambda, it takes one invocation at a time. */
export async function startHandler(file, env = {}) {
  const child = fork(join(import.meta.dirname, 'host.mjs'), [file], {
    env,
    execArgv: ['--expose-gc'],
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const exited = once(child, 'exit');
  const died = exited.then(([status, signal]) => [{ error: `it exited with ${status ?? signal}` }]);
  const answer = async () => {
    const [{ output, error }] = await Promise.race([once(child, 'message'), died]);
    if (error) throw new Error(`${file}: ${error}`);
    return output;
  };
  let turn = Promise.resolve();
  return {
    importMs: await answer(),
    /** The commands are those of host.mjs. */
    ask(command, input = undefined) {
      const asked = turn.then(() => {
        child.send({ command, input });
        return answer();
      });
      turn = asked.catch(() => {});
      return asked;
    },
    async stop() {
      child.kill('SIGKILL');
      await exited;
    },
  };
}
