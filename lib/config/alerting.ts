import * as z from 'zod';
import type { Alerting, Mode, Severity } from '../domain/config.ts';
import { digest } from '../domain/hash.ts';
import { LIMITS } from '../domain/limits.ts';
import type { Provider } from '../providers/provider.ts';
import { checkNames } from './read.ts';
import type { Setting } from './setting.ts';
import { labels, mode, names, period, severity, template } from './values.ts';
import { isMapping } from './yaml-values.ts';

/** What a rule, job or feed may refer to. A name is here even if its own settings are wrong. */
export interface Scope {
  mode: Mode;
  notify: string[];
  providers: Map<string, Provider | undefined>;
  /** Each destination's `min_severity`. */
  destinations: Map<string, Severity>;
  calendars: Map<string, string[]>;
}

export const alertingShape = {
  version: z
    .union([z.string().min(1), z.number()])
    .transform(String)
    .describe('Your name for this revision, shown in messages. Default 1.'),
  mode: mode.describe("`shadow` records incidents and notifies nobody. Default: the deployment's."),
  notify: names.describe('The destinations to tell. Default: the top-level `notify`.'),
  severity: severity.describe('The severity that an incident opens with. Default `warning`.'),
  labels: labels.describe('Fixed labels for its incidents, such as `team`.'),
  summary: template.describe('Your own sentence for messages, with placeholders like `{{ labels.region }}`.'),
  link: template.describe('A URL for messages to link to, with placeholders like `{{ window_end }}`.'),
  runbook: z.string().max(LIMITS.textLength).describe('The URL of what to do about it.'),
  remind_every: period.describe('Repeat the message this often until someone acknowledges it. Default: never.'),
};

type AlertingFields = Partial<z.output<z.ZodObject<typeof alertingShape>>> & {
  renamed_from?: string;
  critical?: { notify?: string[] };
};

export function unique<T>(items: T[] = []): T[] {
  return [...new Set(items)];
}

/** Six hex digits that do not depend on the order in which keys were written. */
export function fingerprint(value: unknown): string {
  return digest(sortKeys(value), 6);
}

function sortKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortKeys);
  if (!isMapping(value)) return value;
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return keys.sort().map((key) => [key, sortKeys(value[key])]);
}

export function resolveAlerting(
  name: string,
  fields: AlertingFields,
  setting: Setting,
  scope: Scope,
): Omit<Alerting, 'hash'> {
  if (fields.mode === 'live' && scope.mode === 'shadow') {
    setting
      .at('mode')
      .error('cannot be live while the deployment is in shadow mode; remove it, or change the top-level mode');
  }
  const alerting = {
    name,
    key: name,
    renamedFrom: fields.renamed_from,
    mode: fields.mode ?? scope.mode,
    notify: unique(fields.notify ?? scope.notify),
    severity: fields.severity ?? 'warning',
    labels: fields.labels ?? {},
    summary: fields.summary,
    link: fields.link,
    runbook: fields.runbook,
    remindEvery: fields.remind_every,
    version: fields.version ?? '1',
  };
  const everyone = unique([...alerting.notify, ...(fields.critical?.notify ?? [])]);
  checkNames(setting.at('critical').at('notify'), 'destination', scope.destinations);
  checkAudience(setting, everyone, fields.critical ? 'critical' : alerting.severity, { ...scope, mode: alerting.mode });
  return alerting;
}

/** Checks who would be told of an incident that gets as bad as `worst`. */
export function checkAudience(owner: Setting, audience: string[], worst: Severity, scope: Scope): void {
  const notify = owner.at('notify');
  checkNames(notify, 'destination', scope.destinations);
  if (audience.length > LIMITS.destinationsPerIncident) {
    notify.error(`one incident can go to at most ${LIMITS.destinationsPerIncident} destinations; name fewer`);
  }
  if (scope.mode === 'shadow') return;
  if (audience.length === 0) notify.warn('names no destination, so these incidents reach nobody; add one');
  else if (worst === 'warning' && audience.every((name) => scope.destinations.get(name) === 'critical')) {
    owner.warn(
      'reaches nobody: it only warns, and its destinations have min_severity: critical; add another destination or raise its severity',
    );
  }
}
