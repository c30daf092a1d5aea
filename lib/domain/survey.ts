import { type Batch, endOf, keyOf, type SeriesData } from './batch.ts';
import type { Labels, Rule } from './config.ts';
import { type Cursor, letterOf, nextWindow, withGap, withHistory } from './cursor.ts';
import { absenceIsHealthy, alertsOnSilence, type SeriesState, type Track, WHOLE_RULE } from './series.ts';
import { judge } from './verdict.ts';

const WORST_LAST = 'nihb';

interface Group {
  key: string;
  /** Whether it stands for this other series, and whether any such reports in each window. */
  holds(key: string): boolean;
  presence: boolean[];
}

/** One look over a batch, to find the few series that need judging one by one. */
export class Survey {
  /**
   * The series in the first and the last window with news, sorted; without news, in the window that the stored roster
   * was made from. Absent if none reports there, or silence is no news.
   */
  readonly rosters?: { first: string[]; last: string[] };
  private readonly hasNews: boolean;
  private readonly rule: Rule;
  private readonly cursor: Cursor;
  private readonly batch: Batch;
  private readonly letters: string[];
  private readonly reporting: boolean[];
  private readonly suspects = new Set<string>();

  constructor(rule: Rule, cursor: Cursor, batch: Batch) {
    this.rule = rule;
    this.cursor = cursor;
    this.batch = batch;
    const all = [...batch.series.values()];
    this.reporting = this.presenceOf(all);
    const worst = new Array<number>(batch.length).fill(0);
    for (const [key, data] of batch.series) if (this.scan(data, worst)) this.suspects.add(key);
    this.letters = worst.map((rank, index) => {
      const fault = batch.faults.get(index);
      return fault ? letterOf(fault) : rank === 0 && absenceIsHealthy(rule) ? 'h' : WORST_LAST.charAt(rank);
    });

    const news = this.reporting.findIndex((reports, index) => reports && endOf(batch, index) > cursor.seen);
    this.hasNews = news >= 0;
    const first = this.hasNews ? news : (cursor.seen - batch.first) / batch.step;
    if (!this.reporting[first] || !alertsOnSilence(rule)) return;
    const last = this.reporting.lastIndexOf(true);
    const atFirst = this.keysAt(first);
    this.rosters = { first: atFirst, last: last === first ? atFirst : this.keysAt(last) };
  }

  /** The roster after the batch. Without news, the stored one only gains the series that have landed late. */
  roster(stored: string[]): string[] | undefined {
    const last = this.rosters?.last;
    return !last || this.hasNews ? last : [...new Set([...stored, ...last])].sort();
  }

  /** The series to judge, given those that have a record and those that reported before the batch. */
  tracks(recorded: Iterable<string>, roster: string[]): Track[] {
    const { rule, batch } = this;
    const listed = new Set(roster.length > 0 ? this.rosters?.first : []);
    const vanished = new Set(this.hasNews ? roster.filter((key) => !listed.has(key)) : []);
    const keys = new Set([...recorded, ...vanished, ...this.suspects]);
    if (alertsOnSilence(rule) && this.reporting.includes(false)) keys.add(WHOLE_RULE);

    const groups = absenceIsHealthy(rule) ? [] : rule.expect.map((labels) => this.groupOf(labels));
    const expected = new Map(groups.map(({ key, presence }) => [key, presence]));
    for (const key of expected.keys()) keys.add(key);
    return [...keys].map((key): Track => {
      if (key === WHOLE_RULE) {
        const missed = this.reporting.map(() => true);
        return { key, values: [], attempts: [], presence: this.reporting, missed, known: true, expected: true };
      }
      const { values = [], attempts = [] } = batch.series.get(key) ?? {};
      const presence = expected.get(key);
      const group = groups.find(({ holds }) => holds(key));
      const absence = { missed: group?.presence ?? this.reporting, grouped: group !== undefined };
      return {
        key,
        values,
        attempts,
        presence,
        ...absence,
        known: !!presence || vanished.has(key),
        expected: !!presence,
      };
    });
  }

  /** The state that a series has by default. A calm record, which is not kept up, is brought forward to it. */
  stateOf(key: string, calm?: SeriesState): SeriesState {
    const { since, seen, started, window } = this.cursor;
    const whole = key === WHOLE_RULE;
    return {
      ...calm,
      key,
      source: this.rule.source,
      seen: Math.max(since, whole ? seen : 0, calm?.seen ?? 0),
      judged: Math.max(started, whole ? window : seen, calm?.judged ?? 0),
      silent: 0,
      away: undefined,
      counted: 0,
      bad: [],
      worse: [],
      good: 0,
    };
  }

  /** The cursor once the batch has been applied. */
  advanced(): Cursor {
    const { rule, cursor, batch } = this;
    const known = (nextWindow(rule, cursor) - batch.first) / batch.step;
    let { gaps, since } = cursor;
    for (let index = Math.max(0, known); index < batch.length; index++) {
      const [end, fault] = [endOf(batch, index), batch.faults.get(index)];
      if (!fault) continue;
      gaps = withGap(gaps, { from: end, to: end, cause: fault.message }, batch.step);
      since = end;
    }
    const last = this.reporting.lastIndexOf(true);
    return {
      ...cursor,
      window: Math.max(cursor.window, endOf(batch, batch.length - 1)),
      seen: last < 0 ? cursor.seen : Math.max(cursor.seen, endOf(batch, last)),
      series: last < 0 && !absenceIsHealthy(rule) ? cursor.series : batch.series.size,
      history: withHistory(cursor.history, this.letters, known),
      gaps,
      since,
    };
  }

  /** Whether the series breaches, or falls silent while others report. */
  private scan({ values, attempts }: SeriesData, worst: number[]): boolean {
    const { condition } = this.rule;
    const minds = alertsOnSilence(this.rule);
    let [reported, suspect] = [false, false];
    for (let index = 0; index < worst.length; index++) {
      if (!this.reporting[index]) continue;
      const verdict = judge(condition, values[index], attempts[index]);
      const rank = verdict === 'healthy' ? 2 : verdict === 'breach' ? 3 : verdict === 'idle' ? 1 : 0;
      if (rank > (worst[index] as number)) worst[index] = rank;
      suspect ||= rank === 3 || (rank === 0 && reported && minds);
      reported ||= rank > 0;
    }
    return suspect;
  }

  /** Where `expect` gives only some labels, it stands for the series that carry them as a whole rule does for all. */
  private groupOf(labels: Labels): Group {
    const key = keyOf(labels);
    const pairs = Object.entries(labels).map(([name, value]) => keyOf({ [name]: value }).slice(1, -1));
    const holds = (other: string): boolean =>
      !this.rule.by && other !== key && pairs.every((pair) => other.includes(`{${pair}`) || other.includes(`,${pair}`));
    const members = this.rule.by ? [] : [...this.batch.series].filter(([other]) => holds(other));
    return { key, holds, presence: this.presenceOf(members.map(([, data]) => data)) };
  }

  private presenceOf(series: SeriesData[]): boolean[] {
    const { length, faults } = this.batch;
    const presence: boolean[] = [];
    for (let index = 0; index < length; index++) {
      presence.push(!faults.has(index) && series.some((data) => this.reports(data, index)));
    }
    return presence;
  }

  private keysAt(index: number): string[] {
    const keys: string[] = [];
    for (const [key, data] of this.batch.series) if (this.reports(data, index)) keys.push(key);
    return keys.sort();
  }

  private reports({ values, attempts }: SeriesData, index: number): boolean {
    return judge(this.rule.condition, values[index], attempts[index]) !== 'no_data';
  }
}
