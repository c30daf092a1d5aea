import { alertmanager } from './alertmanager.ts';
import type { Channel } from './channel.ts';
import { discord } from './discord.ts';
import { email } from './email.ts';
import { pagerduty } from './pagerduty.ts';
import { slack } from './slack.ts';
import { sns } from './sns.ts';
import { teams } from './teams.ts';
import { webhook } from './webhook.ts';

export const CHANNELS: Channel[] = [webhook, slack, teams, discord, email, sns, pagerduty, alertmanager];
