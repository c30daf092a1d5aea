import type { Payload } from '../domain/payload.ts';
import { digestOf, type Layout } from './digest.ts';
import { BYTES, escapeEntities, fit } from './text.ts';
import { type Fact, type Frame, LOOKS, labelsText, nameOf, noticeOf } from './wording.ts';

export interface Mail {
  subject: string;
  text: string;
  html: string;
}

/** One piece of the body, in both forms. */
type Part = Omit<Mail, 'subject'>;

const URL_LIMIT = 8000;
const MUTED = 'color:#5f6368';

/** Anything but plain ASCII is encoded as in RFC 2047, and so is text that would itself be read as encoded. */
function encodeSubject(subject: string): string {
  if (/^[ -~]*$/.test(subject) && !subject.includes('=?')) return subject;
  // Eleven characters are at most 44 bytes, which keeps each word within its limit of 75.
  const words = subject.match(/.{1,11}/gu) ?? [];
  return words.map((word) => `=?UTF-8?B?${Buffer.from(word).toString('base64')}?=`).join(' ');
}

function anchor(name: string, url: string): string {
  return `<a href="${escapeEntities(url)}" style="color:#1a56b0">${escapeEntities(name)}</a>`;
}

function paragraph(text: string, style = ''): Part {
  return { text: `${text}\n`, html: `<p style="margin:12px 0;${style}">${escapeEntities(text)}</p>` };
}

function table(facts: Fact[]): Part {
  const shown = facts.map(({ name, value }) => ({ name, value: fit(value, 4000) }));
  const rows = shown.map(
    ({ name, value }) =>
      `<tr><th scope="row" style="padding:3px 16px 3px 0;text-align:left;vertical-align:top;font-weight:400;white-space:nowrap;${MUTED}">${name}</th>` +
      `<td style="padding:3px 0">${escapeEntities(value)}</td></tr>`,
  );
  return {
    text: shown.map(({ name, value }) => `${name}: ${value}\n`).join(''),
    html: `<table style="border-collapse:collapse;font-size:14px">\n${rows.join('\n')}\n</table>`,
  };
}

const DIGEST: Layout<Part> = {
  heading: (text) => ({ text: `\n${text}`, html: `<h2 style="margin:16px 0 4px;font-size:16px">${text}</h2>` }),
  line: ({ text, id, url }) => ({
    text: `- ${text} ${url ?? id}`,
    html: `<p style="margin:4px 0">${escapeEntities(text)} ${url ? anchor(id, url) : escapeEntities(id)}</p>`,
  }),
  size: ({ html }) => Buffer.byteLength(html),
  // Gmail hides whatever follows the first 102 KB, and the link to the overview comes last.
  limit: 80_000,
};

function compose(subject: string, frame: Frame, parts: Part[]): Mail {
  const { color } = LOOKS[frame.tone];
  const headline = fit(frame.headline, 400);
  const links = frame.links.filter(({ url }) => url.length <= URL_LIMIT);
  const body = [
    {
      text: `${headline}\n`,
      html: `<h1 style="margin:0;font-size:19px;color:${color}">${escapeEntities(headline)}</h1>`,
    },
    ...parts,
    {
      text: `\n${links.map(({ name, url }) => `${name}: ${url}\n`).join('')}`,
      html: `<p style="margin:16px 0 0">${links.map(({ name, url }) => anchor(name, url)).join(' · ')}</p>`,
    },
    paragraph(frame.footer, `font-size:13px;${MUTED}`),
  ];
  return {
    subject: encodeSubject(subject),
    text: body.map(({ text }) => text).join('\n'),
    html: `<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Tocsin</title></head>
<body style="margin:0;padding:16px;background:#fff;color:#202124;font:15px/1.45 system-ui,sans-serif">
<div style="max-width:680px;padding:4px 0 0 16px;border-left:4px solid ${color};word-break:break-word">
${body.map(({ html }) => html).join('\n')}
</div>
</body>
</html>`,
  };
}

export function mailOf(message: Payload): Mail {
  const { incident, deployment, test } = message.data;
  const notice = noticeOf(message);
  const labels = labelsText(incident.labels);
  // Mail clients start a new thread when the subject changes, so the state is the body's first line instead.
  const about = `${test ? '[Test] ' : ''}[${deployment}] ${nameOf(incident)}${labels && ` (${labels})`}`;
  return compose(`${fit(about, 160, BYTES)} - ${fit(incident.id, 60)}`, notice, [
    paragraph(fit(notice.summary, 8000)),
    ...notice.notes.map((note) => paragraph(note, 'font-weight:600')),
    table(notice.facts),
  ]);
}

export function digestMailOf(messages: Payload[]): Mail {
  const digest = digestOf(messages, DIGEST);
  return compose(fit(`[${messages[0]?.data.deployment}] ${digest.headline}`, 200, BYTES), digest, digest.rows);
}
