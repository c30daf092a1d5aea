import { json } from './kit.ts';

/**
 * GetMetricData as it is documented, for what Moto does not do: limits, paging, SEARCH and Metrics Insights.
 * `seriesOf(entry, entries)` gives `[{ Label, valueAt(start of period) }]`, or throws to refuse the call.
 */
export function getMetricData(seriesOf, pointsPerPage = 100_800) {
  return ({ body }, response) => {
    try {
      json(response, answer(JSON.parse(body), seriesOf, pointsPerPage));
    } catch (error) {
      json(response, { __type: 'ValidationError', message: error.message }, 400);
    }
  };
}

function check({ MetricDataQueries: entries, StartTime, EndTime }) {
  const rules = {
    'at most 500 queries': entries.length <= 500,
    'unique ids': new Set(entries.map(({ Id }) => Id)).size === entries.length,
    'valid ids': entries.every(({ Id }) => /^[a-z]\w*$/.test(Id)),
    'one Insights query': entries.filter(isInsights).length <= 1,
    'a period for Insights': entries.filter(isInsights).every(({ Period }) => Period),
    'a range of whole minutes': StartTime % 60 === 0 && StartTime < EndTime,
  };
  for (const [rule, kept] of Object.entries(rules)) if (!kept) throw new Error(`expected ${rule}`);
}

const isInsights = ({ Expression }) => /^select/i.test(Expression ?? '');

function answer(input, seriesOf, pointsPerPage) {
  check(input);
  const { MetricDataQueries: entries, StartTime, EndTime } = input;
  const from = Number(input.NextToken ?? 0);
  let counted = 0;
  const results = [];
  for (const entry of entries.filter(({ ReturnData }) => ReturnData !== false)) {
    const period = entry.Period ?? entry.MetricStat?.Period ?? 60;
    for (const { Label, valueAt } of seriesOf(entry, entries).slice(0, 500)) {
      const result = { Id: entry.Id, Label, Timestamps: [], Values: [], StatusCode: 'Complete' };
      for (let start = StartTime; start < EndTime; start += period) {
        const value = valueAt(start * 1000);
        if (value === undefined || counted++ < from) continue;
        if (counted > from + pointsPerPage) result.StatusCode = 'PartialData';
        else {
          result.Timestamps.push(start);
          result.Values.push(value);
        }
      }
      results.push(result);
    }
  }
  const next = from + pointsPerPage;
  return { MetricDataResults: results, Messages: [], NextToken: counted > next ? String(next) : undefined };
}
