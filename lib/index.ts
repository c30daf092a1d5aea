export { TocsinReadRole, type TocsinReadRoleProps } from './cdk/read-role.ts';
export { Tocsin, type TocsinProps } from './cdk/tocsin.ts';
export type { Channel, ChannelTools, Outcome } from './channels/channel.ts';
export type { Plugin } from './config/adapters.ts';
export type { ConfigInput } from './config/load.ts';
export type { SecretRef } from './domain/config.ts';
export type { Payload } from './domain/payload.ts';
export type { Grant } from './io/aws.ts';
export type { Provider, ProviderTools, ReadRequest, Reply, Series, Source } from './providers/provider.ts';
