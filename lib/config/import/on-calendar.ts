import { InputError } from '../../domain/errors.ts';

const SHORTHANDS = new Map([
  ['minutely', '* * * * *'],
  ['hourly', '0 * * * *'],
  ['daily', '0 0 * * *'],
  ['weekly', '0 0 * * 1'],
  ['monthly', '0 0 1 * *'],
  ['quarterly', '0 0 1 1,4,7,10 *'],
  ['semiannually', '0 0 1 1,7 *'],
  ['yearly', '0 0 1 1 *'],
  ['annually', '0 0 1 1 *'],
]);
const WEEKDAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];

/** A systemd calendar event as cron, where cron can say the same. `timezone` is the one that the event names. */
export function cronFromOnCalendar(event: string): { schedule: string; timezone?: string } {
  if (event.includes('\n')) throw noCron('it has several lines');
  const words = event.split(/\s+/);
  const timezone = words.length > 1 && /^[a-z]/i.test(words.at(-1) ?? '') ? words.pop() : undefined;
  const shorthand = SHORTHANDS.get(words.join(' ').toLowerCase());
  if (shorthand) return { schedule: shorthand, timezone };

  const weekdays = /^[a-z]/i.test(words[0] ?? '') ? weekdayField(words.shift() ?? '') : '*';
  const time = words.at(-1)?.includes(':') ? (words.pop() ?? '') : '0:0';
  const date = /^(?:([^-~]+)-)?([^-~]+)([-~])([^-~]+)$/.exec(words.pop() ?? '*-*');
  if (!date || words.length > 0) throw noCron('it is not in the form "Mon..Fri *-*-* 02:30"');

  const [, year = '*', month = '', separator, day = ''] = date;
  const [hour = '', minute = '', ...seconds] = time.split(':');
  if (year !== '*') throw noCron('it names a year');
  if (!/^0*$/.test(seconds.join(':'))) throw noCron('it names seconds');
  if (separator === '~' && Number(day) !== 1) throw noCron("it counts back from the month's end");
  // systemd wants both to match, and cron either.
  if (weekdays !== '*' && day !== '*') throw noCron('it names both a weekday and a day of the month');

  const days = separator === '~' ? 'L' : field(day, 31);
  return { schedule: [field(minute, 59), field(hour, 23), days, field(month, 12), weekdays].join(' '), timezone };
}

function field(text: string, highest: number): string {
  const items = text.split(',').map((item) => {
    const [, from, to, step] = /^(\*|\d+)(?:\.\.(\d+))?(?:\/(\d+))?$/.exec(item) ?? [];
    if (from === undefined) throw noCron(`"${item}" is not a number, a range or a repetition`);
    const last = to ?? (step && from !== '*' ? highest : undefined);
    return `${from === '*' ? from : Number(from)}${last ? `-${Number(last)}` : ''}${step ? `/${Number(step)}` : ''}`;
  });
  return items.join(',');
}

function weekdayField(text: string): string {
  return text
    .replace(/,$/, '')
    .replaceAll('..', '-')
    .replace(/[a-z]+/gi, (word) => {
      const index = WEEKDAYS.findIndex((name) => [name, name.slice(0, 3)].includes(word.toLowerCase()));
      if (index < 0) throw noCron(`"${word}" is not a weekday`);
      return String(index + 1);
    });
}

function noCron(why: string): InputError {
  return new InputError(`its OnCalendar schedule has no cron form: ${why}; add the job by hand`);
}
