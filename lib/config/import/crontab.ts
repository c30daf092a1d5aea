import { InputError } from '../../domain/errors.ts';
import { digest } from '../../domain/hash.ts';
import { parseSchedule, parseTimezone } from '../../domain/schedule.ts';
import { formatDuration, MINUTE } from '../../domain/time.ts';
import { nameCommand, splitInput, wrapCommand, wrappedJob } from './cron-command.ts';
import { Conversion, type Draft, type InputFile } from './draft.ts';
import { nameFrom } from './names.ts';

export interface CrontabOptions {
  /** A system crontab has a user before each command. Detected if absent. */
  format?: 'system' | 'user';
  /** The zone of the host that runs cron. */
  timezone?: string;
}

const VARIABLE = /^(?:"([^"]+)"|'([^']+)'|([^\s=]+))\s*=\s*(.*)$/s;
/** cronie takes a leading `-` to mean "do not log". */
const ENTRY = /^(-?)(@\S+|(?:\S+\s+){4}\S+)\s+(\S.*)$/s;
const USER = /^([a-z_][\w.@:-]*\$?)\s+(?=[^\s&|;<>-]|-[nqs]\s)/i;
/** For cron itself, in cronie and the BSDs. */
const FLAGS = /^(?:-[nqs]+\s+)*/;

const KNOWN_USER = /^(root|www-data|nobody|daemon|apache|postgres|ubuntu|ec2-user)\s/;
const KNOWN_PROGRAM =
  /^((ba|z)?sh|cd|curl|docker|echo|env|find|flock|nice|node|npm|perl|php[\d.]*|python[\d.]*|rm|rsync|ruby|run-parts|sleep|sudo|tar|test|timeout|tocsin|touch|wget)\s/;

/** What `grace` is when a job does not set it. */
const USUAL_GRACE = 5 * MINUTE;

export function importCrontab(files: InputFile[], options: CrontabOptions): Conversion {
  const conversion = new Conversion('jobs');
  for (const file of files) conversion.attempt(file.path, () => addFile(file, options, conversion));
  return conversion;
}

