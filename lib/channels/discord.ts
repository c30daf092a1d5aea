import * as z from 'zod';
import type { SecretRef } from '../domain/config.ts';
import { MINUTE, SECOND } from '../domain/time.ts';
import type { HttpReply } from '../io/http.ts';
import { secretRef } from '../io/settings.ts';
import { type ChannelTools, defineChannel, type Outcome } from './channel.ts';
import { digestOf, type Layout } from './digest.ts';
import { diagnoseChatUrl, readSetting } from './endpoint.ts';
import { fieldsOf, fromSeconds, post, type Reading } from './post.ts';
import { type Format, fit, takeWithin } from './text.ts';
import { type Frame, LOOKS, noticeOf } from './wording.ts';

const DISCORD: Format = { escape: (text) => text.replace(/[\\*_~`|<>[\]#@]/g, '\\$&') };
const TITLE_LIMIT = 256;
const FOOTER_LIMIT = 256;
const DESCRIPTION_LIMIT = 4096;
const EMBED_LIMIT = 6000;
const FIELDS = 25;

/** Faults of the URL or the channel, though some come as a 400. */
const BAD_DESTINATION = new Map([
  [10003, 'unknown channel'],
  [10015, 'unknown webhook'],
  [50027, 'invalid webhook token'],
  [50083, 'the thread is archived'],
  [160005, 'the thread is locked'],
  [220001, 'a forum channel needs thread_id in the URL'],
]);

const SERVICE = {
  what: 'the URL of a webhook, https://discord.com/api/webhooks/…',
  host: /(^|\.)discord(app)?\.com$/,
  form: /^https:\/\/[^/]+\/api\/(v\d+\/)?webhooks\/\d+\/[\w-]+(\?|$)/,
};

interface Field {
  name: string;
  value: string;
  inline: boolean;
}

const lineSize = (line: string): number => line.length + 1;

const DIGEST: Layout<string> = {
  heading: (text) => `**${text}**`,
  line: ({ text, id, url }) => `${fit(text, 600, DISCORD)} ${url ? `[${id}](${url})` : fit(id, 100, DISCORD)}`,
  size: lineSize,
  limit: 3700,
};

function read(reply: HttpReply): Reading {
  const { status, headers } = reply;
  const { id, code, retry_after } = fieldsOf(reply);
  const broken = BAD_DESTINATION.get(Number(code));
  const spent = headers['x-ratelimit-remaining'] === '0';
  const pause = fromSeconds(retry_after) ?? (spent ? fromSeconds(headers['x-ratelimit-reset-after']) : undefined);
  return {
    code: broken,
    badMessage: status === 400 && !broken,
    // Discord restricts a sender that keeps calling a webhook that is gone.
    wait: status === 404 ? 5 * MINUTE : pause,
    receipt: typeof id === 'string' && /^\d{1,20}$/.test(id) ? id : undefined,
  };
}

/** Without `wait`, Discord answers with success before it knows whether the message was saved. */
function waiting(address: string): string {
  if (!URL.canParse(address)) return address;
  const url = new URL(address);
  url.searchParams.set('wait', 'true');
  return url.href;
}

async function deliver(
  frame: Frame,
  lines: string[],
  fields: Field[],
  url: SecretRef,
  tools: ChannelTools,
): Promise<Outcome> {
  const { icon, color } = LOOKS[frame.tone];
  const text = lines.join('\n');
  const links = frame.links.map((link) => `[${link.name}](${link.url})`);
  const linksThatFit = takeWithin(links, DESCRIPTION_LIMIT - text.length, (link) => link.length + ' · '.length);
  const description = `${text}\n${linksThatFit.join(' · ')}`;
  const room = EMBED_LIMIT - TITLE_LIMIT - FOOTER_LIMIT - description.length;
  const embed = {
    title: fit(`${icon} ${frame.headline}`, TITLE_LIMIT, DISCORD),
    color: Number.parseInt(color.slice(1), 16),
    description,
    fields: takeWithin(fields.slice(0, FIELDS), room, ({ name, value }) => name.length + value.length),
    footer: { text: fit(frame.footer, FOOTER_LIMIT) },
  };
  const body = JSON.stringify({ embeds: [embed], allowed_mentions: { parse: [] } });
  return post({ url: waiting(await readSetting(url, tools)), body, read }, tools);
}

export const discord = defineChannel({
  type: 'discord',
  schema: z.strictObject({ url: secretRef.describe('The URL of a webhook, with `?thread_id=` for a thread or forum') }),
  interval: 2 * SECOND,

  send(message, { url }, tools) {
    const notice = noticeOf(message);
    const lines = [fit(notice.summary, 1500, DISCORD), ...notice.notes.map((note) => fit(note, 300, DISCORD))];
    const fields = notice.facts.map(({ name, value }) => ({
      name,
      value: fit(value, 1024, DISCORD),
      inline: value.length <= 30,
    }));
    return deliver(notice, lines, fields, url, tools);
  },

  sendDigest(messages, { url }, tools) {
    const digest = digestOf(messages, DIGEST);
    return deliver(digest, digest.rows, [], url, tools);
  },

  diagnose: ({ url }, tools) => diagnoseChatUrl(url, SERVICE, tools),
});
