import { type Adapters, builtInAdapters, loadAdapters } from '../config/adapters.ts';
import { deployProblems } from '../config/deploy.ts';
import { ConfigError, type ConfigInput, loadConfig, resolveConfig, shortPath } from '../config/load.ts';
import type { AwsConfig, Config } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { runFixtures } from '../replay/gate.ts';

/** A configuration that is fit to deploy: valid, able to run on AWS, and past its fixtures. */
export class Release {
  readonly config: Config;
  readonly aws: AwsConfig;
  readonly adapters: Adapters;

  private constructor(config: Config, adapters: Adapters, file?: string) {
    const problems = deployProblems(config);
    if (!config.aws || problems.length > 0) throw new ConfigError(problems.map((message) => ({ file, message })));
    this.config = config;
    this.aws = config.aws;
    this.adapters = adapters;
  }

  static async fromFile(file: string): Promise<Release> {
    const config = await loadConfig(file);
    const release = new Release(config, await loadAdapters(config.plugins), file);
    await requireFixturesToPass(config.fixtures);
    return release;
  }

  static fromInput(input: ConfigInput): Release {
    // A constructor cannot wait for these, and must not deploy as if they had been checked.
    for (const key of ['plugins', 'fixtures'] as const) {
      if (input[key]?.length) {
        throw new InputError(
          `${key}: cannot be given inline; put the configuration in a file and await Tocsin.fromFile`,
        );
      }
    }
    const config = resolveConfig(input);
    if (config.plugins.length + config.fixtures.length > 0) {
      throw new InputError(
        'extends: that file has plugins or fixtures; await Tocsin.fromFile on a file that extends it',
      );
    }
    return new Release(config, builtInAdapters());
  }
}

async function requireFixturesToPass(fixtures: string[]): Promise<void> {
  const results = await runFixtures(fixtures);
  const failures = results.flatMap(({ file, problems }) => problems.map((problem) => `${shortPath(file)}: ${problem}`));
  if (failures.length > 0) {
    throw new InputError([...failures, 'A fixture fails, so nothing is deployed. "tocsin test" runs them.'].join('\n'));
  }
}
