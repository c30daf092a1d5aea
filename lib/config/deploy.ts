import type { Config } from '../domain/config.ts';
import { formatDuration, MINUTE } from '../domain/time.ts';

/** What `serve` accepts but AWS cannot run. */
export function deployProblems(config: Config): string[] {
  const timed = [
    ...Object.values(config.rules).flatMap(({ name, every, candidate }) => [
      { path: `rules.${name}`, every },
      ...(candidate && candidate.every !== every ? [{ path: `rules.${name}.candidate`, every: candidate.every }] : []),
    ]),
    ...Object.values(config.feeds).map(({ name, every }) => ({ path: `feeds.${name}`, every })),
  ];
  const tooOften = timed
    .filter(({ every }) => every < MINUTE)
    .map(
      ({ path, every }) =>
        `${path}.every: is ${formatDuration(every)}, but AWS ticks once a minute; set it to 1m or more`,
    );
  if (config.aws) return tooOften;
  return [
    'aws: is needed to deploy; add it with watched_accounts, the accounts that Tocsin must stay out of',
    ...tooOften,
  ];
}
