import type { Grant } from '../io/aws.ts';
import { secretsOf } from '../runtime/secrets.ts';
import type { Release } from './release.ts';

export type HandlerName = 'observer' | 'sender' | 'api';

export interface Access extends Grant {
  conditions?: Record<string, Record<string, string | string[]>>;
}

/** What a handler may do beyond the table and its log. Resources hold the placeholders of a `Grant`. */
export function accessOf(handler: HandlerName, { config, adapters }: Release): Access[] {
  const parameter = (path: string): string =>
    `arn:\${partition}:ssm:\${region}:\${account}:parameter/tocsin/${config.name}/${path}`;
  const providers = Object.values(config.providers);
  const destinations = Object.values(config.destinations);

  const used = secretsOf(config);
  const { parameters, secrets, grants } = {
    observer: {
      parameters: ['keys'],
      secrets: used.observer,
      grants: providers.flatMap(({ type, settings }) => adapters.providers.get(type)?.grants?.(settings) ?? []),
    },
    sender: {
      parameters: ['keys', 'notifications'],
      secrets: used.sender,
      grants: destinations.flatMap(({ type, settings }) => adapters.channels.get(type)?.grants?.(settings) ?? []),
    },
    api: { parameters: ['keys', 'notifications'], secrets: [], grants: [] },
  }[handler];

  const named = secrets.filter((secret) => !secret.startsWith('arn:')).map((secret) => `secrets/${secret}`);
  return [
    { actions: ['ssm:GetParameter'], resources: [...parameters, ...named].map(parameter) },
    // Whichever handler first needs the keys generates them. None may replace them.
    {
      actions: ['ssm:PutParameter'],
      resources: [parameter('keys')],
      conditions: { StringNotEquals: { 'ssm:Overwrite': 'true' } },
    },
    ...secretsManagerAccess(secrets.filter((secret) => secret.startsWith('arn:'))),
    ...grants,
  ];
}

function secretsManagerAccess(arns: string[]): Access[] {
  if (arns.length === 0) return [];
  return [
    // A secret's full ARN ends in six random characters, which people often leave out.
    { actions: ['secretsmanager:GetSecretValue'], resources: arns.flatMap((arn) => [arn, `${arn}-??????`]) },
    // A secret from another account always has a key of its owner's, whose ARN is not known here.
    {
      actions: ['kms:Decrypt'],
      resources: ['*'],
      conditions: { StringLike: { 'kms:ViaService': 'secretsmanager.*' } },
    },
  ];
}
