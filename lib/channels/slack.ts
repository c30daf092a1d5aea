import * as z from 'zod';
import type { SecretRef } from '../domain/config.ts';
import { SECOND } from '../domain/time.ts';
import type { HttpReply } from '../io/http.ts';
import { secretRef } from '../io/settings.ts';
import { type ChannelTools, defineChannel, type Outcome } from './channel.ts';
import { digestOf, type Layout } from './digest.ts';
import { diagnoseChatUrl, readSetting } from './endpoint.ts';
import { post, type Reading } from './post.ts';
import { escapeEntities, type Format, fit } from './text.ts';
import { type Frame, type Link, LOOKS, noticeOf } from './wording.ts';

const SLACK: Format = { escape: escapeEntities };
const FIELDS_PER_SECTION = 10;
const TEXT_LIMIT = 3000;

const BAD_MESSAGE = ['invalid_payload', 'invalid_blocks', 'no_text', 'too_many_attachments'];
const CODES = [
  ...BAD_MESSAGE,
  'action_prohibited',
  'channel_is_archived',
  'channel_not_found',
  'invalid_token',
  'no_active_hooks',
  'no_service',
  'no_team',
  'posting_to_general_channel_denied',
  'rollup_error',
  'team_disabled',
  'user_not_found',
];

const SERVICE = {
  what: 'the URL of an incoming webhook, https://hooks.slack.com/services/…',
  host: /(^|\.)slack\.com$/,
  form: /^https:\/\/hooks\.slack\.com\/services\/\w+\/\w+\/\w+$/,
};

/** Slack has no escape for `*`, `_` or backticks, so users' text goes only where it reads no markup. */
function plain(text: string, limit: number): object {
  return { type: 'plain_text', text: fit(text, limit, SLACK), emoji: false };
}

function markup(text: string): object {
  return { type: 'mrkdwn', text, verbatim: true };
}

/** A URL that is too long is left out, as a cut one would lead somewhere else. */
function linkElements(links: Link[]): object[] {
  return links
    .map(({ name, url }) => `<${escapeEntities(url)}|${escapeEntities(name)}>`)
    .filter((text) => text.length <= TEXT_LIMIT)
    .map(markup);
}

const DIGEST: Layout<object> = {
  heading: (text) => ({ type: 'section', text: markup(`*${text}*`) }),
  line: ({ text, id, url }) => ({
    type: 'context',
    elements: [plain(text, 1000), ...(url ? linkElements([{ name: id, url }]) : [plain(id, 100)])],
  }),
  // No row counts for less than 300, which keeps a message under Slack's 50 blocks.
  size: (row) => Math.max(JSON.stringify(row).length, 300),
  limit: 12_000,
};

function read({ status, text }: HttpReply): Reading {
  const code = CODES.find((known) => known === text.trim());
  return { code, badMessage: status === 400 && BAD_MESSAGE.includes(code ?? '') };
}

async function deliver(
  frame: Frame,
  preview: string,
  blocks: object[],
  url: SecretRef,
  tools: ChannelTools,
): Promise<Outcome> {
  const title = `${LOOKS[frame.tone].icon} ${frame.headline}`;
  const body = JSON.stringify({
    text: `${fit(title, 150, SLACK)}\n${fit(preview, 300, SLACK)}`,
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: 'header', text: plain(title, 150) },
      ...blocks,
      { type: 'context', elements: [...linkElements(frame.links), plain(frame.footer, 300)] },
    ],
  });
  return post({ url: await readSetting(url, tools), body, read }, tools);
}

export const slack = defineChannel({
  type: 'slack',
  schema: z.strictObject({ url: secretRef.describe('The URL of an incoming webhook') }),
  interval: SECOND,

  send(message, { url }, tools) {
    const notice = noticeOf(message);
    const blocks: object[] = [notice.summary, ...notice.notes].map((text) => ({
      type: 'section',
      text: plain(text, TEXT_LIMIT),
    }));
    const fields = notice.facts.map(({ name, value }) => plain(`${name}: ${value}`, 1000));
    while (fields.length > 0) blocks.push({ type: 'section', fields: fields.splice(0, FIELDS_PER_SECTION) });
    return deliver(notice, notice.summary, blocks, url, tools);
  },

  sendDigest(messages, { url }, tools) {
    const digest = digestOf(messages, DIGEST);
    return deliver(digest, digest.footer, digest.rows, url, tools);
  },

  diagnose: ({ url }, tools) => diagnoseChatUrl(url, SERVICE, tools),
});
