import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type * as z from 'zod';
import type { Config, Labels, Rule } from '../domain/config.ts';
import { InputError } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import { DAY, floorTo, formatDuration, iso } from '../domain/time.ts';
import type { FaultKind } from '../providers/provider.ts';
import {
  checkInSchema,
  expectedSchema,
  fixtureSchema,
  observerSchema,
  replaySchema,
  ruleEntrySchema,
} from './fixture-schema.ts';
import { loadConfig, readConfig, shortPath } from './load.ts';
import { ConfigError } from './problems.ts';
import { need, read, readFields } from './read.ts';
import { Findings, Setting } from './setting.ts';
import { nearest, quote, suggestion } from './words.ts';
import { readYaml } from './yaml.ts';
import { isMapping } from './yaml-values.ts';

export type Entry =
  | { at: number; kind: 'sample'; rule: string; labels: Labels; value?: number; attempted?: number; failed?: number }
  | { at: number; kind: 'fault'; rule: string; fault: FaultKind; message: string }
  | { at: number; kind: 'replay'; tick: number }
  | {
      at: number;
      kind: 'check-in';
      job: string;
      event: 'start' | 'success' | 'fail' | 'log';
      count?: number;
      rid?: string;
      exitStatus?: number;
      expectedAt?: number;
      correlationId?: string;
    }
  | { at: number; kind: 'observer'; up: boolean };

export type Expected = z.output<typeof expectedSchema>;

export interface Fixture {
  config: Config;
  start: number;
  until: number;
  /** In order of `at`, and of the file where that is the same. */
  timeline: Entry[];
  expect?: Expected[];
}

/** Reads a fixture and its configuration. Throws `ConfigError` with everything that is wrong in either. */
export async function loadFixture(file: string): Promise<Fixture> {
  const root = Setting.fromDocument(readYaml(shortPath(file)), new Findings());
  const { start = Number.NaN, until = Number.NaN } = readFields(fixtureSchema, root);
  need(fixtureSchema, root, 'config');
  if (until < start) root.at('until').error('must not be before start');
  if (until - start > LIMITS.fixtureDays * DAY) {
    root.at('until').error(`is past the limit of ${LIMITS.fixtureDays} days after start; check the year`);
  }
  const config = await configOf(root.at('config'));
  const checkNamed = nameChecker(config);

  const timeline = root
    .at('timeline')
    .items()
    .flatMap((setting) => {
      checkNamed(setting);
      const entry = readEntry(setting, config);
      return entry ?? [];
    });
  const expect = root
    .at('expect')
    .items()
    .map((setting) => {
      checkNamed(setting);
      return readFields(expectedSchema, setting);
    });
  root.findings.throwIfAny();
  timeline.sort((a, b) => a.at - b.at);
  // A configuration that could not be read has been reported above.
  return { config: config as Config, start, until, timeline, expect: root.holds('expect') ? expect : undefined };
}

/** The given files, and the YAML files directly in the given folders. */
export async function listFixtures(paths: string[]): Promise<string[]> {
  const found = new Set<string>();
  for (const path of paths) {
    if (!existsSync(path)) throw new InputError(`${path}: there is no such fixture file or folder; check the path`);
    if (!(await stat(path)).isDirectory()) found.add(path);
    else {
      const entries = await readdir(path, { withFileTypes: true });
      const files = entries.filter((entry) => !entry.isDirectory() && /^[^.].*\.ya?ml$/i.test(entry.name));
      for (const name of files.map((entry) => entry.name).sort()) found.add(join(path, name));
    }
  }
  return [...found];
}

async function configOf(setting: Setting): Promise<Config | undefined> {
  try {
    if (isMapping(setting.value)) return await readConfig(setting);
    if (typeof setting.value === 'string' && existsSync(setting.path()))
      return await loadConfig(shortPath(setting.path()));
    if (setting.given)
      setting.error('there is no such file; give its path from this file, or the configuration itself');
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    for (const problem of error.problems) setting.findings.add(problem);
  }
  return undefined;
}

