import * as z from 'zod';
import { httpUrl, urlOrSecret } from '../io/settings.ts';
import { awsSchema } from './aws.ts';
import { feedSchema } from './feeds.ts';
import { jobDefaultsSchema, jobSchema } from './jobs.ts';
import { maintenanceSchema } from './maintenance.ts';
import { ruleDefaultsSchema, ruleSchema } from './rule-schema.ts';
import { date, mode, names, period, severity } from './values.ts';

/** The other keys of a provider or destination are those of its adapter's own schema. */
export const providerSchema = z.looseObject({ type: z.string().describe('The kind of provider.') });
export const destinationSchema = z.looseObject({
  type: z.string().describe('The kind of destination.'),
  min_severity: severity.optional().describe('Send it nothing less severe than this. Default `warning`.'),
});

export const calendarSchema = z.array(date);

export const defaultsSchema = z
  .strictObject({
    rules: ruleDefaultsSchema.describe("Keys for every rule. One that does not apply to a rule's kind is passed over."),
    jobs: jobDefaultsSchema.describe('Keys for every job.'),
  })
  .partial();

const named = <S extends z.ZodType>(schema: S): z.ZodOptional<z.ZodRecord<z.ZodString, S>> =>
  z.record(z.string(), schema).optional();

/** The parts that the loader reads entry by entry. */
export const SECTIONS = {
  aws: awsSchema.optional().describe('Where and how to deploy. Needed only to deploy.'),
  providers: named(providerSchema).describe('Where metrics come from, by name.'),
  destinations: named(destinationSchema).describe('Where messages go, by name.'),
  defaults: defaultsSchema.optional().describe('Keys that every rule or job has unless it gives its own, or `null`.'),
  rules: named(ruleSchema).describe('What to watch in the metrics, by name.'),
  jobs: named(jobSchema).describe('Scheduled jobs that must check in, by name.'),
  feeds: named(feedSchema).describe('Incident APIs to poll, by name.'),
  calendars: named(calendarSchema).describe("Lists of dates like `2027-12-25`, by name, for a job's `except`."),
  maintenance: z
    .union([z.record(z.string(), maintenanceSchema), z.array(maintenanceSchema)])
    .optional()
    .describe('Recurring windows that mute rules and excuse runs, by name or as a list.'),
};

export const configSchema = z.strictObject({
  extends: z
    .string()
    .optional()
    .describe('A file to lay this one over. Maps merge, lists replace, and `null` removes an entry.'),
  name: z
    .string()
    .regex(/^[A-Za-z][A-Za-z\d-]{0,39}$/, 'must start with a letter and hold only letters, digits and "-", at most 40')
    .describe("The deployment's name, like `prod`. It names the stack and the SSM path."),
  mode: mode.describe('`live` sends messages; `shadow` only records incidents.'),
  notify: names.optional().describe("The destinations for Tocsin's own incidents, and the default for all others."),
  url: httpUrl.optional().describe('The address that links in messages use. Default: the one that Tocsin finds.'),
  retention: period.optional().describe('How long finished incidents, runs and messages are kept. Default 90d.'),
  heartbeat: urlOrSecret
    .optional()
    .describe('A URL to call after each tick, so that something else notices if they stop.'),
  plugins: names.optional().describe('ES modules that add providers or channels, relative to this file.'),
  fixtures: names
    .optional()
    .describe('Fixture files and folders that must pass before a deploy. Default: `fixtures` beside this file.'),
  ...SECTIONS,
});

/** A configuration as an object, in the shape of `tocsin.yaml`. */
export type ConfigInput = z.input<typeof configSchema>;
