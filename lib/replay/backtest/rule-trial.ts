import { type Batch, endOf } from '../../domain/batch.ts';
import type { Rule } from '../../domain/config.ts';
import { type Cursor, type Gap, resume } from '../../domain/cursor.ts';
import { type Finding, isCalm, judgeSeries, type SeriesState, type Slot, type Track } from '../../domain/series.ts';
import { labelsOf, observe } from '../../domain/series-evidence.ts';
import { Survey } from '../../domain/survey.ts';
import { judge } from '../../domain/verdict.ts';
import type { Episode, Outcome } from './outcome.ts';

type Open = Partial<Record<Slot, Episode>>;

/** A rule that is added when the window `first` has settled, and is then given its batches in order. It writes nothing. */
export class RuleTrial {
  readonly rule: Rule;
  private readonly first: number;
  private cursor: Cursor;
  private roster: string[] = [];
  /** As in the table, only a series in trouble is remembered. */
  private readonly troubled = new Map<string, { state: SeriesState; open: Open }>();
  private readonly episodes: Episode[] = [];
  private readonly gaps: Gap[] = [];
  private empty = 0;
  private series = 0;

  constructor(rule: Rule, first: number) {
    this.rule = rule;
    this.first = first;
    this.cursor = resume(rule, undefined, first + rule.settle);
  }

  apply(batch: Batch): void {
    const { rule, troubled } = this;
    const survey = new Survey(rule, this.cursor, batch);
    for (const track of survey.tracks(troubled.keys(), this.roster)) {
      const { state: before = survey.stateOf(track.key), open = {} } = troubled.get(track.key) ?? {};
      const standing = { breach: open.breach?.severity, silence: open.silence?.severity };
      const { state, findings } = judgeSeries(rule, batch, track, before, standing);
      for (const finding of findings) if (!finding.repeat) this.note(batch, track, finding, open);
      if (open.breach || open.silence || !isCalm(rule, state)) troubled.set(track.key, { state, open });
      else troubled.delete(track.key);
    }
    this.cursor = survey.advanced();
    this.roster = survey.roster(this.roster) ?? this.roster;
    this.count(batch);
  }

  outcome(): Outcome {
    const { rule, first, cursor, series, gaps } = this;
    const episodes = this.episodes.toSorted((a, b) => a.openedAt - b.openedAt || (a.subject < b.subject ? -1 : 1));
    const judged = (cursor.window - first) / rule.every + 1;
    return { from: first, to: cursor.window, episodes, judged, series, withoutData: this.empty * rule.every, gaps };
  }

  private note(batch: Batch, track: Track, finding: Finding, open: Open): void {
    const { slot, index, severity, resolution } = finding;
    const episode = open[slot];
    if (episode && severity) {
      episode.severity = severity;
      episode.changes++;
    } else if (episode) {
      episode.resolvedAt = Math.max(episode.openedAt, endOf(batch, index));
      episode.resolution = resolution;
      open[slot] = undefined;
    } else if (severity) {
      const { at: openedAt, summary } = observe(this.rule, batch, track, finding, {});
      const labels = { ...labelsOf(track.key), ...this.rule.labels };
      const reason = slot === 'breach' ? 'breach' : 'no_data';
      open[slot] = { subject: `${track.key} ${slot}`, labels, reason, severity, openedAt, changes: 0, summary };
      this.episodes.push(open[slot]);
    }
  }

  private count(batch: Batch): void {
    const { condition, every } = this.rule;
    const all = [...batch.series.values()];
    this.series = Math.max(this.series, all.length);
    for (let index = 0; index < batch.length; index++) {
      const [end, fault, last] = [endOf(batch, index), batch.faults.get(index), this.gaps.at(-1)];
      if (fault && last?.to === end - every) last.to = end;
      else if (fault) this.gaps.push({ from: end, to: end, cause: fault.message });
      else if (condition.kind === 'expression') continue;
      else if (all.every(({ values, attempts }) => judge(condition, values[index], attempts[index]) === 'no_data'))
        this.empty++;
    }
  }
}
