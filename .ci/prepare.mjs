// npm runs this when it packs the package or installs it from git, and both need dist/.
// It also runs it when a checkout installs its own dependencies, and a checkout runs from its sources.
import { realpathSync } from 'node:fs';

const { npm_command: command, npm_config_global: isGlobal, npm_config_local_prefix: project = '.' } = process.env;
const installsOwnDependencies =
  ['ci', 'install'].includes(command) && !isGlobal && realpathSync(project) === process.cwd();

if (!installsOwnDependencies) {
  await import('./setup.mjs');
  await import('./build.mjs');
}
