import * as z from 'zod';
import type { SecretRef } from '../domain/config.ts';
import { SECOND } from '../domain/time.ts';
import { secretRef } from '../io/settings.ts';
import { type ChannelTools, defineChannel, type Outcome } from './channel.ts';
import { digestOf, type Layout } from './digest.ts';
import { diagnoseChatUrl, readSetting } from './endpoint.ts';
import { post } from './post.ts';
import { type Format, fit, takeWithin } from './text.ts';
import { type Frame, LOOKS, noticeOf, type Tone } from './wording.ts';

/** Teams takes about 28 KB. These two leave room for the headline, the footer and the card around them. */
const BODY_BYTES = 16_000;
const LINK_BYTES = 8000;

const COLORS: Record<Tone, string> = {
  critical: 'attention',
  warning: 'warning',
  closed: 'default',
  recovered: 'good',
};

const SERVICE = {
  what: 'the whole URL of a Workflows webhook, with its sig parameter',
  host: /\.(logic\.azure|powerplatform|office)\.com$/,
  form: /^https:\/\/.*[?&]sig=./,
};

const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** A card expands `{{DATE(…)}}` even in plain runs; a zero-width space keeps the braces apart. */
const TEAMS: Format = { size: (text) => jsonBytes(text.replaceAll('{', '{\u200b')) - '""'.length };

/** Unlike a TextBlock or a FactSet, a TextRun reads no Markdown. */
function run(text: string, limit: number, style: object = {}): object {
  return { type: 'TextRun', text: fit(text, limit, TEAMS).replace(/\{(?=\{)/g, '{\u200b'), ...style };
}

function paragraph(inlines: object[], spacing = 'small'): object {
  return { type: 'RichTextBlock', spacing, inlines };
}

const SPACE = { type: 'TextRun', text: ' ' };
const BOLD = { weight: 'bolder' };

const DIGEST: Layout<object> = {
  heading: (text) => paragraph([run(text, 200, BOLD)], 'medium'),
  line: ({ text, id, url }) => {
    const link = url ? { color: 'accent', selectAction: { type: 'Action.OpenUrl', url } } : {};
    return paragraph([run(text, 1000), SPACE, run(id, 100, link)]);
  },
  size: jsonBytes,
  limit: BODY_BYTES,
};

async function deliver(frame: Frame, rows: object[], url: SecretRef, tools: ChannelTools): Promise<Outcome> {
  const title = `${LOOKS[frame.tone].icon} ${frame.headline}`;
  const actions = frame.links.map((link) => ({ type: 'Action.OpenUrl', title: link.name, url: link.url }));
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.2',
    msteams: { width: 'Full' },
    body: [
      paragraph([run(title, 400, { ...BOLD, size: 'medium', color: COLORS[frame.tone] })]),
      ...rows,
      paragraph([run(frame.footer, 300, { isSubtle: true, size: 'small' })], 'medium'),
    ],
    actions: takeWithin(actions, LINK_BYTES, jsonBytes),
  };
  const body = JSON.stringify({
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  });
  return post({ url: await readSetting(url, tools), body }, tools);
}

export const teams = defineChannel({
  type: 'teams',
  schema: z.strictObject({ url: secretRef.describe('The URL of a Workflows webhook') }),
  interval: SECOND,

  send(message, { url }, tools) {
    const notice = noticeOf(message);
    const rows = [
      ...[notice.summary, ...notice.notes].map((text) => paragraph([run(text, 4000)])),
      ...notice.facts.map(({ name, value }) => paragraph([run(`${name}:`, 100, BOLD), SPACE, run(value, 1500)])),
    ];
    return deliver(notice, takeWithin(rows, BODY_BYTES, jsonBytes), url, tools);
  },

  sendDigest(messages, { url }, tools) {
    const digest = digestOf(messages, DIGEST);
    return deliver(digest, digest.rows, url, tools);
  },

  diagnose: ({ url }, tools) => diagnoseChatUrl(url, SERVICE, tools),
});