/** Each unknown name is reported once: a fixture that has outlived its rule names it on every line. */
function nameChecker(config: Config | undefined): (entry: Setting) => void {
  const sections = config ? { rule: config.rules, job: config.jobs, provider: config.providers } : {};
  const known = Object.entries(sections).map(([kind, section]) => ({ kind, section, names: Object.keys(section) }));
  const reported = new Set<string>();
  return (entry) => {
    for (const { kind, section, names } of known) {
      const name = entry.at(kind).text;
      if (!name || Object.hasOwn(section, name) || reported.has(`${kind} ${name}`)) continue;
      reported.add(`${kind} ${name}`);
      const hint = suggestion(name, names) ?? `add it under ${kind}s`;
      const otherwise = hint.endsWith('?') ? '' : `, or delete this fixture if its ${kind} is gone`;
      entry.at(kind).error(`${quote(name)} is not a ${kind}; ${hint}${otherwise}`);
    }
  };
}

const SUBJECTS = ['rule', 'job', 'replay', 'observer'];

function readEntry(setting: Setting, config: Config | undefined): Entry | undefined {
  const keys = setting.entries().map(([key]) => key);
  const subject = SUBJECTS.find((key) => setting.holds(key)) ?? keys.map((key) => nearest(key, SUBJECTS)).find(Boolean);
  if (subject === 'rule') return readRuleEntry(setting, config);
  if (subject === 'job') return readCheckIn(setting, config);
  if (subject === 'observer') {
    const entry = read(observerSchema, setting);
    return entry && { at: entry.at, kind: 'observer', up: entry.observer === 'up' };
  }
  if (subject === 'replay') {
    const entry = read(replaySchema, setting);
    if (entry && entry.replay > entry.at)
      setting.at('replay').error('must be a tick that has happened: no later than at');
    return entry && { at: entry.at, kind: 'replay', tick: entry.replay };
  }
  setting.error('does not say what happens; give it a rule, job, replay or observer');
  return undefined;
}

function readCheckIn(setting: Setting, config: Config | undefined): Entry | undefined {
  const entry = read(checkInSchema, setting);
  if (!entry) return undefined;
  const { exit_status: exitStatus, expected_at: expectedAt, correlation_id: correlationId, ...rest } = entry;
  const ok = exitStatus === undefined || config?.jobs[entry.job]?.okExitCodes.includes(exitStatus);
  return {
    ...rest,
    kind: 'check-in',
    event: entry.event ?? (ok ? 'success' : 'fail'),
    exitStatus,
    expectedAt,
    correlationId,
  };
}

const QUERY_FAULT =
  /bad[ _]?(query|data|request)|(invalid|query)[ _](query|error)|pars(e|ing)|syntax|series|\b(400|422)\b|^query$/i;

function readRuleEntry(setting: Setting, config: Config | undefined): Entry | undefined {
  const entry = read(ruleEntrySchema, setting);
  const rule = entry && config?.rules[entry.rule];
  if (!entry || !rule) return undefined;
  const { at, labels = {}, error, partial, ...sample } = entry;
  const versions = rule.candidate ? [rule, rule.candidate] : [rule];
  if (versions.every(({ every }) => at % every !== 0)) {
    const grid = `${rule.name}'s windows end every ${formatDuration(rule.every)}`;
    setting.at('at').error(`${grid}; use the end of one, like ${iso(floorTo(at, rule.every))}`);
  }
  if (error !== undefined) {
    return {
      at,
      kind: 'fault',
      rule: rule.name,
      fault: QUERY_FAULT.test(error) ? 'query' : 'unavailable',
      message: error,
    };
  }
  if (partial) return { at, kind: 'fault', rule: rule.name, fault: 'partial', message: 'the reply may be incomplete' };
  checkSample(setting, versions);
  return { at, kind: 'sample', labels, ...sample };
}

function checkSample(setting: Setting, versions: Rule[]): void {
  const fields = versions.flatMap(({ condition }) =>
    condition.kind === 'failures' ? ['attempted', 'failed'] : ['value'],
  );
  const wanted = [...new Set(fields)].join(' and ');
  const given = ['value', 'attempted', 'failed'].filter((field) => setting.at(field).given);
  for (const field of given) {
    if (!fields.includes(field)) setting.at(field).error(`is not a field of this rule's samples; give ${wanted}`);
  }
  if (given.length === 0) setting.error(`has no sample; give ${wanted}, or error, or partial: true`);
}
