import type { Channel } from './channel.ts';
import { webhook } from './webhook.ts';

export const CHANNELS: Channel[] = [webhook];