function addFile({ path, text }: InputFile, options: CrontabOptions, conversion: Conversion): void {
  const lines = text
    .split(/\r\n?|\n/)
    .map((line, index) => ({ line: line.trim(), origin: `${path}:${index + 1}` }))
    .filter(({ line }) => line !== '' && !line.startsWith('#'));
  const commands = lines.flatMap(({ line }) => (VARIABLE.test(line) ? [] : (ENTRY.exec(line)?.[3] ?? [])));
  const format = options.format ?? detectFormat(path, commands);
  const notes = new Set<string>();
  if (!options.format && commands.length > 0) notes.add(formatAssumed(format));

  const variables = new Map<string, string>();
  for (const { line, origin } of lines) {
    const [, doubleQuoted, singleQuoted, name = doubleQuoted ?? singleQuoted, value = ''] = VARIABLE.exec(line) ?? [];
    if (name !== undefined) {
      variables.set(name, value.replace(/^(["'])(.*)\1$/s, '$2'));
      const remark = remarkOnVariable(name);
      if (remark && variables.get(name)) conversion.differences.push({ origin, text: remark });
      continue;
    }
    const timezone = variables.get('CRON_TZ') || options.timezone;
    if (!timezone) notes.add("schedules are taken to be in UTC; if the host's zone is another, give it with --tz");
    conversion.add(origin, () => draftJob(line, origin, format, parseTimezone(timezone || 'UTC'), variables));
  }
  for (const note of notes) conversion.differences.push({ origin: path, text: note });
}

function detectFormat(path: string, commands: string[]): 'system' | 'user' {
  if (/(^|\/)(etc\/crontab|cron\.d\/[^/]+)$/.test(path)) return 'system';
  if (path.includes('/spool/cron/')) return 'user';
  const couldBeSystem = commands.filter((command) => USER.test(command) && !KNOWN_PROGRAM.test(command));
  const [first] = couldBeSystem;
  if (first === undefined) return 'user';
  if (couldBeSystem.some((command) => KNOWN_USER.test(command))) return 'system';
  if (couldBeSystem.length < commands.length) return 'user';
  throw new InputError(
    `"${USER.exec(first)?.[1]}" could be a user or a command; add --system if a user follows each schedule, else --user`,
  );
}

function formatAssumed(format: 'system' | 'user'): string {
  return format === 'system'
    ? 'read as a system crontab, with a user before each command; if it is not, add --user'
    : "read as a user's crontab, with no user before the commands; if it is not, add --system";
}

function remarkOnVariable(name: string): string | undefined {
  if (name === 'CRON_TZ') return "CRON_TZ is applied as cronie does; Debian's cron ignores it and uses the host's zone";
  if (name === 'TZ') return 'TZ is for the commands and does not move the schedule, so it is not applied';
  if (name === 'MAILTO') return 'MAILTO is left out; add a destination';
  const meant = ['CRON_TZ', 'RANDOM_DELAY', 'SHELL'].find((known) => known !== name && known === name.toUpperCase());
  return meant && `${name} is not applied, as cron knows it only as ${meant}`;
}

function draftJob(
  line: string,
  origin: string,
  format: 'system' | 'user',
  timezone: string,
  variables: Map<string, string>,
): Draft {
  if (/(?!\t)\p{Cc}/u.test(line)) throw new InputError('holds a control character, such as a colour code; remove it');
  const [, , fields, rest] = ENTRY.exec(line) ?? [];
  if (fields === undefined || rest === undefined) {
    throw new InputError('is not a variable, nor five fields or a macro followed by a command');
  }
  const schedule = readSchedule(fields, timezone);
  const [userField = '', user = ''] = format === 'system' ? (USER.exec(rest) ?? []) : [];
  if (format === 'system' && !user) throw new InputError('needs a user and then a command, as it is a system crontab');
  const work = rest.slice(userField.length).replace(FLAGS, '');
  const { command, input } = splitInput(work);
  if (/^(\*|\?|\d+)(\/\d+)?\s/.test(rest)) throw new InputError('has more than five fields before its command');

  const watched = wrappedJob(command);
  const base = nameCommand(command);
  const shell = variables.get('SHELL') || '/bin/sh';
  const delay = Number(variables.get('RANDOM_DELAY')) * MINUTE;
  const variants = [user.toLowerCase(), cadence(schedule), digest([schedule, timezone, user], 6)];
  return {
    origin,
    names: watched ? [watched] : [base, ...variants.map((variant) => nameFrom(base, variant))],
    identity: JSON.stringify([schedule, timezone, user, work]),
    differences: remarksOnCommand(command, input),
    settings: { schedule, timezone, grace: delay > 0 ? formatDuration(USUAL_GRACE + delay) : undefined },
    rewrite: (name) =>
      watched
        ? line.replace(/(tocsin\s+exec\s+)\S+/, `$1${name}`)
        : line.slice(0, line.length - work.length) + wrapCommand(name, command, shell) + input,
  };
}

function readSchedule(fields: string, timezone: string): string {
  const schedule = fields.startsWith('@') ? fields.toLowerCase() : fields.replace(/\s+/g, ' ');
  if (schedule.includes('~')) {
    throw new InputError('cron picks the time in a ~ range by chance; write a fixed time and import it again');
  }
  parseSchedule(schedule, timezone);
  return schedule;
}

function remarksOnCommand(command: string, input: string): string[] {
  const remarks: string[] = [];
  if (input) remarks.push('cron ends the command at % and feeds it the rest, as before; for a literal one, write \\%');
  if (/(?<!&)&\s*$/.test(command)) remarks.push('ends in &, so it will seem to succeed at once; remove the &');
  if (/\|\|\s*(true|:|exit 0)\s*$/.test(command))
    remarks.push('hides its failure with ||, so it cannot be seen to fail');
  return remarks;
}

function cadence(schedule: string): string {
  if (schedule.startsWith('@')) return schedule.slice(1);
  const shape = schedule.replace(/\w+/g, 'n');
  const words: Record<string, string> = {
    'n * * * *': 'hourly',
    'n n * * *': 'daily',
    'n n * * n': 'weekly',
    'n n n * *': 'monthly',
    'n n n n *': 'yearly',
  };
  return words[shape] ?? '';
}
