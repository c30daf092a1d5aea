import assert from 'node:assert/strict';
import { Webhook } from 'standardwebhooks';

/**
 * Each service's documented contract. `accept` throws on a request that the service would refuse, or in which text
 * has become markup, and returns what a reader would see. Replies are `[status, body, headers]`.
 */

export const CANARY = 'canary-7f3a';
export const ROUTING_KEY = CANARY.padEnd(32, '0');
export const signingKey = (fill) => `whsec_${Buffer.alloc(32, fill).toString('base64')}`;

function within(text, limit) {
  assert.ok(text.length >= 1 && text.length <= limit, `${text.length} characters where ${limit} fit`);
  assert.ok(text.isWellFormed(), 'a split surrogate pair');
  return text;
}

function link(url) {
  assert.match(url, /^https?:\/\/[^\s<>"]+$/);
  return url;
}

function decodeEntities(text) {
  assert.doesNotMatch(text, /[<>]|&(?!(amp|lt|gt);)/);
  return text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
}

function slackText({ type, text, verbatim }, limit) {
  within(text, limit);
  if (type === 'plain_text') return decodeEntities(text);
  assert.ok(verbatim, 'Slack would look for mentions');
  const [, url, label] = /^<([^|]+)\|([^|]+)>$/.exec(text) ?? [];
  if (url) return `${decodeEntities(label)} ${link(decodeEntities(url))}`;
  assert.match(text, /^\*[\w ,():]+\*$/);
  return text;
}

function slackBlock({ type, text, fields = [], elements = [] }) {
  assert.ok(fields.length <= 10 && elements.length <= 10);
  assert.ok(text || fields.length > 0 || elements.length > 0, 'an empty block');
  return [
    text && slackText(text, type === 'header' ? 150 : 3000),
    ...fields.map((field) => slackText(field, 2000)),
    ...elements.map((element) => slackText(element, 3000)),
  ].join('\n');
}

function discordText(text, limit) {
  const token = /\\(.)|(?<=^|\n)\*\*([\w ,():]+)\*\*|\[(\w+)\]\(([^)]+)\)|[\\*_~`|<>[\]@]/g;
  return within(text, limit).replace(token, (found, escaped, bold, label, url) => {
    assert.ok(escaped || bold || label, `a bare ${found}`);
    return escaped ?? bold ?? `${label} ${link(url)}`;
  });
}

export function decodeSubject(subject) {
  assert.match(subject, /^[ -~]{1,988}$/);
  return subject.replace(/=\?UTF-8\?B\?([^?]{1,63})\?= ?/g, (_, word) =>
    new TextDecoder('utf-8', { fatal: true }).decode(Buffer.from(word, 'base64')),
  );
}

const secretUrl = () => ({ url: { secret: 'url' } });
const sesError = (status, name, text) => [status, JSON.stringify({ message: text }), { 'x-amzn-errortype': name }];
const snsError = (status, code, text) => [
  status,
  `<ErrorResponse><Error><Type>Sender</Type><Code>${code}</Code><Message>${text}</Message></Error></ErrorResponse>`,
];

export const CONTRACTS = {
  webhook: {
    settings: secretUrl,
    success: [204],
    hopeless: [[410]],
    mendable: [[400], [413], [422]],
    accept({ body, headers }) {
      new Webhook(signingKey(1)).verify(body, headers);
      return body;
    },
  },

  slack: {
    settings: secretUrl,
    success: [200, 'ok'],
    hopeless: [
      [400, 'invalid_blocks'],
      [400, 'invalid_payload'],
      [410, 'channel_is_archived'],
    ],
    mendable: [
      [400, 'user_not_found'],
      [404, 'no_service'],
      [400, '<html>from a proxy</html>'],
    ],
    accept({ body }) {
      const { text, mrkdwn, blocks } = JSON.parse(body);
      assert.equal(mrkdwn, false);
      assert.ok(blocks.length <= 50);
      decodeEntities(within(text, 4000));
      return blocks.map(slackBlock).join('\n');
    },
  },

  teams: {
    settings: secretUrl,
    success: [202],
    hopeless: [[410]],
    mendable: [[400, '{"error":{"code":"WorkflowTriggerIsNotEnabled"}}']],
    accept({ body }) {
      assert.ok(Buffer.byteLength(body) <= 28_000);
      const { type, attachments } = JSON.parse(body);
      const [{ contentType, content }] = attachments;
      assert.deepEqual(
        [type, contentType, content.type],
        ['message', 'application/vnd.microsoft.card.adaptive', 'AdaptiveCard'],
      );
      const run = ({ type, text, color, selectAction }) => {
        assert.equal(type, 'TextRun');
        assert.doesNotMatch(text, /\{\{/);
        const shown = within(text, 28_000).replaceAll('\u200b', '');
        return `${shown}${selectAction ? ` ${link(selectAction.url)}` : ''}${color === 'good' ? ' (green)' : ''}`;
      };
      const rows = content.body.map(({ inlines }) => inlines.map(run).join(''));
      return [...rows, ...content.actions.map(({ url }) => link(url))].join('\n');
    },
  },

  discord: {
    settings: secretUrl,
    success: [200, '{"id":"1234567890"}'],
    hopeless: [[400, '{"code":50035}'], [410]],
    mendable: [
      [400, '{"code":220001}'],
      [404, '{"code":10015}'],
    ],
    accept({ url, body }) {
      assert.match(url, /[?&]wait=true/);
      const { embeds, allowed_mentions } = JSON.parse(body);
      assert.deepEqual(allowed_mentions, { parse: [] });
      const [{ title, description, fields, footer }] = embeds;
      assert.ok(fields.length <= 25);
      within([title, description, footer.text, ...fields.map(({ name, value }) => name + value)].join(''), 6000);
      return [
        discordText(title, 256),
        discordText(description, 4096),
        ...fields.map(({ name, value }) => `${within(name, 256)}: ${discordText(value, 1024)}`),
        within(footer.text, 2048),
      ].join('\n');
    },
  },

  email: {
    settings: () => ({ from: 'Tocsin <tocsin@alerts.example.com>', to: 'ops@example.org' }),
    success: [200, '{"MessageId":"m-1"}'],
    hopeless: [],
    mendable: [
      sesError(400, 'MessageRejected', 'Email address is not verified.'),
      sesError(400, 'SendingPausedException', 'Paused.'),
      sesError(400, CANARY, CANARY),
      [200, '{}'],
    ],
    accept({ url, body }) {
      assert.equal(url, '/v2/email/outbound-emails');
      const { Subject, Body, Headers } = JSON.parse(body).Content.Simple;
      assert.doesNotMatch(decodeSubject(Subject.Data), /[\r\n]/);
      for (const { Name, Value } of Headers) assert.match(Name + Value, /^[ -~]{1,996}$/);
      const ownTag = /<\/?(!doctype|html|head|meta|title|body|div|h1|h2|p|table|tr|th|td)( [^<>]*)?>/g;
      const html = within(Body.Html.Data, 102_000)
        .replace(/<a href="([^"]*)" style="[^"]*">(\w+)<\/a>/g, (_, href, label) => `${label} ${link(href)}`)
        .replace(ownTag, '');
      return `${within(Body.Text.Data, 200_000)}\n${decodeEntities(html)}`;
    },
  },

  sns: {
    settings: () => ({ topic_arn: 'arn:aws:sns:eu-west-1:123456789012:alerts' }),
    success: [200, '<PublishResponse><PublishResult><MessageId>m-1</MessageId></PublishResult></PublishResponse>'],
    hopeless: [snsError(400, 'InvalidParameter', 'Invalid parameter: Message too long')],
    mendable: [
      snsError(400, 'InvalidParameter', 'Invalid parameter: TopicArn'),
      snsError(400, 'KMSDisabled', 'Disabled.'),
      snsError(400, CANARY, CANARY),
    ],
    accept({ body }) {
      const form = new URLSearchParams(body);
      assert.equal(form.get('Action'), 'Publish');
      assert.doesNotMatch(within(form.get('Subject'), 99), /\p{Cc}/u);
      assert.ok(Buffer.byteLength(form.get('Message')) <= 262_144);
      return `${form.get('Subject')}\n${form.get('Message')}`;
    },
  },

  pagerduty: {
    settings: (url) => ({ routing_key: { secret: 'routing-key' }, url }),
    success: [202, '{"status":"success"}'],
    hopeless: [[400, '{"status":"invalid event","errors":["\'payload.summary\' is missing or blank"]}'], [410]],
    mendable: [[400, 'Invalid routing key']],
    accept({ body }) {
      assert.ok(Buffer.byteLength(body) <= 512_000);
      const { routing_key, event_action, dedup_key, payload, links } = JSON.parse(body);
      assert.equal(routing_key, ROUTING_KEY);
      assert.match(event_action, /^(trigger|resolve)$/);
      assert.match(payload.severity, /^(critical|error|warning|info)$/);
      within(payload.source, 255);
      return [
        within(payload.summary, 1024),
        within(dedup_key, 255),
        ...Object.values(payload.custom_details).map((value) => within(value, 512_000)),
        ...links.map(({ href }) => link(href)),
      ].join('\n');
    },
  },

  alertmanager: {
    settings: secretUrl,
    success: [200],
    hopeless: [[410]],
    mendable: [[400]],
    accept({ body }) {
      const { version, status, groupLabels, commonLabels, commonAnnotations, alerts } = JSON.parse(body);
      assert.equal(version, '4');
      assert.match(status, /^(firing|resolved)$/);
      for (const { labels, annotations, fingerprint, startsAt, endsAt, generatorURL } of alerts) {
        assert.deepEqual({ ...labels, ...groupLabels, ...commonLabels }, labels);
        assert.ok(Object.values({ ...labels, ...annotations }).every((value) => typeof value === 'string'));
        assert.match(fingerprint, /^[0-9a-f]{16}$/);
        assert.equal(Date.parse(endsAt) >= Date.parse(startsAt), status === 'resolved');
        link(generatorURL);
      }
      return [...Object.values(commonAnnotations), groupLabels.tocsin_incident].join('\n');
    },
  },
};
