// Two schedulers that wake each minute and look at the clock. They share no code or method with lib/domain.

const MINUTE = 60_000;

/** What the zone's clocks show, in minutes since 1970. */
function clockReader(timeZone) {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  return (instant) => Date.parse(`${format.format(instant).replace(' ', 'T')}Z`) / MINUTE;
}

/** The instant of each of a year's clock changes, to within a day. */
export function clockChanges(timeZone, year) {
  const read = clockReader(timeZone);
  const days = Array.from({ length: 365 }, (_, day) => Date.UTC(year, 0, 1 + day));
  return days.filter((day) => read(day + 1440 * MINUTE) - read(day) !== 1440);
}

export function wakeUps(timeZone, from, until) {
  const read = clockReader(timeZone);
  const all = [];
  for (let instant = from; instant <= until; instant += MINUTE) all.push({ instant, clock: read(instant) });
  return all;
}

/** A job's fields are `{ text, values }`, with Sunday as 0. */
function isDue({ minute, hour, day, weekday }, clock) {
  if (!minute.values.includes(clock % 60)) return false;
  const date = new Date(clock * MINUTE);
  const days = [day.values.includes(date.getUTCDate()), weekday.values.includes(date.getUTCDay())];
  const both = /^[*?]/.test(day.text) || /^[*?]/.test(weekday.text);
  return hour.values.includes(date.getUTCHours()) && (both ? days.every(Boolean) : days.some(Boolean));
}

/** Debian's cron remembers the last minute that it has dealt with, and compares the clock with that. */
export function debianRuns(job, [first, ...later]) {
  const wildcard = job.minute.text.startsWith('*') || job.hour.text.startsWith('*');
  let dealtWith = first.clock;
  const runs = [];
  for (const { instant, clock } of later) {
    let due = wildcard && isDue(job, clock);
    while (dealtWith < clock) {
      dealtWith++;
      if (!wildcard && isDue(job, dealtWith)) due = true;
    }
    if (due) runs.push(instant);
  }
  return runs;
}

/** AWS runs a job when the clock first shows its time. */
export function awsRuns(job, [first, ...later]) {
  const shown = new Set([first.clock]);
  const runs = [];
  for (const { instant, clock } of later) {
    if (!shown.has(clock) && isDue(job, clock)) runs.push(instant);
    shown.add(clock);
  }
  return runs;
}
