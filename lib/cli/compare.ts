import type { Command } from 'commander';
import { InputError } from '../domain/errors.ts';
import type { Api } from '../remote/reads.ts';
import { compare } from '../replay/compare.ts';
import { addReadOptions, periodOf, type ReadOptions } from './options.ts';
import { printJson } from './output.ts';
import { jsonOf, printComparison } from './reports/compare.ts';
import { connect, connectTo } from './target.ts';

interface Options extends ReadOptions {
  since: string;
  until?: string;
  against?: string;
  strict?: boolean;
}

const EXAMPLES = `
It compares the incidents that each side recorded as it ran, and reads no provider.
--against takes a data folder, the configuration file of a stack on AWS, or a URL with TOCSIN_AGAINST_TOKEN set.

Examples:
  tocsin compare
  tocsin compare slow-deliveries --since 24h --aws
  tocsin compare --against .tocsin-next --strict
  tocsin compare --aws --against next.yaml`;

export function define(command: Command): void {
  addReadOptions(command, EXAMPLES)
    .argument('[rule]', 'only this rule')
    .option('--since <when>', 'how far back, like 24h, or a time', '7d')
    .option('--until <when>', 'a time, or how long ago (default: now)')
    .option('--against <deployment>', "compare with another deployment's rules, not with candidates")
    .option('--strict', 'exit with 1 unless every rule was compared and agreed')
    .action(async (rule: string | undefined, options: Options) => {
      const other = options.against === undefined ? undefined : await connectOther(options.against, options);
      const report = await compare(await connect(options), other, (now) => periodOf(options, now), rule);
      if (options.json) printJson(jsonOf(report));
      else printComparison(report);
      if (options.strict && !report.agreed) process.exitCode = 1;
    });
}

async function connectOther(against: string, { config }: Options): Promise<Api> {
  if (/^https?:\/\//i.test(against)) {
    const token = process.env.TOCSIN_AGAINST_TOKEN;
    if (!token) throw new InputError('set TOCSIN_AGAINST_TOKEN to the read token that "tocsin keys" prints there');
    return connectTo({ url: against, token });
  }
  return connect(/\.(ya?ml|json)$/i.test(against) ? { config: against, aws: true } : { config, data: against });
}
