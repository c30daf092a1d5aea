import * as z from 'zod';
import type { Feed } from '../domain/config.ts';
import { MINUTE } from '../domain/time.ts';
import { secretRef, urlOrSecret } from '../io/settings.ts';
import { alertingShape, fingerprint, resolveAlerting, type Scope } from './alerting.ts';
import { need, readFields } from './read.ts';
import type { Setting } from './setting.ts';
import { count, duration, period } from './values.ts';

export const feedSchema = z
  .strictObject({
    url: urlOrSecret.describe('The incident API to poll.'),
    bearer: secretRef.describe('The token to send. Default: none.'),
    every: period.describe('The time between polls; at least 1m on AWS. Default 1m.'),
    overlap: duration.describe('How far each poll reaches back before the last. Default 5m.'),
    error_after: count.describe('Open an incident after this many failed polls in a row. Default 3.'),
    ...alertingShape,
  })
  .partial();

export function resolveFeed(name: string, setting: Setting, scope: Scope): Feed {
  const fields = readFields(feedSchema, setting);
  need(feedSchema, setting, 'url');
  const deciding = {
    url: fields.url ?? '',
    every: fields.every ?? MINUTE,
    overlap: fields.overlap ?? 5 * MINUTE,
    errorAfter: fields.error_after ?? 3,
  };
  return {
    ...resolveAlerting(name, fields, setting, scope),
    hash: fingerprint(deciding),
    ...deciding,
    bearer: fields.bearer,
  };
}
