// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a grant's placeholders are filled in by the stack
import type { MessageHeader } from '@aws-sdk/client-sesv2';
import * as z from 'zod';
import { messageOf } from '../domain/errors.ts';
import { MINUTE, SECOND } from '../domain/time.ts';
import { accepted, CLIENT_OPTIONS, failed, isNotFound, perDestination } from './aws.ts';
import { type ChannelTools, defineChannel, type Outcome } from './channel.ts';
import { digestMailOf, type Mail, mailOf } from './email-body.ts';

const ADDRESS = /[\w.!#$%&'+/=^`{|}~-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+/.source;

const mailbox = z
  .string()
  .regex(
    new RegExp(`^(${ADDRESS}|([\\w .'-]*|"[ !#-[\\]-~]*" *)<${ADDRESS}>)$`),
    'must be one address in ASCII, like ops@example.com or Ops <ops@example.com>',
  );

const schema = z.strictObject({
  from: mailbox.describe('The sender. SES must have verified the address or its domain'),
  to: z.union([mailbox, z.array(mailbox).min(1).max(50)]).describe('One recipient, or a list of up to 50'),
  region: z
    .string()
    .regex(/^[a-z]+(-[a-z]+)+-\d+$/, 'must be an AWS region, like eu-west-1')
    .optional()
    .describe("The SES region; by default the deployment's own"),
});
type Settings = z.infer<typeof schema>;

const connect = perDestination(async ({ region }: Settings) => {
  const sdk = await import('@aws-sdk/client-sesv2');
  return { sdk, client: new sdk.SESv2Client({ ...CLIENT_OPTIONS, region }) };
});

function addressOf(mailbox: string): string {
  return mailbox.replace(/^.*<|>$/g, '');
}

function domainOf(mailbox: string): string {
  return addressOf(mailbox).replace(/^.*@/, '').toLowerCase();
}

/** The SES identities that can vouch for an address: itself, its domain and each domain above that. */
function identitiesOf(mailbox: string): string[] {
  const labels = domainOf(mailbox).split('.');
  return [addressOf(mailbox), ...labels.slice(0, -1).map((_, index) => labels.slice(index).join('.'))];
}

/** SES refuses an unverified sender with the same errors as a bad message, so nothing counts as rejected. */
async function deliver(
  mail: Mail,
  headers: MessageHeader[],
  settings: Settings,
  tools: ChannelTools,
): Promise<Outcome> {
  const { sdk, client } = await connect(settings);
  const content = (text: string): { Data: string; Charset: string } => ({ Data: text, Charset: 'UTF-8' });
  const send = new sdk.SendEmailCommand({
    FromEmailAddress: settings.from,
    Destination: { ToAddresses: [settings.to].flat() },
    Content: {
      Simple: {
        Subject: content(mail.subject),
        Body: { Text: content(mail.text), Html: content(mail.html) },
        // Keeps out-of-office replies from coming back.
        Headers: [{ Name: 'Auto-Submitted', Value: 'auto-generated' }, ...headers],
      },
    },
  });
  return client.send(send, { abortSignal: tools.signal }).then(accepted, (error) => {
    const outcome = failed(error, tools);
    if (!/daily message quota/i.test(messageOf(error))) return outcome;
    return { ...outcome, error: `${outcome.error}: the daily quota is used up`, retryAfter: 10 * MINUTE };
  });
}

async function isVerified(mailbox: string, settings: Settings, tools: ChannelTools): Promise<boolean> {
  const { sdk, client } = await connect(settings);
  for (const identity of identitiesOf(mailbox)) {
    try {
      const read = new sdk.GetEmailIdentityCommand({ EmailIdentity: identity });
      if ((await client.send(read, { abortSignal: tools.signal })).VerifiedForSendingStatus) return true;
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }
  return false;
}

async function* problemsOf(settings: Settings, tools: ChannelTools): AsyncGenerator<string> {
  const { sdk, client } = await connect(settings);
  if (!(await isVerified(settings.from, settings, tools))) {
    yield `from: SES has not verified ${addressOf(settings.from)} in this region; verify the address or its domain`;
  }
  const account = await client.send(new sdk.GetAccountCommand({}), { abortSignal: tools.signal });
  if (account.SendingEnabled === false) yield "SES has paused this account's sending; see its account dashboard";
  if (account.ProductionAccessEnabled) return;
  for (const recipient of [settings.to].flat()) {
    if (await isVerified(recipient, settings, tools)) continue;
    yield `to: SES is in its sandbox and has not verified ${addressOf(recipient)}; verify it, or request production access`;
  }
}

export const email = defineChannel({
  type: 'email',
  schema,
  // The rate of the sandbox, which every account starts in.
  interval: SECOND,

  grants({ from, to, region = '${region}' }) {
    const prefix = `arn:\${partition}:ses:${region}:\${account}`;
    // In the sandbox, SES also authorizes a send against each recipient's identity.
    const identities = [...new Set([from, to].flat().flatMap(identitiesOf))].map(
      (name) => `${prefix}:identity/${name}`,
    );
    return [
      // An identity's default configuration set is authorized too, and its name is not known here.
      { actions: ['ses:SendEmail'], resources: [...identities, `${prefix}:configuration-set/*`] },
      { actions: ['ses:GetEmailIdentity'], resources: identities },
      { actions: ['ses:GetAccount'], resources: ['*'] },
    ];
  },

  send(message, settings, tools) {
    // SES overwrites Message-ID, so every mail of an incident answers the same made-up one.
    const thread = `<${message.data.incident.id}@${domainOf(settings.from)}>`;
    const headers = ['References', 'In-Reply-To'].map((name) => ({ Name: name, Value: thread }));
    return deliver(mailOf(message), headers, settings, tools);
  },

  sendDigest: (messages, settings, tools) => deliver(digestMailOf(messages), [], settings, tools),

  async diagnose(settings, tools) {
    const problems: string[] = [];
    try {
      for await (const problem of problemsOf(settings, tools)) problems.push(problem);
    } catch (error) {
      problems.push(`cannot ask SES: ${failed(error, tools).error}; check the credentials and the region`);
    }
    return problems;
  },
});
